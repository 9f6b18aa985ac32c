package conformance_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/conformance"
)

type (
	ctx   = context.Context
	batch = event.Batch
)

var errNo = errors.New("no")

// wantBroken checks that a rule whose text has these words is found broken, for this reason.
func wantBroken(t *testing.T, c conformance.Case, rule, reason string) {
	t.Helper()
	if strings.Contains(reason, "within") {
		c.Patience = time.Second
	}
	stop, found := context.WithCancel(t.Context())
	defer found()
	var results []conformance.Result
	err := conformance.Check(stop, c, func(r conformance.Result) {
		results = append(results, r)
		if r.Err != nil && strings.Contains(r.Rule, rule) && strings.Contains(r.Err.Error(), reason) {
			found()
		}
	})
	if stop.Err() == nil {
		t.Errorf("%q is not broken with %q: %v, %v", rule, reason, results, err)
	}
}

type folder struct {
	Dir string `yaml:"dir" path:"file" default:"." help:"The folder."`
}

func (*folder) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

func (*folder) FieldUse() component.FieldUse { return component.FieldUse{Writes: []string{"known"}} }

func (f *folder) write(b *batch) error {
	var text []byte
	for i := range b.Len() {
		text = append(append(text, b.At(i).Body()...), '\n')
	}
	return appendText(f.Dir, string(text))
}

// fake is a component of any kind, made of functions.
type fake struct {
	*folder
	send    func(ctx, *fake, *batch) (component.Wait, error)
	close   func(*fake) error
	process func(*fake, *batch) error
	run     func(ctx, component.Intake) error
	held    *batch
}

func (f *fake) Send(c ctx, b *batch) (component.Wait, error) { return f.send(c, f, b) }
func (f *fake) Process(_ ctx, b *batch) error                { return f.process(f, b) }
func (f *fake) Run(c ctx, in component.Intake) error         { return f.run(c, in) }

func (f *fake) Close(ctx) error {
	if f.close == nil {
		return nil
	}
	return f.close(f)
}

func opener[C any](f fake) component.Opener[folder, C] {
	return func(_ ctx, s *folder, _ component.Env) (C, error) {
		instance := f
		instance.folder = s
		return any(&instance).(C), nil
	}
}

func simply(send func(*fake, *batch) error) fake {
	return fake{send: func(_ ctx, f *fake, b *batch) (component.Wait, error) { return nil, send(f, b) }}
}

func TestSinksThatBreakARuleAreFound(t *testing.T) {
	t.Parallel()
	rejects := func(r ...event.Failure) fake {
		return simply(func(*fake, *batch) error { return component.Rejected(r) })
	}
	keeper := simply(func(f *fake, b *batch) error { f.held = b; return f.write(b) })
	keeper.close = func(f *fake) error { return f.write(f.held) }
	stuck := simply((*fake).write)
	stuck.close = func(*fake) error { <-t.Context().Done(); return nil }
	for name, c := range map[string]struct {
		fake
		rule, reason string
	}{
		"edits":             {simply(func(_ *fake, b *batch) error { b.At(0).SetKey([]byte{}); return nil }), "delivers a batch", "edited"},
		"loses":             {simply(func(*fake, *batch) error { return nil }), "delivers a batch", "not at the destination"},
		"rejects no event":  {rejects(event.Failure{Index: 10, Err: errNo}), "delivers a batch", "index 10, in a batch of 10"},
		"rejects twice":     {rejects(event.Failure{Err: errNo}, event.Failure{Err: errNo}), "delivers a batch", "twice"},
		"gives no reason":   {rejects(event.Failure{}), "delivers a batch", "no reason"},
		"keeps a batch":     {keeper, "keeps nothing", "after its loan"},
		"hangs when closed": {stuck, "delivers a batch", "Close has not returned within"},
		"changes settings":  {simply(func(f *fake, b *batch) error { defer func() { f.Dir += "/." }(); return f.write(b) }), "delivers a batch", "changed its settings"},
		"panics":            {simply(func(f *fake, b *batch) error { _ = b.At(0).Body()[0]; return f.write(b) }), "odd events", "empty body: Send panicked"},
		"fails for size": {simply(func(f *fake, b *batch) error {
			if b.BodyBytes() > 1<<20 {
				return errNo
			}
			return f.write(b)
		}), "odd events", "return Rejected"},
		"confirms early": {fake{send: func(_ ctx, f *fake, b *batch) (component.Wait, error) {
			return func(ctx) error {
				if b.Len() == 21 {
					return nil
				}
				return f.write(b)
			}, nil
		}}, "in order", "not at the destination"},
		"truncates": {simply(func(f *fake, b *batch) error {
			if f.held == nil {
				f.held = b
				_ = os.Remove(filepath.Join(f.Dir, "log"))
			}
			return f.write(b)
		}), "reopened", "not at the destination"},
		"hides a cancellation": {fake{send: func(c ctx, f *fake, b *batch) (component.Wait, error) {
			select {
			case <-c.Done():
				return nil, nil
			default:
				return nil, f.write(b)
			}
		}}, "context is done", "not at the destination"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			def := component.DefineSink("fake", "Breaks.", opener[component.Sink](c.fake))
			wantBroken(t, conformance.Case{Definition: def, ReadBack: readFile}, c.rule, c.reason)
		})
	}
}

type transactional struct{}

func (*transactional) Describe() component.Description {
	return component.Description{ExactlyOnce: true}
}

type forgetful struct{ component.SinkFunc }

func (forgetful) Recover(ctx) (int64, error) { return 0, nil }
func (forgetful) Commit(ctx, int64) error    { return nil }

func TestASinkThatForgetsItsCheckpointIsFound(t *testing.T) {
	t.Parallel()
	def := component.DefineSink("fake", "Breaks.", func(ctx, *transactional, component.Env) (component.Sink, error) {
		return forgetful{func(ctx, *batch) error { return nil }}, nil
	})
	wantBroken(t, conformance.Case{Definition: def}, "transaction", "Recover returns 0")
}

func TestProcessorsThatBreakARuleAreFound(t *testing.T) {
	t.Parallel()
	//nolint:unparam // the signature is that of Process
	for reason, process := range map[string]func(*fake, *batch) error{
		"no reason":            func(_ *fake, b *batch) error { b.At(0).Fail(nil); return nil },
		"emptied the batch":    func(_ *fake, b *batch) error { b.Reset(); return nil },
		"not in its FieldUse":  func(_ *fake, b *batch) error { b.At(0).SetField([]byte("other"), event.Int(1)); return nil },
		"Process panicked: no": func(*fake, *batch) error { panic(errNo) },
		"call Fail": func(_ *fake, b *batch) error {
			if len(b.At(0).Body()) == 0 {
				return errNo
			}
			return nil
		},
		"bytes of an earlier batch": func(f *fake, b *batch) error {
			if f.held != nil {
				b.At(0).SetKey(f.held.At(0).Body())
			}
			f.held = b
			return nil
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			def := component.DefineProcessor("fake", "Breaks.", opener[component.Processor](fake{process: process}))
			wantBroken(t, conformance.Case{Definition: def}, "", reason)
		})
	}
}

// bolt gets no batch in a tick.
type bolt func(*batch, component.Task)

func (f bolt) Process(_ ctx, b *batch, t component.Task) error { f(b, t); return nil }
func (f bolt) Tick(_ ctx, t component.Task) error              { f(nil, t); return nil }

func TestBoltsThatBreakARuleAreFound(t *testing.T) {
	t.Parallel()
	for reason, f := range map[string]bolt{
		"not in the bolt's description": func(_ *batch, t component.Task) { t.Row("other") },
		"after emitting it":             func(b *batch, t component.Task) { t.Emit("", b.At(0)); b.At(0).Fail(errNo) },
		"Tick panicked":                 func(b *batch, _ component.Task) { b.At(0).Drop() },
	} {
		def := component.DefineBolt("fake", "Breaks.", func(ctx, *folder, component.Env) (component.Bolt, error) { return f, nil })
		wantBroken(t, conformance.Case{Definition: def}, "", reason)
	}
}

func TestSourcesThatBreakARuleAreFound(t *testing.T) {
	t.Parallel()
	sends := func(fill func(*batch)) func(ctx, component.Intake) error {
		return func(c ctx, in component.Intake) error {
			b := in.NewBatch()
			b.Begin("log", "stream", time.Now())
			b.Add([]byte("line"), 0, 5)
			fill(b)
			return in.Send(c, b, nil)
		}
	}
	plain := sends(func(*batch) {})
	var runs atomic.Int64
	for name, c := range map[string]struct {
		run          func(ctx, component.Intake) error
		rule, reason string
	}{
		"never stops":      {func(ctx, component.Intake) error { <-t.Context().Done(); return nil }, "stops in time", "within"},
		"fails at its end": {func(c ctx, _ component.Intake) error { <-c.Done(); return errNo }, "stops in time", "Run: no"},
		"ignores once":     {func(c ctx, _ component.Intake) error { <-c.Done(); return nil }, "--once", "within"},
		"ignores refusal":  {func(c ctx, in component.Intake) error { _ = plain(c, in); <-c.Done(); return nil }, "refuses", "within"},
		"has no positions": {plain, "resumes", "no position"},
		"starts over":      {sends(func(b *batch) { b.AddPosition(event.Position{Key: "k", Value: []byte("1")}) }), "resumes", "again"},
		"has a binary key": {sends(func(b *batch) { b.AddPosition(event.Position{Key: "\xff"}) }), "", "not UTF-8"},
		"changes origins":  {sends(func(b *batch) { b.Add(nil, runs.Add(1), 0) }), "same events again", "same origin"},
		"reuses a batch": {func(c ctx, in component.Intake) error {
			b := in.NewBatch()
			b.Add([]byte("line"), 0, 5)
			return errors.Join(in.Send(c, b, nil), in.Send(c, b, nil))
		}, "", "NewBatch"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			def := component.DefineSource("fake", "Breaks.", opener[component.Source](fake{run: c.run}))
			wantBroken(t, conformance.Case{Definition: def}, c.rule, c.reason)
		})
	}
	def := component.DefineSource("fake", "Breaks.", opener[component.Source](fake{run: plain}))
	wantBroken(t, conformance.Case{Definition: def, Feed: feedFile}, "all that it is fed", "has not sent all")
}

type careless struct {
	Batch int               `yaml:"batch" help:"Taken."`
	URL   string            `yaml:"URL" required:"true" default:"x"`
	Tags  map[string]string `yaml:"tags" help:"A map."`
}

func TestCarelessSettingsAreFound(t *testing.T) {
	t.Parallel()
	c := conformance.Case{Definition: component.DefineSink[careless]("fake", "", nil)}
	for _, reason := range []string{"no summary", `every sink has a setting "batch"`, "lower-case", `"URL" has no help`, "never used", "component.Mapping"} {
		wantBroken(t, c, "describes itself", reason)
	}
}

func TestWrongSettingsAreShownWithTheirLine(t *testing.T) {
	t.Parallel()
	c := conformance.Case{Definition: component.DefineSink[folder]("fake", "Fine.", nil), Settings: "\r\ndirr: x\r\n"}
	err := conformance.Check(t.Context(), c, func(conformance.Result) {})
	if want := `settings:2:1: unknown setting "dirr" (did you mean "dir"?)`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
