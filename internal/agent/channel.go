package agent

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
)

// A channel is what sources feed, and a sink or a group drains. It is not changed once it runs: a reload
// makes another, which takes over memory and disk.
type channel struct {
	config.Channel
	sinks []config.Sink
	// memory is the whole of a memory channel, and the part of a disk channel that is on its way to the sink.
	memory *delivery.Channel
	disk   *diskChannel // nil for a memory channel
}

// drainsLike reports whether the two channels' sinks are configured alike.
func (c *channel) drainsLike(other *channel) bool {
	return c.Name == other.Name && c.Optional == other.Optional && reflect.DeepEqual(c.Group, other.Group) &&
		slices.EqualFunc(c.sinks, other.sinks, func(a, b config.Sink) bool {
			return a.Name == b.Name && a.Digest.Same(b.Digest) && a.OnError == b.OnError && a.Batch == b.Batch && a.Priority == b.Priority
		})
}

// configure puts a channel's settings into force.
func (a *agent) configure(c *channel) {
	var drops *monitor.Part
	if c.Optional || c.Group != nil || c.disk != nil {
		part := a.Monitor.Part(monitor.Channel, c.Name)
		part.Dispensable.Store(c.Optional)
		if c.Optional && c.disk == nil {
			drops = part
		}
	}
	c.memory.Configure(int64(c.Memory), drops)
	if c.disk != nil {
		a.Monitor.ExportChannel(monitor.Channel, c.Name, int64(c.MaxSize), c.disk.Used)
	} else {
		a.Monitor.ExportChannel(monitor.Channel, c.Name, int64(c.MaxSize), c.memory.Used)
	}
}

// duty returns what drains a channel.
func (a *agent) duty(c *channel) daemon.Duty {
	duty := daemon.Duty{Channel: c.memory, Optional: c.Optional}
	var outlets []*delivery.Outlet
	for _, sink := range slices.SortedStableFunc(slices.Values(c.sinks), func(a, b config.Sink) int { return cmp.Compare(b.Priority, a.Priority) }) {
		outlet := a.NewOutlet(sink, c.memory)
		outlet.Part.Dispensable.Store(c.Optional || len(c.sinks) > 1)
		if k := a.checkpoints[sink.Name]; k != nil {
			outlet.Checkpoints, outlet.CommitEvery = k, sink.Describe().CommitEvery
		}
		outlets, duty.Sinks = append(outlets, outlet), append(duty.Sinks, outlet.Part)
	}
	if duty.Drain = outlets[0]; len(outlets) > 1 {
		duty.Drain = &delivery.Group{Group: *c.Group, Channel: c.memory, Part: a.Monitor.Part(monitor.Channel, c.Name), Outlets: outlets}
	}
	return duty
}
