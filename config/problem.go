package config

import loader "github.com/millrace-io/millrace/internal/config"

// Problem is an error or a warning about one place in a file.
type Problem struct {
	File string
	// Line and Column count from 1. Both are 0 for a problem with the file as a whole.
	Line, Column int
	// Message is one line.
	Message string
}

// String returns the problem in the form that editors follow: file:line:column: message.
func (p Problem) String() string { return loader.Problem(p).String() }

// Problems is all that is wrong with a file, sorted by place.
type Problems []Problem

// Error returns one problem a line.
func (ps Problems) Error() string {
	found := make(loader.Problems, len(ps))
	for i, p := range ps {
		found[i] = loader.Problem(p)
	}
	return found.Error()
}

func problems(found []loader.Problem) (all []Problem) {
	for _, p := range found {
		all = append(all, Problem(p))
	}
	return all
}
