package settings

import (
	"fmt"

	"go.yaml.in/yaml/v4"
)

// The limits keep a hostile or runaway file from costing much time or memory.
const (
	maxDepth     = 32
	maxValues    = 20_000
	maxKeyLength = 256
	// bytesPerValue is how much text counts as one more value when an alias repeats it.
	bytesPerValue = 64
)

// builder turns the parser's tree into Nodes.
type builder struct {
	env func(string) (string, bool)
	// anchored holds the finished values that have an anchor.
	anchored map[*yaml.Node]*Node
	values   int // so far, with aliases written out
	problems []Problem
	fatal    *Problem
}

func (b *builder) fail(at Place, format string, args ...any) {
	if b.fatal == nil {
		b.fatal = &Problem{Place: at, Text: fmt.Sprintf(format, args...)}
	}
}

func (b *builder) build(from *yaml.Node) *Node {
	if b.fatal != nil {
		return &Node{}
	}
	at := Place{Line: from.Line, Column: from.Column}
	n := b.convert(at, from)
	if from.Anchor != "" {
		b.anchored[from] = n
	}
	if b.values++; b.values > maxValues {
		b.fail(at, "the file has more than %d values, counting those that aliases stand for", maxValues)
	}
	return n
}

func (b *builder) convert(at Place, from *yaml.Node) *Node {
	switch {
	case from.Kind == yaml.AliasNode:
		n, finished := b.anchored[from.Alias]
		if !finished {
			return brokenNode(at, "the alias *%s is inside its own anchor", from.Value)
		}
		b.values += n.size
		return n
	case from.Style&yaml.TaggedStyle != 0 && (from.Tag != "!!str" || from.Kind != yaml.ScalarNode) || from.Tag == "!":
		return brokenNode(at, "a value that starts with '!' is a YAML tag: write it in quotes")
	case from.Kind == yaml.MappingNode:
		return b.mapping(at, from.Content)
	case from.Kind == yaml.SequenceNode:
		n := &Node{Place: at, shape: list}
		for _, item := range from.Content {
			n.items = append(n.items, b.adopt(n, b.build(item)))
		}
		return n
	case from.ShortTag() == "!!null":
		return &Node{Place: at}
	}
	text, err := substitute(from.Value, b.env)
	if err != nil {
		return brokenNode(at, "%v", err)
	}
	return &Node{Place: at, shape: scalar, text: text, quoted: from.Style != 0, size: len(text) / bytesPerValue}
}

// adopt counts a child towards its parent's size and depth.
func (b *builder) adopt(parent, child *Node) *Node {
	parent.size += child.size + 1
	if parent.depth = max(parent.depth, child.depth+1); parent.depth > maxDepth {
		b.fail(parent.Place, "values are nested more than %d deep", maxDepth)
	}
	return child
}

// mapping takes keys and values in turn.
func (b *builder) mapping(at Place, content []*yaml.Node) *Node {
	n := &Node{Place: at, shape: mapping}
	seen := map[string]Place{}
	var merged []*Node
	for i := 0; i+1 < len(content); i += 2 {
		key, value := b.key(content[i]), b.build(content[i+1])
		first, repeated := seen[key.text]
		switch isMerge := key.text == "<<" && content[i].Style == 0; {
		case isMerge && value.shape == list:
			merged = append(merged, value.items...)
		case isMerge:
			merged = append(merged, value)
		case repeated:
			text := fmt.Sprintf("the key %q is repeated: it is first on line %d", key.text, first.Line)
			b.problems = append(b.problems, Problem{Place: key.Place, Text: text})
		default:
			seen[key.text] = key.Place
			n.pairs = append(n.pairs, pair{key, b.adopt(n, value)})
		}
	}
	for _, m := range merged {
		if m.shape == broken {
			return m
		}
		if m.shape != mapping {
			return brokenNode(at, "<< merges mappings, not %s", m.describe())
		}
		for _, p := range m.pairs {
			if _, overridden := seen[p.key.text]; !overridden {
				seen[p.key.text] = p.key.Place
				n.pairs = append(n.pairs, pair{p.key, b.adopt(n, p.value)})
			}
		}
	}
	return n
}

func (b *builder) key(from *yaml.Node) *Node {
	at := Place{Line: from.Line, Column: from.Column}
	if from.Kind != yaml.ScalarNode || from.Anchor != "" || len(from.Value) > maxKeyLength {
		b.fail(at, "a key is plain text of at most %d bytes: if it has punctuation, write it in quotes", maxKeyLength)
	}
	return &Node{Place: at, shape: scalar, text: from.Value, quoted: true}
}
