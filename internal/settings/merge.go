package settings

import (
	"fmt"
	"slices"
)

// Merger joins the files of a folder into one top level.
type Merger struct {
	// Sections are the top-level keys that several files may add to. Any other stands in one.
	Sections []string
	Problems []Problem

	root Node
}

// Add reads a file. Every place in it has its name.
func (m *Merger) Add(file string, raw []byte, env func(string) (string, bool)) {
	n, problems := Read(raw, env)
	for _, p := range problems {
		p.File = file
		m.Problems = append(m.Problems, p)
	}
	if n == nil || n.shape == null {
		return
	}
	if n.stamp(file); n.shape != mapping {
		m.report(n.Place, "expected a mapping of settings, not %s", n.describe())
		return
	}
	m.root.shape = mapping
	for _, p := range n.Without("x-").pairs {
		i := slices.IndexFunc(m.root.pairs, func(have pair) bool { return have.key.text == p.key.text })
		if i < 0 {
			m.root.pairs = append(m.root.pairs, p)
		} else if have := &m.root.pairs[i]; slices.Contains(m.Sections, p.key.text) {
			have.value = m.join(have.value, p.value)
		} else {
			m.report(p.key.Place, "%q is already set, on %s", p.key.text, have.key.Where())
		}
	}
}

// join returns a value that is no mapping, if there is one, for the Decoder to report.
func (m *Merger) join(first, second *Node) *Node {
	switch {
	case second.shape == null || first.shape != null && first.shape != mapping:
		return first
	case first.shape == null || second.shape != mapping:
		return second
	}
	joined := *first
	joined.pairs = slices.Clone(first.pairs)
	for _, p := range second.pairs {
		if have, taken := first.find(p.key.text); taken {
			m.report(p.key.Place, "the name %q is already used, on %s", p.key.text, have.key.Where())
		} else {
			joined.pairs = append(joined.pairs, p)
		}
	}
	return &joined
}

func (m *Merger) report(at Place, format string, args ...any) {
	m.Problems = append(m.Problems, Problem{Place: at, Text: fmt.Sprintf(format, args...)})
}

// Root returns what the files say together.
func (m *Merger) Root() *Node { return &m.root }

func (n *Node) stamp(file string) {
	n.File = file
	for _, item := range n.items {
		item.stamp(file)
	}
	for _, p := range n.pairs {
		p.key.stamp(file)
		p.value.stamp(file)
	}
}
