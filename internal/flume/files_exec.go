package flume

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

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
	if len(shell) > 0 {
		args = slices.Concat(shell, []string{command.text})
	} else {
		hideWords(s, command)
	}
	run := s.component("exec").set("command", list{command, args}).set("dir", value{text: "."}.absolute().text)
	if restart {
		run.set("restart_delay", fmt.Sprintf("%dms", max(pause, 10)))
	} else {
		run.set("restart", "never")
	}
	return []source{{mapping: wholeLines(s, run)}}
}

// hideWords gives stand-ins to the words of a variable that becomes several arguments, none of which has all its value.
func hideWords(s section, command value) {
	for _, whole := range s.variables[command.line] {
		words := strings.Fields(whole.value)
		if len(words) == 0 || words[0] == whole.value {
			continue
		}
		var names []string
		for i, word := range words {
			v := standIn(fmt.Sprint(whole.name, "_", i+1), word)
			s.variables[command.line], names = append(s.variables[command.line], v), append(names, v.name)
		}
		s.warn("command", "%s is split at its blanks, so the imported YAML takes its words from %s: set each", whole.name, strings.Join(names, ", "))
	}
}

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
