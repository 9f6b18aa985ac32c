package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// docsHelp is what a command's --help lists.
type docsHelp struct {
	subcommands map[string]bool
	takesValue  map[string]bool // by flag, with its dashes
	takesWords  bool
}

// docsCommands checks command lines against the binaries' help, which it keeps by command.
type docsCommands struct {
	f     *folder
	helps map[string]docsHelp
}

var (
	// A program counts where a shell would run it, and not as the name of a user, a unit or an image.
	docsInvocation = regexp.MustCompile(`(?m)(?:^ *|^\$ |[|;&(] *|or: |sudo (?:-u \S+ )?|go run \./cmd/)(?:[A-Z_]+=\S* )*(millrace(?:-topology)?)((?: +(?:'[^']*'|"[^"]*"|[^\s|;&<>#')])+)+)`)
	docsWord       = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
	docsHelpFlag   = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \S+)?  `)
	docsHelpList   = regexp.MustCompile(`(?m)^(Usage|Available Commands):\n((?:  .*\n)+)`)
	docsHelpOption = regexp.MustCompile(`\[flags\]|\[command\]|--?[\w-]+( [A-Z][\w:]*)?|[][{}|]`)
)

func (c docsCommands) help(command string) docsHelp {
	if help, known := c.helps[command]; known {
		return help
	}
	words := strings.Fields(command)
	text := c.f.command(words[0], append(words[1:], "--help")...).run(0).stdout.String()
	help := docsHelp{subcommands: map[string]bool{}, takesValue: map[string]bool{}}
	for _, flag := range docsHelpFlag.FindAllStringSubmatch(text, -1) {
		help.takesValue[flag[1]], help.takesValue[flag[2]] = flag[3] != "", flag[3] != ""
	}
	for _, list := range docsHelpList.FindAllStringSubmatch(text, -1) {
		for _, line := range wholeLines(list[2]) {
			if list[1] != "Usage" {
				help.subcommands[strings.Fields(line)[0]] = true
			} else if rest := strings.TrimPrefix(line, "  "+command); strings.TrimSpace(docsHelpOption.ReplaceAllString(rest, "")) != "" {
				help.takesWords = true
			}
		}
	}
	c.helps[command] = help
	return help
}

// mistakes returns what is wrong with the command lines in a piece of shell, and how many there are.
func (c docsCommands) mistakes(script string) (mistakes []string, found int) {
	for _, match := range docsInvocation.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		found++
		command, words := match[1], docsWord.FindAllString(match[2], -1)
		for i := 0; i < len(words); i++ {
			help, word := c.help(command), strings.Trim(words[i], "[]")
			flag, _, joined := strings.Cut(word, "=")
			takesValue, isFlag := help.takesValue[flag]
			switch {
			case help.subcommands[word]:
				command += " " + word
			case isFlag && takesValue && !joined:
				i++
			case !isFlag && (strings.HasPrefix(word, "-") || !help.takesWords):
				mistakes = append(mistakes, fmt.Sprintf("%s has no %s", command, word))
				i = len(words)
			}
		}
	}
	return mistakes, found
}

func TestTheCommandsInTheDocsExistWithTheirFlags(t *testing.T) {
	t.Parallel()
	commands := docsCommands{newFolder(t), map[string]docsHelp{}}
	total := 0
	for _, page := range docsPages(t) {
		for _, piece := range page.pieces() {
			// A runner of one's own has the commands of millrace-topology.
			mistakes, found := commands.mistakes(strings.ReplaceAll(piece.text, "./newcomers ", "millrace-topology "))
			total += found
			for _, mistake := range mistakes {
				t.Errorf("%s: %s", piece, mistake)
			}
		}
	}
	t.Logf("%d command lines", total)

	// The check rests on the layout of the help, so it must show that it still finds mistakes.
	for script, want := range map[string]string{
		"$ millrace agnet": "millrace has no agnet",
		"cat a | millrace agent -c a.yaml \\\n --twice":    "millrace agent has no --twice",
		"sudo -u millrace millrace dead-letters send -c a": "millrace dead-letters has no send",
		"millrace check --connect a.yaml [--json]":         "millrace check has no --json",
		"A=b millrace-topology -c a.yaml --once now":       "millrace-topology has no now",
	} {
		mistakes, _ := commands.mistakes(script)
		wantLines(t, mistakes, want)
	}
}
