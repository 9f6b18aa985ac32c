package resend

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/letter"
	"github.com/millrace-io/millrace/internal/runner"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/sources/file"
)

// errUnknown says that a configuration has no component of the name that a letter has.
var errUnknown = errors.New("it is not in the configuration")

// Result counts what became of one component's letters.
type Result struct {
	// Sent went in again, and Failed of those are dead letters anew. Unfit could not be restored.
	Sent, Failed, Unfit int64
}

// Run sends a component's letters in again where they failed, each once. It runs the part of the
// configuration that starts at that component, behind a reader of the letters. So what has been sent
// is remembered like any position, and the daemon itself may go on running.
func Run(ctx context.Context, f *config.File, name string, options daemon.Options) (Result, error) {
	var result Result
	first := config.Processor{Name: "letters.open", OnError: config.Skip, Configured: component.Configured{
		Settings: &result,
		Definition: component.DefineProcessor("open", "", func(context.Context, *Result, component.Env) (component.Processor, error) {
			return &opener{name, &result}, nil
		}),
	}}
	options.Once = true
	var totals agent.Totals
	var err error
	if f.Agent != nil {
		totals, err = runAgent(ctx, f.Agent, name, first, options)
	} else {
		totals, err = runTopology(ctx, f.Topology, name, first, options)
	}
	result.Failed = totals.DeadLettered
	return result, err
}

// opener turns one component's letters into their events, and drops the rest.
type opener struct {
	component string
	result    *Result
}

func (o *opener) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if l, err := letter.Unmarshal(e.Body()); err != nil || l.Component != o.component {
			e.Drop() // the list shows a line that is no letter
		} else if err := l.Restore(e); err != nil {
			e.Fail(err)
			o.result.Unfit++
		} else {
			o.result.Sent++
		}
	}
	return nil
}

func runAgent(ctx context.Context, c *config.Agent, name string, opener config.Processor, options daemon.Options) (agent.Totals, error) {
	source := config.Source{Name: "letters", Processors: []config.Processor{opener}}
	for _, s := range c.Sources {
		if i := slices.IndexFunc(s.Processors, func(p config.Processor) bool { return p.Name == name }); i >= 0 {
			source.Processors, source.Channels, source.Route = append(source.Processors, s.Processors[i:]...), s.Channels, s.Route
		}
	}
	part := &config.Agent{DataDir: filepath.Join(c.DataDir, "resent", name)}
	if i := slices.IndexFunc(c.Sinks, func(s config.Sink) bool { return s.Name == name }); i >= 0 {
		source.Channels = []string{c.Sinks[i].Channel}
	}
	for _, ch := range c.Channels {
		if slices.Contains(source.Reaches(), ch.Name) {
			const room = 4 << 20
			part.Sinks = append(part.Sinks, c.SinksOn(ch.Name)...)
			part.Channels = append(part.Channels, config.Channel{Name: ch.Name, MaxSize: room, Memory: room, Optional: ch.Optional && len(source.Reaches()) > 1, Group: ch.Group})
		}
	}
	if len(part.Sinks) == 0 {
		return agent.Totals{}, errUnknown
	}
	letters := &file.Settings{Paths: []string{settings.LiteralGlob(c.DeadLetterDir()) + "/*.ndjson"}}
	letters.MaxEventSize = maxLetter
	source.Configured = component.Configured{Definition: file.Definition(), Settings: letters}
	part.Sources = []config.Source{source}
	if err := prepareFolder(c, part); err != nil {
		return agent.Totals{}, err
	}
	return agent.Run(ctx, part, options)
}

// maxLetter is more than the letter of the largest event takes.
const maxLetter = 256 << 20

// prepareFolder makes the data folder of a resend, whose own dead letters join the agent's.
func prepareFolder(c, part *config.Agent) error {
	if err := os.MkdirAll(part.DataDir, 0o750); err != nil {
		return err
	}
	target, err := filepath.Rel(part.DataDir, c.DeadLetterDir())
	if err == nil {
		err = os.Symlink(target, part.DeadLetterDir())
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func runTopology(ctx context.Context, c *config.Topology, name string, opener config.Processor, options daemon.Options) (agent.Totals, error) {
	// No name in a file has a colon. A dot would make these streams of a bolt.
	const spout = "letters:read"
	opener.Name = "letters:open"
	part := new(*c)
	part.Group, part.Admin, part.Reporting, part.Sinks = c.Name+"-resend-"+name, nil, nil, nil
	part.Spouts = []config.Spout{{Name: spout, Topics: []string{c.DeadLetterTopic()}}}
	part.Bolts = []config.Bolt{{Processor: opener, Parallelism: 1, From: []config.Input{{Stream: spout}}}}
	upstream := func(stream string) bool {
		return !slices.ContainsFunc(part.Bolts, func(b config.Bolt) bool { return b.Name == config.Feeder(stream) })
	}
	for _, bolt := range c.Bolts {
		if bolt.Name == name {
			bolt.From = []config.Input{{Stream: opener.Name, Grouping: bolt.From[0].Grouping}}
		} else {
			bolt.From = slices.DeleteFunc(slices.Clone(bolt.From), func(in config.Input) bool { return upstream(in.Stream) })
		}
		if len(bolt.From) > 0 {
			part.Bolts = append(part.Bolts, bolt)
		}
	}
	for _, sink := range c.Sinks {
		if sink.From = slices.DeleteFunc(slices.Clone(sink.From), upstream); sink.Name == name {
			sink.From = []string{opener.Name}
		}
		if len(sink.From) > 0 {
			part.Sinks = append(part.Sinks, sink)
		}
	}
	if len(part.Sinks) == 0 {
		return agent.Totals{}, errUnknown
	}
	return runner.Run(ctx, part, options, nil)
}
