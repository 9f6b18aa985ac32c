package config

import (
	"cmp"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

const (
	defaultMemory = 4 << 20
	// transactionMemory is more because a transaction's events are held until it has committed.
	transactionMemory = 32 << 20
)

// Describe returns what the sink says of itself.
func (s *Sink) Describe() component.Description {
	if describer, ok := s.Settings.(component.Describer); ok {
		return describer.Describe()
	}
	return component.Description{Guarantee: "at least once"}
}

func channelOf(name string, c *layout.Channel) Channel {
	channel := Channel{Name: name, Type: c.Type, MaxSize: c.MaxSize}
	if c.Type == Disk {
		channel.MaxSize, channel.MinFree = cmp.Or(c.MaxSize, layout.DefaultDiskSize), layout.DefaultMinFree
		channel.WhenFull = cmp.Or(c.WhenFull, "block")
		if c.MinFree != nil {
			channel.MinFree = *c.MinFree
		}
	}
	return channel
}

// finishChannels sizes each channel's memory for its sink, and refuses what would undo exactly-once.
func (a *agentLoader) finishChannels() {
	for i := range a.Channels {
		c := &a.Channels[i]
		c.Memory = defaultMemory
		if sink := a.sinkOn(c.Name); sink != nil && sink.Describe().ExactlyOnce {
			c.Memory = transactionMemory
			a.checkExactlyOnce(sink)
		}
		if c.Type != Disk {
			c.MaxSize = cmp.Or(c.MaxSize, c.Memory)
			c.Memory = c.MaxSize
		}
	}
}

func (a *agentLoader) checkExactlyOnce(sink *Sink) {
	s := a.owners[sink.Name]
	if sink.Batch != (Batch{}) {
		a.Report(s, s.Place, "batch cannot go with exactly-once, as a transaction ends only where a position does: use linger and max_batch_size")
	}
	for _, source := range a.Sources {
		if len(source.Channels) > 1 && slices.Contains(source.Channels, sink.Channel) {
			s := a.owners[source.Name]
			a.Report(s, s.Place, "feeds the exactly-once sink %q, so it can feed nothing else: read the same files with a second source", sink.Name)
		}
	}
}

// refuseExactlyOnce is for a topology's sinks.
func (l *loader) refuseExactlyOnce(sink *Sink, n *settings.Node, s settings.Scope) {
	if sink.Describe().ExactlyOnce {
		l.Report(s, n.Locate("delivery", s.Place), "delivery: only an agent's sink can be exactly-once")
	}
}
