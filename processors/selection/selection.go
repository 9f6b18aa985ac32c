// Package selection is the select processor, which keeps, drops and renames fields.
package selection

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings are the settings of a select processor. They apply in the order keep, drop, rename.
type Settings struct {
	Keep         []event.Path                              `yaml:"keep" help:"Remove every field but these, and those that rename names."`
	Drop         []event.Path                              `yaml:"drop" help:"Remove these fields. With keep, they lie inside what is kept."`
	DropMatching string                                    `yaml:"drop_matching" help:"Remove the top-level fields in whose names this RE2 expression is found, such as ^tmp_."`
	Rename       component.Mapping[event.Path, event.Path] `yaml:"rename" help:"Old names and their new ones. All move at once, after keep and drop, so two fields can swap."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("select", "Keeps, drops and renames fields.", open)
}

// Validate refuses settings that would do nothing, or that contradict each other.
func (s *Settings) Validate() error {
	if len(s.Keep)+len(s.Drop)+len(s.DropMatching)+len(s.Rename) == 0 {
		return component.Invalid("keep", "select needs keep, drop or rename")
	}
	var errs []error
	if _, err := regexp.Compile(s.DropMatching); err != nil {
		errs = append(errs, component.Invalid("drop_matching", "%w", err))
	}
	kept := slices.Concat(s.Keep, s.renamed())
	for _, dropped := range s.Drop {
		switch {
		case slices.ContainsFunc(kept, func(p event.Path) bool { return p.String() == dropped.String() }):
			errs = append(errs, component.Invalid("drop", "%s is dropped, and also kept or renamed: remove one of the two", dropped))
		case len(s.Keep) > 0 && !slices.ContainsFunc(kept, func(p event.Path) bool { return p.Root() == dropped.Root() }):
			errs = append(errs, component.Invalid("drop", "keep has removed %s already: leave it out here", dropped))
		}
	}
	return errors.Join(errs...)
}

// FieldUse returns the fields that are removed and moved.
func (s *Settings) FieldUse() component.FieldUse {
	var use component.FieldUse
	if len(s.Keep) > 0 || s.DropMatching != "" {
		use.Removes = append(use.Removes, component.AnyField)
	}
	for _, p := range s.Drop {
		use.Removes = append(use.Removes, p.Root())
	}
	for _, entry := range s.Rename {
		use.Reads = append(use.Reads, entry.Key.Root())
		use.Removes = append(use.Removes, entry.Key.Root())
		use.Writes = append(use.Writes, entry.Value.Root())
	}
	return use
}

func (s *Settings) renamed() []event.Path {
	var paths []event.Path
	for _, entry := range s.Rename {
		paths = append(paths, entry.Key)
	}
	return paths
}

type move struct {
	from, to event.Path
	value    event.Value
	found    bool
}

type processor struct {
	keep     *keeper // nil keeps everything
	drop     []event.Path
	matching *matcher // nil drops none
	moves    []move
	vacated  []event.Path
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	p := &processor{drop: deletionOrder(s.Drop), vacated: deletionOrder(s.renamed())}
	if len(s.Keep) > 0 {
		p.keep = newKeeper(slices.Concat(s.Keep, s.renamed()))
	}
	if s.DropMatching != "" {
		pattern, err := regexp.Compile(s.DropMatching)
		if err != nil {
			return nil, err
		}
		p.matching = &matcher{pattern: pattern}
	}
	for _, entry := range s.Rename {
		p.moves = append(p.moves, move{from: entry.Key, to: entry.Value})
	}
	return p, nil
}

// deletionOrder puts items[10] before items[9], because deleting an item moves those after it.
func deletionOrder(paths []event.Path) []event.Path {
	order := func(a, b event.Path) int {
		return cmp.Or(cmp.Compare(len(b.String()), len(a.String())), cmp.Compare(b.String(), a.String()), cmp.Compare(b.Root(), a.Root()))
	}
	sorted := slices.SortedFunc(slices.Values(paths), order)
	return slices.CompactFunc(sorted, func(a, b event.Path) bool { return order(a, b) == 0 })
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if p.keep != nil {
			p.keep.apply(e)
		}
		for _, path := range p.drop {
			e.Delete(path)
		}
		if p.matching != nil {
			p.matching.drop(e)
		}
		if err := p.rename(e); err != nil {
			e.Fail(err)
		}
	}
	for i := range p.moves {
		p.moves[i].value = event.Value{}
	}
	return nil
}

func (p *processor) rename(e event.Event) error {
	for i := range p.moves {
		m := &p.moves[i]
		m.value, m.found = e.Lookup(m.from)
	}
	for _, path := range p.vacated {
		e.Delete(path)
	}
	for i := range p.moves {
		if m := &p.moves[i]; m.found {
			if err := e.Set(m.to, m.value); err != nil {
				return err
			}
		}
	}
	return nil
}
