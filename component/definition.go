package component

import (
	"context"
	"fmt"
)

// Kind says where a component can be used.
type Kind string

// The kinds of component. A processor runs on a source, and as a bolt.
const (
	KindSource    Kind = "source"
	KindProcessor Kind = "processor"
	KindBolt      Kind = "bolt"
	KindSink      Kind = "sink"
)

// Serves reports whether a component of this kind can be used where one of the other is wanted.
func (k Kind) Serves(wanted Kind) bool {
	return k == wanted || k == KindProcessor && wanted == KindBolt
}

// Definition ties a component's name to its settings and its constructor. DefineSink and its like make one.
//
// The settings are a struct, which is the only source of the component's defaults and reference. Its
// fields are bools, integers, floats, strings, time.Duration, structs, pointers to these (nil when
// absent), slices (one value will do for a list), Mapping, any (a YAML value as it is written), or
// types with an UnmarshalText method. These tags describe a field:
//
//	yaml:"name"      its name in the file; ",inline" lifts a struct's fields into the outer one
//	help:"..."       one or two sentences for the reference
//	default:"..."    YAML for its value when it is absent
//	required:"true"  it must be there, and a string or a list must not be empty
//	enum:"a,b"       the strings that are allowed
//	min:"1" max:"9"  its limits, written like its values
//	path:"file"      a relative path starts at the configuration's folder; "glob" for a pattern, "template" for a Template
//	inherit:"true"   when it is absent, the file's top-level setting of that name is taken
//
// A struct with rules that span fields has a Validate() error method, which may return several
// SettingErrors through errors.Join. It must not touch the network.
type Definition struct {
	Kind Kind
	// Type is the name that a configuration chooses the component by.
	Type string
	// Summary says in one sentence what it does.
	Summary string
	// NewSettings returns a pointer to a zero settings struct.
	NewSettings func() any

	open func(context.Context, any, Env) (any, error)
}

// Opener is a component's constructor. ctx bounds the call, not the component's life. It must not
// change the settings, from which several instances may be opened.
type Opener[S, C any] func(ctx context.Context, settings *S, env Env) (C, error)

// DefineSource defines a source with settings S. An error from open ends the daemon.
func DefineSource[S any](typ, summary string, open Opener[S, Source]) Definition {
	return define(KindSource, typ, summary, open)
}

// DefineProcessor defines a processor with settings S. An error from open ends the daemon.
func DefineProcessor[S any](typ, summary string, open Opener[S, Processor]) Definition {
	return define(KindProcessor, typ, summary, open)
}

// DefineBolt defines a bolt with settings S, which may be a BoltDescriber. An error from open ends the daemon.
func DefineBolt[S any](typ, summary string, open Opener[S, Bolt]) Definition {
	return define(KindBolt, typ, summary, open)
}

// DefineSink defines a sink with settings S. After an error from open, the engine waits and tries again.
func DefineSink[S any](typ, summary string, open Opener[S, Sink]) Definition {
	return define(KindSink, typ, summary, open)
}

func define[S, C any](kind Kind, typ, summary string, open Opener[S, C]) Definition {
	return Definition{
		Kind: kind, Type: typ, Summary: summary,
		NewSettings: func() any { return new(S) },
		open: func(ctx context.Context, settings any, env Env) (any, error) {
			return open(ctx, settings.(*S), env)
		},
	}
}

// Configured is a component's definition together with settings from its NewSettings.
type Configured struct {
	Definition Definition
	Settings   any
}

// Open makes an instance of a component. C is Source, Processor, Bolt or Sink.
func Open[C any](ctx context.Context, c Configured, env Env) (C, error) {
	if c.Definition.open == nil {
		return *new(C), fmt.Errorf("%s has no constructor: make its definition with DefineSink or the like", c.Definition.Type)
	}
	opened, err := c.Definition.open(ctx, c.Settings, env)
	instance, ok := opened.(C)
	if err == nil && !ok {
		err = fmt.Errorf("%s is a %s, which cannot be used here", c.Definition.Type, c.Definition.Kind)
	}
	return instance, err
}
