package columns

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings are inlined in the sink's.
type Settings struct {
	Columns     []Column       `yaml:"columns" help:"The columns, each a field or NAME=FIELD, with a type after it if you like: [time, ip=client, bytes long]. \"*\" stands for all other fields. Without it, every field is a column."`
	Schema      string         `yaml:"schema" enum:"add,ignore,match" default:"add" help:"What becomes of a field that the table has no column for: add one, ignore the field, or, with match, reject the event."`
	PartitionBy []Key          `yaml:"partition_by" help:"The levels of folders, each a field, NAME=FIELD or NAME=TEMPLATE, with a type after it if you like: [day=%F, hour=%H, status]."`
	Timezone    component.Zone `yaml:"timezone" default:"UTC" help:"The time zone of the dates in partition_by, and of columns of type date."`
	Compression string         `yaml:"compression" enum:"snappy,zstd,none" default:"snappy" help:"How the files are compressed."`
}

// A spec is what a Column and a Key have in common: [NAME=]SOURCE [TYPE].
type spec struct {
	name, source string
	path         event.Path
	declared     *node
}

func (s *spec) read(text string) (err error) {
	if !utf8.ValidString(text) {
		return errors.New("it is not UTF-8")
	}
	text = strings.TrimSpace(text)
	if i := strings.IndexAny(text, `=["%`); i >= 0 && text[i] == '=' {
		s.name, text = strings.ToLower(strings.TrimSpace(text[:i])), strings.TrimSpace(text[i+1:])
		if s.name != nameOf(s.name) {
			return fmt.Errorf("%q cannot be a name: use at most %d letters, digits and underscores", s.name, maxName)
		}
	}
	end := endOfSource(text)
	if s.source = text[:end]; end < len(text) {
		s.declared, err = parseType(text[end:])
	}
	return err
}

// endOfSource finds the first space outside quotes and braces.
func endOfSource(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t':
			return i
		case '{':
			i += max(0, strings.IndexByte(text[i:], '}'))
		case '"':
			quoted, _ := strconv.QuotedPrefix(text[i:]) // ParsePath reports a bad one
			i += max(0, len(quoted)-1)
		}
	}
	return len(text)
}

func (s *spec) readPath() (err error) {
	if s.path, err = event.ParsePath(s.source); s.name == "" {
		s.name = nameOf(strings.NewReplacer(`["`, "_", `"]`, "", "]", "").Replace(s.path.String()))
	}
	return err
}

// Column is an item of columns: FIELD, NAME=FIELD, either with a type after it, or * for all other fields.
type Column struct{ spec }

// UnmarshalText reads a column.
func (c *Column) UnmarshalText(text []byte) error {
	*c = Column{}
	err := c.read(string(text))
	switch {
	case err != nil:
	case !c.isRest():
		err = c.readPath()
	case c.name != "" || c.declared != nil:
		err = errors.New("* takes no name or type")
	}
	if err != nil {
		return fmt.Errorf("column %q: %w (write it like status, ip=client or bytes long)", text, err)
	}
	return nil
}

func (c *Column) isRest() bool { return c.source == "*" }

// Key is an item of partition_by: FIELD, NAME=FIELD or NAME=TEMPLATE, each with a type after it or not.
type Key struct {
	spec
	template *component.Template
}

// UnmarshalText reads a key.
func (k *Key) UnmarshalText(text []byte) error {
	*k = Key{}
	if err := k.parse(string(text)); err != nil {
		return fmt.Errorf("partition key %q: %w (write it like status, app=labels.app or day=%%F)", text, err)
	}
	return nil
}

func (k *Key) parse(text string) error {
	err := k.read(text)
	switch {
	case err != nil:
	case !strings.Contains(k.source, "%"):
		err = k.readPath()
	case k.name == "":
		err = errors.New("a template needs a name before it")
	default:
		k.template = new(component.Template)
		err = k.template.UnmarshalText([]byte(k.source))
	}
	switch {
	case err != nil:
		return err
	case k.name[0] == '_':
		return fmt.Errorf("readers skip a folder whose name starts with _, as %q does: put NAME= before it", k.name)
	case k.declared != nil && !isKeyKind(k.declared.Kind):
		return errors.New("its type must be string, int, long, boolean or date")
	}
	return nil
}

func isKeyKind(k kind) bool {
	return k == kindString || k == kindInt || k == kindLong || k == kindBoolean || k == kindDate
}

// Validate checks the settings. The decoder calls it for an inlined struct.
func (s *Settings) Validate() error {
	var errs []error
	if len(s.PartitionBy) > maxKeys {
		return component.Invalid("partition_by", "it has more than %d keys: keep those that queries filter by", maxKeys)
	}
	for i, k := range s.PartitionBy {
		if s.key(k.name) != &s.PartitionBy[i] {
			errs = append(errs, component.Invalid("partition_by", "two keys are called %q: rename one with NAME=FIELD", k.name))
		}
	}
	total := 0
	for i := range s.Columns {
		c := &s.Columns[i]
		if total++; c.declared != nil {
			total += c.declared.clone().count()
		}
		switch k := s.key(c.name); {
		case total > maxColumns:
			return component.Invalid("columns", "there are more than %d, with the members of structs: use json for some", maxColumns)
		case c.isRest():
		case s.column(c.name) != c:
			errs = append(errs, component.Invalid("columns", "two are called %q, as readers ignore case: rename one with NAME=FIELD", c.name))
		case k != nil && k.source != c.source:
			errs = append(errs, component.Invalid("columns", "%q is also a key of partition_by: rename one with NAME=FIELD", c.name))
		case k != nil && c.declared != nil && c.declared.Kind != s.keyKind(k):
			errs = append(errs, component.Invalid("columns", "%q is a key of partition_by: declare its type there", c.name))
		}
	}
	if !s.takesRest() && len(s.chosen()) == 0 {
		errs = append(errs, component.Invalid("columns", "all are keys of partition_by, which are not in the files: add another, such as time"))
	}
	return errors.Join(errs...)
}

// FieldUse says what is read of an event.
func (s *Settings) FieldUse() component.FieldUse {
	if s.takesRest() {
		return component.FieldUse{Reads: []string{component.AnyField}}
	}
	var reads []string
	for _, c := range s.Columns {
		reads = append(reads, c.path.Root())
	}
	for _, k := range s.PartitionBy {
		if k.template != nil {
			reads = append(reads, k.template.Reads()...)
		} else {
			reads = append(reads, k.path.Root())
		}
	}
	if slices.Contains(reads, "message") {
		reads = append(reads, "body")
	}
	return component.FieldUse{Reads: reads}
}

func (s *Settings) takesRest() bool {
	return len(s.Columns) == 0 || slices.ContainsFunc(s.Columns, func(c Column) bool { return c.isRest() })
}

// chosen returns the columns that are named, and are in the files.
func (s *Settings) chosen() (columns []*Column) {
	for i := range s.Columns {
		if c := &s.Columns[i]; !c.isRest() && s.key(c.name) == nil {
			columns = append(columns, c)
		}
	}
	return columns
}

func (s *Settings) column(name string) *Column {
	for i := range s.Columns {
		if s.Columns[i].name == name {
			return &s.Columns[i]
		}
	}
	return nil
}

func (s *Settings) key(name string) *Key {
	for i := range s.PartitionBy {
		if s.PartitionBy[i].name == name {
			return &s.PartitionBy[i]
		}
	}
	return nil
}

// keyKind returns kindNull if the events are to say.
func (s *Settings) keyKind(k *Key) kind {
	switch c := s.column(k.name); {
	case k.declared != nil:
		return k.declared.Kind
	case c != nil && c.declared != nil && isKeyKind(c.declared.Kind):
		return c.declared.Kind
	case k.source == "%F" || k.source == "%Y-%m-%d":
		return kindDate
	case k.template != nil:
		return kindString
	}
	return kindNull
}

// keyZone returns the zone's name if folders depend on it.
func (s *Settings) keyZone() string {
	for i := range s.PartitionBy {
		k := &s.PartitionBy[i]
		if s.keyKind(k) == kindDate || k.template != nil && slices.Contains(k.template.Reads(), "time") {
			return s.Timezone.Location().String()
		}
	}
	return ""
}
