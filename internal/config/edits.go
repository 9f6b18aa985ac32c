package config

import (
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

// A stage is a source, spout, processor or sink, as far as the flow of fields goes.
type stage struct {
	scope settings.Scope
	component.FieldUse
	// adds are the names in a source's fields.
	adds   []string
	isSink bool
	// parsed is set when fields may have been cut from the body at this stage or before it.
	parsed bool
	// rows is set when its output may be rows, whose bodies show every edit.
	rows bool
	next []*stage
}

func fieldUse(c component.Configured) component.FieldUse {
	if user, ok := c.Settings.(component.FieldUser); ok {
		return user.FieldUse()
	}
	return component.FieldUse{Reads: []string{component.AnyField}}
}

func processorStage(s settings.Scope, p Processor) *stage {
	return &stage{scope: s, FieldUse: fieldUse(p.Configured)}
}

func sinkStage(s settings.Scope, sink Sink) *stage {
	return &stage{scope: s, FieldUse: fieldUse(sink.Configured), isSink: true}
}

// reader returns a stage that looks at fields to choose an event's way.
func reader(fields ...string) *stage { return &stage{FieldUse: component.FieldUse{Reads: fields}} }

func (s *stage) readsAll() bool { return slices.Contains(s.Reads, component.AnyField) }

// reads reports whether the stage reads a field. Fields whose names are not known beforehand are taken
// to be none of those that an event has from the start.
func (s *stage) reads(field string) bool {
	if field != component.AnyField {
		return s.readsAll() || slices.Contains(s.Reads, field)
	}
	return slices.ContainsFunc(s.Reads, func(name string) bool {
		return !slices.Contains([]string{"host", "source", "file", "body", "key"}, name)
	})
}

// downstream returns a later stage that is wanted, or nil. It looks no further than a stage that blocks.
func (s *stage) downstream(wanted, blocks func(*stage) bool) *stage {
	seen := map[*stage]bool{}
	for queue := slices.Clone(s.next); len(queue) > 0; queue = queue[1:] {
		later := queue[0]
		if seen[later] {
			continue
		}
		seen[later] = true
		if wanted(later) {
			return later
		}
		if blocks == nil || !blocks(later) {
			queue = append(queue, later.next...)
		}
	}
	return nil
}

// isRead reports whether a field is read on any path from here. A removal on the way does not count
// against it, since that may take only a part of the field.
func (s *stage) isRead(field string) bool {
	return s.downstream(func(later *stage) bool { return later.reads(field) }, nil) != nil
}

func (s *stage) writesBody() bool { return s.rows || slices.Contains(s.Writes, "body") }

// rawSink returns a sink that sends the body as it was when it came to this stage, or nil.
func (s *stage) rawSink() *stage {
	if s.writesBody() {
		return nil
	}
	return s.downstream(func(later *stage) bool { return later.isSink && later.reads("body") && !later.readsAll() }, (*stage).writesBody)
}

// removalShows reports whether any later stage would have read a field that this one removes.
func (s *stage) removalShows() bool {
	return s.downstream(func(later *stage) bool {
		return slices.ContainsFunc(later.Reads, func(name string) bool {
			isField := name != "body" && name != "key" && name != "time"
			return name == component.AnyField || slices.Contains(s.Removes, name) || isField && slices.Contains(s.Removes, component.AnyField)
		})
	}, nil) != nil
}

// warnOfLostEdits takes the stages in the order of the flow, and gives each at most one warning.
func (l *loader) warnOfLostEdits(stages []*stage) {
	for _, s := range stages {
		s.parsed = s.parsed || slices.Contains(s.Reads, "body") && len(s.Writes) > 0 || slices.Contains(s.Writes, component.AnyField)
		for _, later := range s.next {
			later.parsed = later.parsed || s.parsed && !s.writesBody()
		}
		if !s.rows && !l.warnOfRemoval(s) {
			l.warnOfUnread(s)
		}
	}
}

func (l *loader) warnOfRemoval(s *stage) (warned bool) {
	if len(s.Removes) == 0 {
		return false
	}
	raw, shows := s.rawSink(), s.removalShows() || slices.ContainsFunc(s.Writes, s.isRead)
	switch {
	case raw != nil && (s.parsed || !shows):
		l.warn(s.scope, "removes fields, but %s sends the raw body, which is unchanged: give that sink encoding: json", raw.scope.Owner)
	case !shows:
		l.warn(s.scope, "removes fields that no sink sends")
	default:
		return false
	}
	return true
}

func (l *loader) warnOfUnread(s *stage) {
	unread := slices.DeleteFunc(slices.Clone(s.adds), s.isRead)
	if !slices.ContainsFunc(s.Writes, s.isRead) {
		unread = append(unread, s.Writes...)
	}
	if len(unread) == 0 {
		return
	}
	what := "the fields that it sets"
	if !slices.Contains(unread, component.AnyField) {
		what += " (" + strings.Join(unread, ", ") + ")"
	}
	l.warn(s.scope, "%s reach no sink: name them in a sink's headers, or give a sink encoding: json", what)
}
