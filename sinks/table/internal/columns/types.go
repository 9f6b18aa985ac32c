package columns

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// kind is the type of a column. The numbers are in encoded rows and never change.
type kind uint8

const (
	kindNull kind = iota // in a schema: it has no type yet
	kindBoolean
	kindInt
	kindLong
	kindDouble
	kindString
	kindBinary
	kindJSON
	kindTimestamp
	kindDate
	kindList
	kindStruct
)

var kindNames = []string{"null", "boolean", "int", "long", "double", "string", "binary", "json", "timestamp", "date", "list", "struct"}

var otherSpellings = map[string]string{
	"bool": "boolean", "integer": "int", "int32": "int", "bigint": "long", "int64": "long",
	"float": "double", "text": "string", "varchar": "string", "bytes": "binary", "array": "list",
}

func (k kind) String() string               { return kindNames[k] }
func (k kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

func (k *kind) UnmarshalText(text []byte) error {
	i := slices.Index(kindNames, string(text))
	if i < 0 {
		return fmt.Errorf("%q is not a type: use one of %s", text, strings.Join(kindNames[1:], ", "))
	}
	*k = kind(i)
	return nil
}

// A node is a column, a member of a struct, the item of a list, or a partition key.
type node struct {
	Name string `json:"name,omitempty"`
	// Field is what it is called in events.
	Field   string  `json:"field,omitempty"`
	Kind    kind    `json:"type"`
	Item    *node   `json:"item,omitempty"`
	Members []*node `json:"members,omitempty"`

	leaves int // how many Parquet columns it has; with none, it is not in the files
}

func (n *node) clone() *node {
	if n == nil {
		return nil
	}
	c := *n
	c.Item, c.Members = n.Item.clone(), nil
	for _, m := range n.Members {
		c.Members = append(c.Members, m.clone())
	}
	return &c
}

// count sets leaves, and returns the number of nodes that count towards maxColumns.
func (n *node) count() (nodes int) {
	n.leaves = 0
	switch n.Kind {
	case kindNull:
	case kindList:
		nodes = n.Item.count()
		n.leaves = n.Item.leaves
	case kindStruct:
		for _, m := range n.Members {
			nodes += 1 + m.count()
			n.leaves += m.leaves
		}
	default:
		n.leaves = 1
	}
	return nodes
}

func (n *node) named(name string) *node {
	for _, m := range n.Members {
		if m.Name == name {
			return m
		}
	}
	return nil
}

// String gives the type as it is declared.
func (n *node) String() string {
	switch n.Kind {
	case kindList:
		return "list<" + n.Item.String() + ">"
	case kindStruct:
		var members []string
		for _, m := range n.Members {
			members = append(members, m.Field+":"+m.String())
		}
		return "struct<" + strings.Join(members, ",") + ">"
	default:
		return n.Kind.String()
	}
}

var errUnclosed = errors.New(`a < is not closed with >: between [ and ], put quotes round an item that has a comma`)

func parseType(text string) (*node, error) {
	n, rest, err := cutType(text, 1)
	if err == nil && rest != "" {
		err = fmt.Errorf("unexpected %q after the type", rest)
	}
	return n, err
}

func cutType(text string, depth int) (n *node, rest string, err error) {
	if depth > maxDepth {
		return nil, "", fmt.Errorf("the type is nested more than %d deep: use json for the inner part", maxDepth)
	}
	end := strings.IndexAny(text+",", "<>,")
	word, rest := strings.ToLower(strings.TrimSpace(text[:end])), text[end:]
	if usual, ok := otherSpellings[word]; ok {
		word = usual
	}
	n = new(node)
	if n.Kind.UnmarshalText([]byte(word)) != nil || n.Kind == kindNull {
		return nil, "", fmt.Errorf("%q is not a type: use one of %s", word, strings.Join(kindNames[1:], ", "))
	}
	if n.Kind < kindList {
		return n, rest, nil
	}
	rest, ok := strings.CutPrefix(rest, "<")
	switch {
	case !ok:
		err = errors.New("say what it holds, like list<string> or struct<id:long,name:string>")
	case n.Kind == kindList:
		n.Item, rest, err = cutType(rest, depth+1)
	default:
		rest, err = n.cutMembers(rest, depth+1)
	}
	if err != nil {
		return nil, "", err
	}
	if rest, ok = strings.CutPrefix(rest, ">"); !ok {
		return nil, "", errUnclosed
	}
	return n, strings.TrimSpace(rest), nil
}

func (n *node) cutMembers(text string, depth int) (rest string, err error) {
	for more := true; more; text, more = strings.CutPrefix(rest, ",") {
		text = strings.TrimSpace(text)
		end := strings.IndexAny(text, ": <>,")
		if end <= 0 || text[end] != ':' && text[end] != ' ' {
			return "", errors.New("write a struct's members like struct<id:long,name:string>")
		}
		var m *node
		if m, rest, err = cutType(strings.TrimLeft(text[end:], ": "), depth); err != nil {
			return "", err
		}
		m.Field, m.Name = text[:end], nameOf(text[:end])
		if n.named(m.Name) != nil {
			return "", fmt.Errorf("two members would be called %q: declare one, and the other gets a number", m.Name)
		}
		if n.Members = append(n.Members, m); len(n.Members) > maxColumns {
			return "", fmt.Errorf("a struct has more than %d members", maxColumns)
		}
	}
	return rest, nil
}

// nameOf makes a name that every reader takes: small letters, digits and underscores.
func nameOf(field string) string {
	var name []byte
	for _, r := range field {
		if r = unicode.ToLower(r); !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = '_'
		}
		if len(name)+len(string(r)) > maxName {
			break
		}
		name = append(name, string(r)...)
	}
	if len(name) == 0 {
		return "_"
	}
	return string(name)
}

// freeName is nameOf, with a number if that is taken.
func freeName(field string, taken func(string) bool) string {
	base := nameOf(field)
	name := base
	for i := 2; taken(name); i++ {
		name = base + "_" + strconv.Itoa(i)
	}
	return name
}
