package flume

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace-io/millrace/internal/settings"
)

func execSource(s section) []source {
	s.tuning("batchSize", "batchTimeout", "logStdErr")
	command, shell := s.need("command"), s.get("shell").words()
	restart, pause := s.flag("restart", false), s.number("restartThrottle", 10000)
	if charset := strings.ToUpper(strings.ReplaceAll(s.get("charset").text, "-", "")); strings.HasPrefix(charset, "UTF16") || strings.HasPrefix(charset, "UTF32") {
		s.refuse("charset", "its lines cannot be told apart: pipe the command through iconv -t UTF-8")
	}
	args := command.words()
	if len(shell) == 0 || !strings.ContainsAny(command.text, "|&;<>()$`\\\"'~#{\n") {
		if paths, start := tailed(args, len(shell) > 0); len(paths) > 0 {
			where := map[string]string{"earliest": "start", "latest": "end"}[start]
			s.warn("command", "tail becomes the file source, which keeps positions; its very first run begins at the %s of the files", where)
			return []source{{mapping: wholeLines(s, s.component("file")).set("paths", list{command, paths}).set("start", start), extras: []string{"file"}}}
		}
	}
	var printed []string
	if len(shell) > 0 {
		args = slices.Concat(shell, []string{command.text})
		printed = append(namedWords(s, "shell"), named(command.text, s.variables[command.line]))
	} else {
		printed = namedWords(s, "command")
	}
	run := s.component("exec").set("command", arguments{list{command, args}, printed}).set("dir", value{text: "."}.absolute().text)
	if restart {
		run.set("restart_delay", fmt.Sprintf("%dms", max(pause, 10)))
	} else {
		run.set("restart", "never")
	}
	return []source{{mapping: wholeLines(s, run)}}
}

// namedWords returns a key's words as the printed YAML has them. A variable that is split gets a stand-in for each word.
func namedWords(s section, key string) []string {
	const blank = "\x00" // for those in a reference's default, at which nothing is split
	v := s.get(key)
	var taken []variable
	for _, whole := range s.variables[v.line] {
		switch {
		case !strings.ContainsFunc(whole.value, unicode.IsSpace):
			whole.written = strings.ReplaceAll(whole.written, " ", blank)
		case strings.HasSuffix(whole.written, ":-"+whole.value+"}"):
			continue // the file shows it anyway
		default:
			var names []string
			whole.written = word.ReplaceAllStringFunc(whole.value, func(text string) string {
				part := standIn(fmt.Sprint(strings.TrimPrefix(whole.name, "FLUME_"), "_", len(names)+1), text)
				names = append(names, part.name)
				return part.written
			})
			s.warn(key, "%s is split at its blanks, so the imported YAML takes its words from %s: set each", whole.name, strings.Join(names, ", "))
		}
		taken = append(taken, whole)
	}
	words := strings.Fields(named(v.text, taken))
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], blank, " ")
	}
	return words
}

var word = regexp.MustCompile(`[^\s\v\x{85}\p{Z}]+`)

// tailed returns the files that a command follows, and where to start. It has none for any other command.
func tailed(args []string, globs bool) (paths []string, start string) {
	if len(args) == 0 || filepath.Base(args[0]) != "tail" {
		return nil, ""
	}
	follows, count := false, "0"
	for i := 1; i < len(args); i++ {
		name, attached, _ := strings.Cut(args[i], "=")
		flags := strings.TrimLeft(args[i][1:], "fFq")
		switch arg := args[i]; {
		case arg[0] != '-' && arg[0] != '+':
			path := settings.LiteralGlob(value{text: arg}.absolute().text)
			if globs {
				path = value{text: arg}.absolute().text
			}
			paths = append(paths, path)
		case name == "--follow":
			follows = true
		case name == "--retry" || name == "--quiet" || name == "--silent":
		case name == "--lines" || name == "--bytes":
			count = attached
		case arg == "-" || arg[0] == '+' || flags != "" && flags[0] != 'n' && flags[0] != 'c':
			return nil, ""
		default:
			follows = follows || strings.ContainsAny(arg, "fF")
			if len(flags) > 1 {
				count = flags[1:]
			} else if flags != "" && i+1 < len(args) {
				i++
				count = args[i]
			}
		}
	}
	special := slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, "/dev/") && !strings.HasPrefix(p, "/dev/shm/") })
	switch {
	case !follows || special:
	case count == "+0" || count == "+1":
		return paths, "earliest"
	case count != "" && strings.Trim(count, "0123456789") == "":
		return paths, "latest"
	}
	return nil, ""
}
