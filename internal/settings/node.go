// Package settings reads YAML into the tagged structs that component.Definition describes, and gives
// the place of every problem.
//
// Read turns text into a tree of Nodes, with aliases, merge keys and the environment resolved. A
// Decoder fills structs from that tree, and goes on after a problem so that all are found in one run.
package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// Place is a line and a column, counted from 1. The zero Place stands for the whole file.
type Place struct {
	Line, Column int
	// File is set when the configuration has several.
	File string
}

// Where names the place in a message about another.
func (p Place) Where() string {
	if p.File == "" {
		return fmt.Sprint("line ", p.Line)
	}
	return fmt.Sprint("line ", p.Line, " of ", p.File)
}

// Problem is something wrong at one place.
type Problem struct {
	Place
	// Subject says whose problem it is, such as `sink "out": batch`. It may be empty.
	Subject string
	Text    string
}

// Name is a setting that names something, and remembers where it was written.
type Name struct {
	Text string
	Place
}

type shape int

const (
	null shape = iota
	scalar
	list
	mapping
	// A broken value is reported only if it is used, and then with its owner's name.
	broken
)

// Node is a YAML value. A setting of type *Node is left to be decoded later. Aliases share nodes, so
// none is changed once it is built.
type Node struct {
	Place
	shape shape
	// text is a scalar's text, or what is wrong with a broken value.
	text string
	// quoted is set for a scalar that is a string whatever it looks like.
	quoted bool
	items  []*Node
	pairs  []pair
	// size and depth count the values in it, and its levels, with aliases written out.
	size, depth int
}

type pair struct{ key, value *Node }

func brokenNode(at Place, format string, args ...any) *Node {
	return &Node{Place: at, shape: broken, text: fmt.Sprintf(format, args...)}
}

// IsNull reports whether nothing was written.
func (n *Node) IsNull() bool { return n.shape == null }

// Keys returns the keys of a mapping, in order, and false for any other value.
func (n *Node) Keys() ([]Name, bool) {
	keys := make([]Name, len(n.pairs))
	for i, p := range n.pairs {
		keys[i] = Name{p.key.text, p.key.Place}
	}
	return keys, n.shape == mapping
}

// Lookup returns the text and place of a mapping's value for key, if that is a scalar.
func (n *Node) Lookup(key string) (Name, bool) {
	if p, ok := n.find(key); ok && p.value.shape == scalar {
		return Name{p.value.text, p.value.Place}, true
	}
	return Name{}, false
}

// Without returns a mapping without the keys that start with prefix.
func (n *Node) Without(prefix string) *Node {
	kept := *n
	kept.pairs = nil
	for _, p := range n.pairs {
		if !strings.HasPrefix(p.key.text, prefix) {
			kept.pairs = append(kept.pairs, p)
		}
	}
	return &kept
}

func (n *Node) find(key string) (pair, bool) {
	for _, p := range n.pairs {
		if p.key.text == key {
			return p, true
		}
	}
	return pair{}, false
}

// Locate returns the place of a setting such as topic, tls.ca_file or paths[1], or of as much of it as
// was written; otherwise it returns fallback.
func (n *Node) Locate(setting string, fallback Place) Place {
	for setting != "" {
		step, rest := setting, ""
		if _, whole := n.find(setting); !whole {
			if end := strings.IndexAny(setting, ".["); end >= 0 {
				step, rest = setting[:end], setting[end+1:]
			}
		}
		index, err := strconv.Atoi(strings.TrimSuffix(step, "]"))
		if p, ok := n.find(step); ok {
			n, fallback = p.value, p.place()
		} else if err == nil && index >= 0 && index < len(n.items) {
			n = n.items[index]
			fallback = n.Place
		} else {
			break
		}
		setting = rest
	}
	return fallback
}

// place is where to show a problem with the pair's value as a whole.
func (p pair) place() Place {
	if p.value.shape == scalar || p.value.shape == broken {
		return p.value.Place
	}
	return p.key.Place
}

// describe names a value for a message that says something else was expected.
func (n *Node) describe() string {
	switch n.shape {
	case list:
		return "a list"
	case mapping:
		return "a mapping"
	case scalar:
		return fmt.Sprintf("%.60q", n.text)
	default:
		return "nothing"
	}
}
