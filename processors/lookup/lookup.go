// Package lookup is the processor that adds fields from a CSV file.
package lookup

import (
	"context"
	"fmt"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/keys"
)

// Settings are the settings of a lookup.
type Settings struct {
	File       string                                `yaml:"file" required:"true" path:"file" help:"A CSV file with a header row. It is read again when it changes."`
	By         []event.Path                          `yaml:"by" required:"true" help:"The fields to look up. key and body are the event's own."`
	KeyColumns []string                              `yaml:"key_columns" help:"The column that each field in by is compared with. The default is the columns of the same names."`
	Columns    []string                              `yaml:"columns" help:"The columns to add as fields. The default is all but the key columns."`
	Types      component.Mapping[string, columnType] `yaml:"types" help:"Columns and their types: int, float, bool or string. Any other column has the type that all of its cells fit."`
	Target     *event.Path                           `yaml:"target" help:"Put the columns in this field, as an object, instead of at the top level."`
	Prefix     string                                `yaml:"prefix" help:"Put this before the name of each field that is added."`
	NoMatch    string                                `yaml:"no_match" default:"keep" enum:"keep,drop,fail" help:"What becomes of an event that no row matches: it goes on unchanged, is dropped, or fails, so that on_error applies."`

	// file serves all instances that are opened from these settings.
	file file
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("lookup", "Adds fields from the matching row of a CSV file, and reads the file again when it changes.", open)
}

// Validate reads the file.
func (s *Settings) Validate() error {
	if len(s.KeyColumns) > 0 && len(s.KeyColumns) != len(s.By) {
		return component.Invalid("key_columns", "it has %d names and by has %d: give one column for each field", len(s.KeyColumns), len(s.By))
	}
	if err := s.file.loadOnce(s); err != nil {
		return component.Invalid("file", "%w", err)
	}
	return nil
}

func (s *Settings) keyColumns() (names []string) {
	if len(s.KeyColumns) > 0 {
		return s.KeyColumns
	}
	for _, p := range s.By {
		names = append(names, p.String())
	}
	return names
}

// FieldUse returns the fields that are looked up, and those that are added.
func (s *Settings) FieldUse() component.FieldUse {
	use := component.FieldUse{Reads: keys.Roots(s.By)}
	switch {
	case s.Target != nil:
		use.Writes = []string{s.Target.Root()}
	case len(s.Columns) == 0:
		use.Writes = []string{component.AnyField}
	default:
		for _, name := range s.Columns {
			use.Writes = append(use.Writes, s.Prefix+name)
		}
	}
	return use
}

type processor struct {
	*Settings
	report    component.Reporter
	key, text []byte
	builder   event.Builder
}

func open(_ context.Context, s *Settings, env component.Env) (component.Processor, error) {
	return &processor{Settings: s, report: env.Report}, s.Validate()
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	t := p.file.current(p.Settings, p.report)
	for i := range b.Len() {
		e := b.At(i)
		switch row, found := p.find(t, e); {
		case found:
			p.enrich(e, t.names, row)
		case p.NoMatch == "drop":
			e.Drop()
		case p.NoMatch == "fail":
			e.Fail(p.noMatch(e))
		}
	}
	return nil
}

func (p *processor) find(t *table, e event.Event) (row event.Value, found bool) {
	p.key = p.key[:0]
	for _, field := range p.By {
		v := component.ValueOf(e, field)
		if v.IsNull() {
			return row, false
		}
		p.text = v.AppendTo(p.text[:0])
		p.key = appendKeyPart(p.key, p.text)
	}
	row, found = t.rows[string(p.key)]
	return row, found
}

func (p *processor) enrich(e event.Event, names [][]byte, row event.Value) {
	if p.Target == nil {
		for i, v := range row.Items() {
			if !v.IsNull() {
				e.SetField(names[i], v)
			}
		}
		return
	}
	p.builder.Reset()
	p.builder.OpenObject()
	for i, v := range row.Items() {
		if !v.IsNull() {
			p.builder.Key(names[i])
			p.builder.Add(v)
		}
	}
	if err := e.Set(*p.Target, p.builder.Close()); err != nil {
		e.Fail(err)
	}
}

func (p *processor) noMatch(e event.Event) error {
	var wanted []string
	for i, name := range p.keyColumns() {
		wanted = append(wanted, fmt.Sprintf("%s %.60s", name, component.ValueOf(e, p.By[i]).AppendJSON(nil)))
	}
	return fmt.Errorf("no row of %s has %s", p.File, strings.Join(wanted, " and "))
}
