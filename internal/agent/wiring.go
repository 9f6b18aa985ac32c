package agent

import (
	"context"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/settings"
)

// A wiring is the way of a source's batches. A reload replaces it between two of them.
type wiring struct {
	fields     component.Mapping[string, event.Value]
	processors []config.Processor
	stages     []*delivery.Stage
	// channels has the optional ones first, so that they do not wait for the others.
	channels []*channel
	router   *router // nil when each channel gets every event
	// audits has an entry for each channel, nil for one with no audit. It is nil if none has one.
	audits []*audit.Plan
	// sole is set when a batch is durable once it is in this disk channel.
	sole *diskChannel
}

// newWiring takes over the stages of former, which may be nil, that are unchanged.
func (p *plan) newWiring(ctx context.Context, c config.Source, former *wiring) (*wiring, error) {
	w := &wiring{processors: c.Processors}
	// The first to set a field wins, so the configuration can replace host and source.
	fields := c.Fields
	if !c.Anonymous {
		fields = slices.Concat(fields, component.Mapping[string, any]{{Key: "host", Value: p.Host}, {Key: "source", Value: c.Name}})
	}
	for _, f := range fields {
		w.fields = append(w.fields, component.Entry[string, event.Value]{Key: f.Key, Value: settings.ScalarValue(f.Value)})
	}
	for i, processor := range c.Processors {
		if former != nil && i < len(former.stages) && processor.Digest.Same(former.processors[i].Digest) && processor.OnError == former.processors[i].OnError {
			w.stages = append(w.stages, former.stages[i])
			continue
		}
		stage, err := p.NewStage(ctx, processor)
		if err != nil {
			return nil, err
		}
		w.stages = append(w.stages, stage)
	}
	for _, name := range c.Reaches() {
		if ch := p.nextChannels[name]; ch.Optional {
			w.channels = slices.Insert(w.channels, 0, ch)
		} else {
			w.channels = append(w.channels, ch)
		}
	}
	w.audits = p.auditsOf(c, w.channels)
	if c.Route != nil {
		w.router = newRouter(c, w.channels)
	} else if len(w.channels) == 1 && !w.channels[0].Optional {
		w.sole = w.channels[0].disk
	}
	return w, nil
}

// count returns how many events of the latest batch go to a channel.
func (w *wiring) count(b *event.Batch, channel int) int {
	if w.router == nil {
		return b.Len()
	}
	return w.router.count(channel)
}

func (w *wiring) process(ctx context.Context, b *event.Batch) error {
	for _, f := range w.fields {
		b.SetDefault(f.Key, f.Value)
	}
	for _, stage := range w.stages {
		if err := stage.Run(ctx, b); err != nil {
			return err
		}
	}
	return nil
}
