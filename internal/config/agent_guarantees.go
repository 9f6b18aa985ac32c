package config

import (
	"cmp"
	"slices"

	"github.com/millrace-io/millrace/component"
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

// Describe returns what the source says of itself.
func (s *Source) Describe() component.SourceDescription {
	if describer, ok := s.Settings.(component.SourceDescriber); ok {
		return describer.DescribeSource()
	}
	return component.SourceDescription{}
}

// Volatile reports whether the source's events are gone if the agent dies before they are durable.
func (s *Source) Volatile() bool {
	d := s.Describe()
	return !d.Resumes && !d.Acknowledges
}

func channelOf(name string, c *layout.Channel) Channel {
	channel := Channel{Name: name, Type: c.Type, MaxSize: c.MaxSize, Optional: c.Optional, Group: (*Group)(c.Group)}
	if c.Type == Disk {
		channel.MaxSize, channel.MinFree = cmp.Or(c.MaxSize, layout.DefaultDiskSize), layout.DefaultMinFree
		if channel.WhenFull = cmp.Or(c.WhenFull, "block"); c.Optional {
			channel.WhenFull = cmp.Or(c.WhenFull, "drop-newest")
		}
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
		for _, sink := range a.SinksOn(c.Name) {
			if sink.Describe().ExactlyOnce {
				c.Memory = transactionMemory
				a.checkExactlyOnce(&sink, c)
			}
		}
		if c.Type != Disk {
			c.MaxSize = cmp.Or(c.MaxSize, c.Memory)
			c.Memory = c.MaxSize
		}
	}
}

func (a *agentLoader) checkExactlyOnce(sink *Sink, c *Channel) {
	s := a.owners[sink.Name]
	if c.Group != nil {
		a.Report(s, s.Place, "exactly-once cannot go with a group, as no transaction spans its sinks")
	}
	if c.Optional {
		a.Report(s, s.Place, "exactly-once cannot go with an optional channel, which may drop events")
	}
	if sink.Batch != (Batch{}) {
		a.Report(s, s.Place, "batch cannot go with exactly-once, as a transaction ends only where a position does: use linger and max_batch_size")
	}
	for _, source := range a.Sources {
		switch s, reached := a.owners[source.Name], source.Reaches(); {
		case !slices.Contains(reached, sink.Channel):
		case len(reached) > 1:
			a.Report(s, s.Place, "feeds the exactly-once sink %q, so it can feed nothing else: read the same files with a second source", sink.Name)
		case source.Route != nil:
			a.Report(s, s.Place, "feeds the exactly-once sink %q, so it can have no route: use a filter", sink.Name)
		}
	}
}

// MemoryChannelOf names the first channel of a source that holds its events only in memory, and is not optional.
func (a *Agent) MemoryChannelOf(s Source) (name string, found bool) {
	reached := s.Reaches()
	for _, c := range a.Channels {
		if c.Type != Disk && !c.Optional && slices.Contains(reached, c.Name) {
			return c.Name, true
		}
	}
	return "", false
}

// warnOfLoss warns of each source whose events would be gone after a crash.
func (a *agentLoader) warnOfLoss() {
	for _, source := range a.Sources {
		if channel, found := a.MemoryChannelOf(source); found && source.Volatile() {
			a.warn(a.owners[source.Name], "cannot read its events again, so a crash loses those in the memory channel %s: use a disk channel", channel)
		}
	}
}
