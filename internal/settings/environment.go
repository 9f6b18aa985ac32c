package settings

import (
	"fmt"
	"strings"
	"unicode"
)

// substitute replaces ${NAME} and ${NAME:-default}. What it puts in is not read again. Only upper-case
// names count, which leaves ${1} and ${name} to regular expressions.
func substitute(text string, env func(string) (string, bool)) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, nil
		}
		literal, escaped := strings.CutSuffix(before, "$")
		out.WriteString(literal)
		name := variableName(after)
		if escaped || name == "" {
			out.WriteString("${")
			text = after
			continue
		}
		value, rest, err := expand(name, after[len(name):], env)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = rest
	}
}

// variableName returns the word that text starts with, if that is an upper-case name.
func variableName(text string) string {
	for i, r := range text {
		switch {
		case r >= 'A' && r <= 'Z' || r == '_' || i > 0 && r >= '0' && r <= '9':
		case unicode.IsLetter(r):
			return ""
		default:
			return text[:i]
		}
	}
	return text
}

// expand reads what follows a variable's name, and returns its value and the text after the brace.
func expand(name, text string, env func(string) (string, bool)) (value, rest string, err error) {
	value, set := env(name)
	if rest, ok := strings.CutPrefix(text, "}"); ok {
		if !set {
			return "", "", fmt.Errorf("the environment variable %s is not set: set it, or write ${%s:-default}", name, name)
		}
		return value, rest, nil
	}
	text, hasDefault := strings.CutPrefix(text, ":-")
	end := closingBrace(text)
	if !hasDefault || end < 0 || strings.Contains(text[:end], "${") {
		return "", "", fmt.Errorf("write ${%s} or ${%s:-default}, or $${ for the text itself", name, name)
	}
	if value == "" {
		value = text[:end]
	}
	return value, text[end+1:], nil
}

// closingBrace skips pairs of braces, since a default may be a template.
func closingBrace(text string) int {
	open := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open < 0 {
				return i
			}
		}
	}
	return -1
}
