package settings

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// secretWords mark the settings, and the lines, whose text no message may repeat.
var secretWords = regexp.MustCompile(`(?i)\b(password|token|\w*secret|secret_key|access_key)['"]?\s*(:|$)`)

// syntaxProblem looks at the line for the usual causes, which the parser's own words do not reveal.
func syntaxProblem(text string, err error) *Problem {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Problem{Text: "invalid YAML: " + err.Error()}
	}
	at := Place{Line: syntax.Mark.Line, Column: max(syntax.Mark.Column, 1)}
	lines := strings.Split(text, "\n")
	if at.Line >= 1 && at.Line <= len(lines) {
		line := lines[at.Line-1]
		if tab := strings.Index(line, "\t"); tab >= 0 && strings.Trim(line[:tab], " ") == "" {
			return &Problem{Place: Place{Line: at.Line, Column: tab + 1}, Text: "YAML does not allow tabs for indentation: use spaces"}
		}
		if strings.HasPrefix(line, "%YAML") {
			return &Problem{Place: at, Text: "a configuration has no %YAML line: remove it"}
		}
		if secretWords.MatchString(line) {
			return &Problem{Place: at, Text: "invalid YAML on a line that may hold a secret, so it is not shown: write the value in single quotes"}
		}
		if column, value := unquotedValue(line, at.Column); value != "" {
			return &Problem{Place: Place{Line: at.Line, Column: column}, Text: fmt.Sprintf("invalid YAML: this value needs quotes: '%.80s'", value)}
		}
	}
	message := "invalid YAML: " + syntax.Message
	switch start := syntax.ContextMark; {
	case strings.Contains(message, "max depth"):
		message = fmt.Sprintf("values are nested more than %d deep", maxDepth)
	case strings.Contains(message, "mapping values are not allowed"):
		message += ` (check the indentation, and put a value that contains ": " in quotes)`
	case strings.Contains(message, "unknown escape"):
		message += " (in single quotes, a backslash is itself)"
	case strings.Contains(message, "unknown anchor"):
		message += " (if this is text, write it in quotes)"
	case syntax.ContextMsg != "" && start.Line != at.Line:
		message += fmt.Sprintf(" %s that starts on line %d", syntax.ContextMsg, start.Line)
	}
	return &Problem{Place: at, Text: message}
}

// unquotedValue returns the word at a column, and where it starts, if it looks like a variable, a
// template or a glob, whose punctuation means something else to YAML.
func unquotedValue(line string, column int) (start int, value string) {
	const (
		rest    = `(?:[^\s'"{}\[\],]|\{[^\s{}]*\})*`
		braces  = `[^\s'"{}\[\],]*[^\s'"{}\[\],:]\{[^{}]*\}`
		pattern = `(?:^|[\s\[{,])((?:` + braces + `|%|\*+[./])` + rest + `)`
	)
	for _, found := range regexp.MustCompile(pattern).FindAllStringSubmatchIndex(line, 100) {
		start, value = utf8.RuneCountInString(line[:found[2]])+1, line[found[2]:found[3]]
		if start <= column && column <= start+utf8.RuneCountInString(value) {
			return start, value
		}
	}
	return 0, ""
}
