package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace-io/millrace/internal/settings"
)

// Problem is an error or a warning about one place in a file.
type Problem struct {
	File string
	// Line and Column count from 1. Both are 0 for a problem with the file as a whole.
	Line, Column int
	// Message is one line.
	Message string
}

// String returns the problem in the form that editors follow: file:line:column: message.
func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Problems is all that is wrong with a file, sorted by place.
type Problems []Problem

// Error returns one problem a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// arrange sorts the problems, and keeps one for a mistake that several components share through an
// alias or an inherited setting.
func arrange(path string, found []settings.Problem) Problems {
	var problems Problems
	seen := map[settings.Problem]bool{}
	for _, p := range found {
		mistake := settings.Problem{Place: p.Place, Text: p.Text}
		if seen[mistake] {
			continue
		}
		seen[mistake] = true
		if p.Subject != "" {
			p.Text = p.Subject + ": " + p.Text
		}
		problems = append(problems, Problem{cmp.Or(p.File, path), p.Line, p.Column, oneLine(p.Text)})
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return problems
}

// oneLine is needed because a message may quote the file, or come from a component.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
