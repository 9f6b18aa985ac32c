// Package columns turns events into typed rows, and rows into Parquet.
//
// A Schema only grows: columns and members are added at the end, and one without a type gets one. A row
// names its values by place, so it can be written under any schema that grew from its own.
package columns

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxRow is the most bytes that an encoded row has.
const maxRow = 16 << 20

const (
	schemaVersion = 1

	maxColumns = 1000    // with the members of structs
	maxDepth   = 16      // a column is at depth 1
	maxCells   = 1 << 18 // values in the lists of one row
	maxName    = 120
	maxField   = 1024
	maxKeys    = 8
	maxLevel   = 255 // of a folder's name
	maxFolder  = 700 // leaves room for a prefix and a file's name in the 1,024 bytes of an S3 key
)

// Schema is a table's columns and partition keys. It is immutable. A nil *Schema is that of a new table.
type Schema struct {
	root *node
	keys []*node
	zone string
}

type storedSchema struct {
	Version  int     `json:"version"`
	Columns  []*node `json:"columns"`
	Keys     []*node `json:"partition_by"`
	Timezone string  `json:"timezone,omitempty"`
}

// JSON returns the versioned form to store. Equal schemas give equal bytes.
func (s *Schema) JSON() []byte {
	data, _ := json.MarshalIndent(storedSchema{schemaVersion, s.root.Members, s.keys, s.zone}, "", "  ") // nothing in it can fail
	return append(data, '\n')
}

// ParseSchema reads what JSON gave.
func ParseSchema(data []byte) (*Schema, error) {
	var stored storedSchema
	err := json.Unmarshal(data, &struct{ Version *int }{&stored.Version})
	if err == nil && stored.Version > schemaVersion {
		return nil, fmt.Errorf("the table's schema has version %d, and this release reads %d: upgrade Millrace", stored.Version, schemaVersion)
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	s := &Schema{&node{Kind: kindStruct, Members: stored.Columns}, stored.Keys, stored.Timezone}
	if err == nil && stored.Version != schemaVersion {
		err = errors.New("it has no version")
	}
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("the table's schema is damaged: %w: restore it from a copy", err)
	}
	s.root.count()
	return s, nil
}

func (s *Schema) check() error {
	all := &node{Kind: kindStruct, Members: slices.Concat(s.root.Members, s.keys)}
	if err := all.check(0); err != nil {
		return err
	}
	for _, k := range s.keys {
		if k.Kind != kindNull && !isKeyKind(k.Kind) {
			return fmt.Errorf("the partition key %q has the type %s", k.Name, k.Kind)
		}
	}
	return nil
}

func (n *node) check(depth int) error {
	switch {
	case depth > maxDepth:
		return errors.New("it is nested too deeply")
	case (n.Kind == kindList) != (n.Item != nil) || n.Kind != kindStruct && len(n.Members) > 0:
		return fmt.Errorf("%q has parts that do not go with the type %s", n.Name, n.Kind)
	case n.Item != nil:
		return n.Item.check(depth + 1)
	}
	seen := map[string]bool{}
	for _, m := range n.Members {
		if m == nil || m.Name == "" || seen[m.Name] || !isName(m.Name) {
			return errors.New("a name is missing, comes twice or has a character that is not allowed")
		}
		seen[m.Name] = true
		if err := m.check(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

func isName(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return nameOf(string(r)) != string(r) })
}

// isField reports whether a schema can hold a field's name as it is.
func isField(name []byte) bool { return len(name) <= maxField && utf8.Valid(name) }

// Fits returns why a table with this schema cannot be written with these settings, or nil.
func (s *Schema) Fits(settings *Settings) error {
	if s == nil {
		return nil
	}
	const remedy = "change the setting back, or write to a new path"
	var has, wants []string
	for _, k := range s.keys {
		has = append(has, k.Name)
	}
	for _, k := range settings.PartitionBy {
		wants = append(wants, k.name)
	}
	if !slices.Equal(has, wants) {
		return fmt.Errorf("the table is partitioned by [%s], but partition_by has [%s]: %s", strings.Join(has, ", "), strings.Join(wants, ", "), remedy)
	}
	for i, k := range s.keys {
		if want := settings.keyKind(&settings.PartitionBy[i]); want != kindNull && k.Kind != kindNull && want != k.Kind {
			return fmt.Errorf("the table's partition key %q is of type %s, but partition_by makes it %s: %s", k.Name, k.Kind, want, remedy)
		}
	}
	if zone := settings.keyZone(); zone != "" && s.zone != "" && zone != s.zone {
		return fmt.Errorf("the table's folders are dated in %s, but timezone is %s: %s", s.zone, zone, remedy)
	}
	for _, c := range settings.chosen() {
		if n := s.root.named(c.name); n != nil && c.declared != nil && !n.agrees(c.declared) {
			return fmt.Errorf("the table's column %q is of type %s, but columns declares %s: give the column a new name, %s", c.name, n, c.declared, remedy)
		}
	}
	return nil
}

// agrees reports whether n can grow to hold what is declared.
func (n *node) agrees(declared *node) bool {
	switch {
	case n.Kind != declared.Kind:
		return n.Kind == kindNull
	case n.Kind == kindList:
		return n.Item.agrees(declared.Item)
	}
	return !slices.ContainsFunc(declared.Members, func(d *node) bool {
		return slices.ContainsFunc(n.Members, func(m *node) bool { return m.Field == d.Field && !m.agrees(d) })
	})
}

// Covers reports whether s is earlier, or grew from it, so that it can write earlier's rows.
func (s *Schema) Covers(earlier *Schema) bool {
	if s == nil || earlier == nil {
		return earlier == nil
	}
	return s.root.covers(earlier.root) && slices.EqualFunc(s.keys, earlier.keys, (*node).covers)
}

func (n *node) covers(earlier *node) bool {
	switch {
	case n.Name != earlier.Name || n.Field != earlier.Field:
		return false
	case n.Kind != earlier.Kind:
		return earlier.Kind == kindNull
	case n.Kind == kindList:
		return n.Item.covers(earlier.Item)
	}
	old := len(earlier.Members)
	return len(n.Members) >= old && slices.EqualFunc(n.Members[:old], earlier.Members, (*node).covers)
}
