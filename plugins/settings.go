package plugins

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
	"github.com/millrace-io/millrace/internal/settings"
)

// maxDepth is where the description of a type that contains itself ends.
const maxDepth = 8

func describeSettings(target any) []*wire.Setting {
	return describeType(reflect.TypeOf(target).Elem(), 0).Settings
}

func describeType(t reflect.Type, depth int) *wire.Type {
	switch form := settings.FormOf(t); {
	case form == settings.Scalar:
		return &wire.Type{Form: scalarForm(t)}
	case depth == maxDepth:
	case form == settings.Optional:
		described := describeType(t.Elem(), depth)
		described.Optional = true
		return described
	case form == settings.List:
		return &wire.Type{Form: wire.Type_FORM_LIST, Item: describeType(t.Elem(), depth+1)}
	case form == settings.Mapping:
		value, _ := t.Elem().FieldByName("Value")
		return &wire.Type{Form: wire.Type_FORM_MAPPING, Item: describeType(value.Type, depth+1)}
	case form == settings.Group:
		group := &wire.Type{Form: wire.Type_FORM_GROUP}
		for _, f := range settings.Fields(t) {
			group.Settings = append(group.Settings, &wire.Setting{
				Name: f.Name, Type: describeType(f.Type, depth+1), Help: f.Help, DefaultValue: f.Default, Required: f.Required,
				Choices: f.Enum, Min: f.Min, Max: f.Max, Path: f.Path, Inherit: f.Inherit,
			})
		}
		return group
	}
	return &wire.Type{Form: wire.Type_FORM_ANY}
}

func scalarForm(t reflect.Type) wire.Type_Form {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return wire.Type_FORM_DURATION
	case t == reflect.TypeFor[component.Size]():
		return wire.Type_FORM_SIZE
	case t == reflect.TypeFor[component.Secret]():
		return wire.Type_FORM_SECRET
	case settings.IsText(t):
	case t.Kind() == reflect.Bool:
		return wire.Type_FORM_BOOL
	case zero.CanInt() || zero.CanUint():
		return wire.Type_FORM_INT
	case zero.CanFloat():
		return wire.Type_FORM_FLOAT
	}
	return wire.Type_FORM_STRING
}

// configure reads a component's settings from JSON, which is YAML too.
func (s *server) configure(kind wire.Kind, text string) (c component.Configured, problems []*wire.Problem) {
	d, has := s.definitions[kind]
	if !has {
		return c, []*wire.Problem{{Message: fmt.Sprintf("the plugin has no %s", kind.Component())}}
	}
	c = component.Configured{Definition: d, Settings: d.NewSettings()}
	// The environment has been applied already.
	root, found := settings.Read([]byte(strings.ReplaceAll(text, "${", "$${")), func(string) (string, bool) { return "", false })
	decoder := settings.Decoder{Dir: ".", Root: new(settings.Node), Problems: found}
	if root != nil {
		decoder.Decode(root, settings.Scope{}, c.Settings)
	}
	for _, p := range decoder.Problems {
		problems = append(problems, &wire.Problem{Setting: p.Subject, Message: wire.Text(p.Text)})
	}
	return c, problems
}

// describeBehaviour asks valid settings what the optional interfaces of package component tell.
func describeBehaviour(of any) *wire.CheckResponse {
	resp := new(wire.CheckResponse)
	if user, ok := of.(component.FieldUser); ok {
		use := user.FieldUse()
		resp.FieldUse = &wire.FieldUse{Reads: use.Reads, Writes: use.Writes, Removes: use.Removes}
	}
	if masker, ok := of.(component.Masker); ok {
		resp.Masks = masker.Masks()
	}
	if describer, ok := of.(component.Describer); ok {
		d := describer.Describe()
		if resp.Sink = (&wire.SinkDescription{Guarantee: d.Guarantee, MaxEvents: int32(d.MaxEvents)}); d.ExactlyOnce {
			resp.Sink.CommitEvery = int64(max(d.CommitEvery, 1))
		}
	}
	if describer, ok := of.(component.SourceDescriber); ok {
		d := describer.DescribeSource()
		resp.Source = &wire.SourceDescription{Resumes: d.Resumes, Acknowledges: d.Acknowledges, Claims: d.Claims}
	}
	if describer, ok := of.(component.BoltDescriber); ok {
		d := describer.DescribeBolt()
		resp.Bolt = &wire.BoltDescription{Streams: d.Streams, Rows: d.Rows, Tick: int64(d.Tick), Pinned: d.Pinned, Fields: map[string]*wire.Names{}}
		for stream, names := range d.Fields {
			resp.Bolt.Fields[stream] = &wire.Names{Names: names}
		}
		if d.State != nil {
			resp.Problems = []*wire.Problem{{Message: "a bolt with state cannot be a plugin: compile it into a runner, with topology.Main"}}
		}
	}
	return resp
}
