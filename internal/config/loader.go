package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/pluginhost"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// loader reads one file.
type loader struct {
	settings.Decoder
	components []component.Definition
	pluginDirs []string
	// pluginDigests changes when a plugin's file does.
	pluginDigests string
	// owners holds the sources, spouts, bolts, processors and sinks by name.
	owners map[string]settings.Scope
	// miswired is set once the wiring is known not to be what was meant. That something then leads
	// nowhere is no news, and is not reported.
	miswired bool
	warnings []settings.Problem
}

const maxNameLength = 128

// checkName holds a name to what is safe as a folder's name and a metric's label.
func (l *loader) checkName(s settings.Scope, name settings.Name) {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name.Text == "" || len(name.Text) > maxNameLength || strings.Trim(name.Text, allowed) != "" {
		l.Report(s, name.Place, "a name has 1 to %d letters, digits, '_' and '-'", maxNameLength)
	}
}

func scopeOf(role string, name settings.Name) settings.Scope {
	return settings.Scope{Owner: fmt.Sprintf("%s %q", role, name.Text), Place: name.Place}
}

// declare checks and claims a component's name.
func (l *loader) declare(role string, name settings.Name) settings.Scope {
	s := scopeOf(role, name)
	l.checkName(s, name)
	if other, taken := l.owners[name.Text]; taken {
		l.Report(s, name.Place, "%s (%s) has the same name: each needs its own", other.Owner, other.Where())
		l.miswired = true
	} else {
		l.owners[name.Text] = s
	}
	return s
}

// component reads a mapping into common, which has what all of its kind have, and into the settings
// of the type that it names.
func (l *loader) component(kind component.Kind, n *settings.Node, s settings.Scope, common any) (component.Configured, settings.Faults) {
	typ, _ := n.Lookup("type")
	var types []string
	var other component.Kind
	for _, def := range l.components {
		switch {
		case def.Kind.Serves(kind) && def.Type == typ.Text:
			c := component.Configured{Definition: def, Settings: def.NewSettings()}
			return c, l.Decode(n, s, common, c.Settings)
		case def.Kind.Serves(kind):
			types = append(types, def.Type)
		case def.Type == typ.Text:
			other = def.Kind
		}
	}
	if path, found := l.pluginPath(typ.Text); found {
		return l.plugin(kind, path, n, s, common)
	}
	for _, path := range pluginhost.List(l.pluginDirs) {
		types = append(types, pluginhost.Spec{Path: path}.Name())
	}
	slices.Sort(types)
	if other != "" {
		l.Report(s, typ.Place, "%q is a %s, not a %s %s", typ.Text, other, kind, settings.Suggest("", types))
	} else if typ.Text != "" {
		l.Report(s, typ.Place, "unknown type %q %s", typ.Text, settings.Suggest(typ.Text, types))
	}
	return component.Configured{}, l.DecodePart(n, s, common)
}

// section is the names that a wiring setting may choose from.
type section struct {
	noun  string
	names []string
	// faulty is set when the section could not be read, so that no name can be judged.
	faulty bool
}

func sectionOf(noun string, faulty bool, parts ...layout.Named) section {
	s := section{noun: noun, faulty: faulty}
	for _, entry := range slices.Concat(parts...) {
		s.names = append(s.names, entry.Key.Text)
	}
	return s
}

// resolve returns those of a setting's names that the section has, each once.
func (l *loader) resolve(s settings.Scope, setting string, names []settings.Name, in section) []string {
	var found []string
	for _, name := range names {
		other, exists := l.owners[name.Text]
		switch {
		case slices.Contains(found, name.Text):
			l.Report(s, name.Place, "%s: %q is listed twice", setting, name.Text)
			continue
		case slices.Contains(in.names, name.Text):
			found = append(found, name.Text)
			continue
		case in.faulty || name.Line == 0: // a name that could not be read has no place
		case exists:
			l.Report(s, name.Place, "%s: %s is not a %s %s", setting, other.Owner, in.noun, settings.Suggest("", in.names))
		default:
			l.Report(s, name.Place, "%s: there is no %s %q %s", setting, in.noun, name.Text, settings.Suggest(name.Text, in.names))
		}
		l.miswired = true
	}
	return found
}

// resolveFrom is resolve for a sink's from, where an empty list must not pass for an absent one.
func (l *loader) resolveFrom(n *settings.Node, s settings.Scope, from []settings.Name, in section) []string {
	if len(from) == 0 {
		l.Report(s, n.Locate("from", s.Place), "from: must not be empty")
		l.miswired = true
	}
	return l.resolve(s, "from", from, in)
}

func (l *loader) warn(s settings.Scope, format string, args ...any) {
	l.warnings = append(l.warnings, settings.Problem{Place: s.Place, Subject: s.Owner, Text: fmt.Sprintf(format, args...)})
}

func reportOf(r *layout.Report, cluster *kafka.Settings) *Report {
	if r == nil || cluster == nil {
		return nil
	}
	return &Report{Kafka: *cluster, Topic: r.Topic, Interval: r.Interval}
}

func (l *loader) sinkOf(name string, c component.Configured, common layout.Sink, n *settings.Node, s settings.Scope) Sink {
	sink := Sink{Name: name, Configured: c, OnError: OnError(common.OnError), Batch: Batch(common.Batch)}
	sink.Batch.MaxEvents = cmp.Or(sink.Batch.MaxEvents, sink.Describe().MaxEvents)
	if sink.Batch.MaxEvents == 1 && common.Batch.MaxEvents == 0 && common.Batch != (layout.Batch{}) {
		l.Report(s, n.Locate("batch", s.Place), "batch: this sink takes one event at a time by default, so max_bytes and max_wait do nothing: remove them, or set max_events")
	}
	return sink
}
