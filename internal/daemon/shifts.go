package daemon

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	// handOverTime is how long a sink that a reload replaces gets for what it has in flight.
	handOverTime = 5 * time.Second
	// optionalPatience is how long an optional channel may deliver nothing at a daemon's end.
	optionalPatience = 2 * time.Second
)

// A Duty is a channel, and what is to drain it.
type Duty struct {
	Channel *delivery.Channel
	Drain   delivery.Drain
	// Sinks are those of the Drain. What is left at the end is put down to the first.
	Sinks []*monitor.Part
	// Optional says that the daemon's end does not wait for a sink that is away.
	Optional bool
}

// A shift is one Drain at work on its channel. The daemon's mu guards relieved.
type shift struct {
	Duty
	stopTaking, cancel func()
	relieved           bool
	done               chan struct{}
}

// Start starts a Drain, in the background. It begins once its predecessors have ended, so no
// channel has two, and no sink is open twice. It is called from the functions that Run was given.
func (d *Daemon) Start(duty Duty) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shifts = slices.DeleteFunc(d.shifts, func(s *shift) bool { return wake.IsClosed(s.done) && (s.relieved || s.Channel.Exhausted()) })
	before := slices.DeleteFunc(slices.Clone(d.shifts), func(s *shift) bool {
		shares := s.Channel == duty.Channel || slices.ContainsFunc(s.Sinks, func(sink *monitor.Part) bool { return slices.Contains(duty.Sinks, sink) })
		return !s.relieved || !shares
	})
	ctx, cancel := context.WithCancel(d.delivering)
	taking, stopTaking := context.WithCancel(ctx)
	s := &shift{Duty: duty, stopTaking: stopTaking, cancel: cancel, done: make(chan struct{})}
	d.shifts = append(d.shifts, s)
	go func() {
		defer close(s.done)
		defer cancel()
		for _, earlier := range before {
			<-earlier.done
		}
		if taking.Err() == nil {
			d.Fail(duty.Drain.Run(ctx, taking))
		}
	}()
}

// Relieve tells a channel's Drain to finish what it has in flight. Another must be started for the channel.
func (d *Daemon) Relieve(c *delivery.Channel) { d.relieve(c, 0) }

// Abandon is Relieve for a channel that is no longer configured. Its Drain gets some time to empty it,
// and the rest is set aside.
func (d *Daemon) Abandon(c *delivery.Channel, reason error) {
	duty := d.relieve(c, handOverTime)
	onError := config.DeadLetter
	if duty.Optional {
		onError = config.Skip
	}
	duty.Drain = delivery.Refusing(c, d.policy(onError, duty.Sinks[0]), reason)
	d.Start(duty)
}

func (d *Daemon) relieve(c *delivery.Channel, takingFor time.Duration) Duty {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.shifts[slices.IndexFunc(d.shifts, func(s *shift) bool { return s.Channel == c && !s.relieved })]
	s.relieved = true
	time.AfterFunc(takingFor, s.stopTaking)
	time.AfterFunc(takingFor+handOverTime, s.cancel)
	return s.Duty
}

func (d *Daemon) allShifts() []*shift {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.shifts)
}

// Flush sends on the events that are waiting for a sink's batch to fill.
func (d *Daemon) Flush() {
	for _, s := range d.allShifts() {
		s.Channel.Flush()
	}
}

// finishShifts closes the channels, and waits until they are delivered or given up. Each is seen to on
// its own, so that a sink that will not return costs no other its dead letters.
func (d *Daemon) finishShifts(lettering context.Context) {
	var required, optional sync.WaitGroup
	shifts := d.allShifts()
	for _, s := range shifts {
		if s.Channel.Close(); s.Optional {
			continue
		}
		required.Go(func() {
			<-s.done
			if policy := d.policy(config.DeadLetter, s.Sinks[0]); !s.relieved {
				d.Fail(policy.Salvage(lettering, s.Channel))
			}
		})
	}
	required.Wait()
	for _, s := range shifts {
		if !s.Optional {
			continue
		}
		optional.Go(func() {
			if !d.Patiently(s.done) {
				s.cancel()
			}
			if <-s.done; !s.relieved {
				s.Channel.Discard()
			}
		})
	}
	optional.Wait()
}

// Patiently waits for something optional, and reports false once nothing has moved for a while.
func (d *Daemon) Patiently(done <-chan struct{}) bool {
	for steps := int64(-1); steps != d.Monitor.Steps(); {
		steps = d.Monitor.Steps()
		select {
		case <-done:
			return true
		case <-time.After(optionalPatience):
		}
	}
	return false
}
