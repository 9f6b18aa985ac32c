package cases

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/config"
)

// agentEngine runs the real agent in a folder of its own, with stand-ins for the sources and the sinks.
type agentEngine struct {
	ctx     context.Context
	log     zerolog.Logger
	config  config.Agent
	now     time.Time
	offsets map[string]int64
	letters int // how many have been taken

	// These are of the current run.
	inputs map[string]chan parcel
	ended  chan struct{}
	err    error // set before ended is closed

	mu  sync.Mutex
	got map[string][]string
}

type parcel struct {
	batch     *event.Batch
	confirmed chan struct{}
}

// standInSource sends what it is given, until the channel is closed.
type standInSource struct{ input chan parcel }

// DescribeSource makes the agent give up a batch as soon as it is stopped.
func (*standInSource) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

func (s *standInSource) Run(ctx context.Context, in component.Intake) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case p, more := <-s.input:
			if !more {
				return nil
			}
			if err := in.Send(ctx, p.batch, func() { close(p.confirmed) }); err != nil {
				return nil //nolint:nilerr // the agent has the error already
			}
		}
	}
}

var sourceDefinition = component.DefineSource("case", "", func(_ context.Context, s *standInSource, _ component.Env) (component.Source, error) {
	return s, nil
})

func startAgent(ctx context.Context, c *Case, log zerolog.Logger) (engine, error) {
	dir, err := os.MkdirTemp("", "millrace-test-")
	if err != nil {
		return nil, err
	}
	a := &agentEngine{ctx: ctx, log: log, now: c.start, offsets: map[string]int64{}, got: map[string][]string{}}
	a.config.DataDir = dir
	for _, s := range c.config.Agent.Sources {
		if s.RenamedFrom = ""; !s.Anonymous {
			s.Fields = slices.Concat(s.Fields, object{{Key: "host", Value: "test"}})
		}
		a.config.Sources = append(a.config.Sources, s)
	}
	for _, ch := range c.config.Agent.Channels {
		// A batch that a channel like this confirms has reached the sink.
		const room = 4 << 20
		a.config.Channels = append(a.config.Channels, config.Channel{Name: ch.Name, Type: "memory", MaxSize: room, Memory: room, Group: ch.Group})
	}
	for _, sink := range c.config.Agent.Sinks {
		a.config.Sinks = append(a.config.Sinks, a.standInFor(sink))
	}
	if err := a.start(); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *agentEngine) standInFor(sink config.Sink) config.Sink {
	keep := component.SinkFunc(func(_ context.Context, b *event.Batch) error {
		texts, rejected := render(sink, b)
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.got[sink.Name] = append(a.got[sink.Name], texts...); len(rejected) > 0 {
			return rejected
		}
		return nil
	})
	definition := component.DefineSink("case", "", func(context.Context, *struct{}, component.Env) (component.Sink, error) { return keep, nil })
	standIn := sink
	standIn.Configured, standIn.Batch = component.Configured{Definition: definition, Settings: definition.NewSettings()}, config.Batch{}
	return standIn
}

func (a *agentEngine) start() error {
	a.inputs, a.ended = map[string]chan parcel{}, make(chan struct{})
	for i := range a.config.Sources {
		s, input := &a.config.Sources[i], make(chan parcel)
		s.Configured, a.inputs[s.Name] = component.Configured{Definition: sourceDefinition, Settings: &standInSource{input}}, input
	}
	running := make(chan struct{})
	announce := sync.OnceFunc(func() { close(running) })
	go func() {
		defer close(a.ended)
		_, a.err = agent.Run(a.ctx, &a.config, agent.Options{Log: a.log, Stdout: io.Discard, Progress: func(agent.Totals) { announce() }})
	}()
	return a.await(running)
}

func (a *agentEngine) await(done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-a.ended:
		return cmp.Or(a.err, errors.New("the agent has ended"))
	}
}

func (a *agentEngine) stop() error {
	for _, input := range a.inputs {
		close(input)
	}
	a.inputs = nil
	<-a.ended
	return a.err
}

func (a *agentEngine) feed(to inlet, records []record) error {
	p := parcel{new(event.Batch), make(chan struct{})}
	for i := range records {
		records[i].add(p.batch, to.name, a.offsets[to.name], a.now)
		a.offsets[to.name]++
	}
	select {
	case a.inputs[to.name] <- p:
	case <-a.ended:
	}
	return a.await(p.confirmed)
}

func (a *agentEngine) advance(by time.Duration) error {
	a.now = a.now.Add(by)
	return nil
}

func (a *agentEngine) restart() error {
	if err := a.stop(); err != nil {
		return err
	}
	return a.start()
}

// flush has nothing to do, since a processor holds no event back from one batch to the next.
func (a *agentEngine) flush() error { return nil }

func (a *agentEngine) take() (map[string][]string, error) {
	days, err := os.ReadDir(a.config.DeadLetterDir())
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	var letters []string
	for _, day := range days {
		text, err := os.ReadFile(filepath.Join(a.config.DeadLetterDir(), day.Name()))
		if err != nil {
			return nil, err
		}
		letters = append(letters, lines(string(text))...)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.got
	taken[deadLetters], a.letters, a.got = letters[a.letters:], len(letters), map[string][]string{}
	return taken, nil
}

func (a *agentEngine) close() {
	_ = a.stop() // every batch was confirmed, or its step has failed
	_ = os.RemoveAll(a.config.DataDir)
}
