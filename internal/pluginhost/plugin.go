package pluginhost

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

// Plugin is a plugin that has been started to be asked about its components. It opens none of them.
type Plugin struct {
	// Components has one of each kind at most. Their NewSettings gives structs that are made from the plugin's
	// description, for Configure. They cannot be opened themselves.
	Components []component.Definition
	process    *process
}

// Inspect starts a plugin, which must be closed.
func Inspect(ctx context.Context, spec Spec) (*Plugin, error) {
	running, err := start(ctx, spec, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	p := &Plugin{process: running}
	resp, err := ask(ctx, running, func(ctx context.Context) (*wire.DescribeResponse, error) {
		return running.Describe(ctx, new(wire.DescribeRequest))
	})
	for _, c := range resp.GetComponents() {
		if kind := c.Kind.Component(); kind != "" && err == nil {
			var t reflect.Type
			if t, err = structOf(c.Settings, 0); err != nil {
				err = spec.blame(fmt.Errorf("its description of its %s is faulty: %w", kind, err))
			}
			p.Components = append(p.Components, component.Definition{
				Kind: kind, Type: spec.Name(), Summary: c.Summary, NewSettings: func() any { return reflect.New(t).Interface() },
			})
		}
	}
	if err == nil && len(p.Components) == 0 {
		err = spec.blame(errors.New("it has no component"))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func ask[R any](ctx context.Context, p *process, call func(context.Context) (*R, error)) (*R, error) {
	defer time.AfterFunc(p.spec.Timeout, func() { p.peer.Kill(errHung(p.spec.Timeout)) }).Stop()
	resp, err := call(ctx)
	if err != nil {
		return nil, p.spec.blame(p.explain(err))
	}
	return resp, nil
}

// Close ends the process. What Configure has returned stays good.
func (p *Plugin) Close() { p.process.kill(errClosed) }

// Serving returns the component that can be used as one of this kind.
func (p *Plugin) Serving(kind component.Kind) (d component.Definition, has bool) {
	i := slices.IndexFunc(p.Components, func(d component.Definition) bool { return d.Kind == kind })
	if i < 0 {
		i = slices.IndexFunc(p.Components, func(d component.Definition) bool { return d.Kind.Serves(kind) })
	}
	if i < 0 {
		return d, false
	}
	return p.Components[i], true
}

// Configure has the plugin check settings from a component's NewSettings, and returns a component that can be
// opened. What the plugin finds wrong comes as component.SettingErrors, joined.
func (p *Plugin) Configure(ctx context.Context, kind component.Kind, settings any) (component.Configured, error) {
	spec := p.process.spec
	d, has := p.Serving(kind)
	if !has {
		return component.Configured{}, spec.blame(fmt.Errorf("it has no %s", kind))
	}
	s := &Settings{spec: spec, kind: d.Kind, text: string(appendJSON(nil, reflect.ValueOf(settings)))}
	var err error
	s.said, err = ask(ctx, p.process, func(ctx context.Context) (*wire.CheckResponse, error) {
		return p.process.Check(ctx, &wire.CheckRequest{Kind: wire.KindOf(d.Kind), Settings: s.text})
	})
	for _, problem := range s.said.GetProblems() {
		if problem.Setting == "" {
			err = errors.Join(err, errors.New(problem.Message))
		} else {
			err = errors.Join(err, component.Invalid(problem.Setting, "%s", problem.Message))
		}
	}
	if err != nil {
		return component.Configured{}, err
	}
	switch d.Kind {
	case component.KindSource:
		d = component.DefineSource(d.Type, d.Summary, openSource)
	case component.KindProcessor:
		d = component.DefineProcessor(d.Type, d.Summary, openProcessor)
	case component.KindBolt:
		d = component.DefineBolt(d.Type, d.Summary, openBolt)
	default:
		d = component.DefineSink(d.Type, d.Summary, openSink)
	}
	return component.Configured{Definition: d, Settings: s}, nil
}

// Settings stand for a plugin's own, and tell what it has said of them.
type Settings struct {
	spec Spec
	kind component.Kind
	text string
	said *wire.CheckResponse
}

// Digest sums the settings up. It differs once the file has been replaced, so that a reload starts the new one.
func (s *Settings) Digest() string {
	info, err := os.Stat(s.spec.Path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %q %d %d", s.spec, s.text, info.Size(), info.ModTime().UnixNano())))
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse {
	if use := s.said.FieldUse; use != nil {
		return component.FieldUse{Reads: use.Reads, Writes: use.Writes, Removes: use.Removes}
	}
	return component.FieldUse{Reads: []string{component.AnyField}}
}

// Masks implements component.Masker.
func (s *Settings) Masks() bool { return s.said.Masks }

// Describe implements component.Describer.
func (s *Settings) Describe() component.Description {
	d := s.said.Sink
	return component.Description{
		Guarantee: cmp.Or(d.GetGuarantee(), "at least once"), MaxEvents: max(int(d.GetMaxEvents()), 0),
		ExactlyOnce: d.GetCommitEvery() > 0, CommitEvery: time.Duration(d.GetCommitEvery()),
	}
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	d := s.said.Source
	return component.SourceDescription{Resumes: d.GetResumes(), Acknowledges: d.GetAcknowledges(), Claims: d.GetClaims()}
}

// DescribeBolt implements component.BoltDescriber.
func (s *Settings) DescribeBolt() component.BoltDescription {
	said := s.said.Bolt
	d := component.BoltDescription{Pinned: said.GetPinned()}
	if s.kind != component.KindBolt {
		return d
	}
	d.Streams, d.Rows, d.Tick, d.Fields = said.GetStreams(), said.GetRows(), time.Duration(max(said.GetTick(), 0)), map[string][]string{}
	for stream, fields := range said.GetFields() {
		d.Fields[stream] = fields.GetNames()
	}
	return d
}
