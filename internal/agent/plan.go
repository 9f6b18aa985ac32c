package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

// A plan takes the agent from the configuration that runs, which at the start is empty, to the next.
// First it opens all that can fail. Then it is carried out or discarded.
type plan struct {
	*agent
	next *config.Agent

	nextChannels map[string]*channel
	newDisks     []*channel
	rewired      map[*source]*wiring // the sources that go on running
	newSources   []*source
}

func (p *plan) openChannels() (err error) {
	p.nextChannels = map[string]*channel{}
	for _, c := range p.next.Channels {
		p.nextChannels[c.Name] = &channel{Channel: c, sinks: p.next.SinksOn(c.Name)}
	}
	p.inherit()
	for _, c := range p.next.Channels {
		ch := p.nextChannels[c.Name]
		if ch.memory == nil {
			ch.memory = delivery.NewChannel(int64(c.Memory))
		}
		if c.Type == config.Disk && ch.disk == nil {
			if ch.disk, err = openDisk(p.Daemon, p.store, p.next, c); err != nil {
				return err
			}
			p.newDisks = append(p.newDisks, ch)
		}
	}
	return nil
}

// inherit hands each running channel's events to the next one of its name; or else to a new one with one
// of its sinks; or else to a new one with just its sources, as when a sink is renamed. An optional
// channel takes over no events that a source waits for, or it would hold that back for as long as its sink does.
func (p *plan) inherit() {
	left := slices.Clone(p.config.Channels)
	for _, alike := range []func(was, is *channel) bool{
		func(was, is *channel) bool { return was.Name == is.Name },
		func(was, is *channel) bool {
			return slices.ContainsFunc(p.next.Sinks, func(s config.Sink) bool {
				return s.Channel == is.Name && slices.ContainsFunc(was.sinks, func(former config.Sink) bool { return former.Name == s.Name })
			})
		},
		func(was, is *channel) bool {
			return was.Optional == is.Optional && slices.Equal(feeders(p.config, was.Name), feeders(p.next, is.Name))
		},
	} {
		left = slices.DeleteFunc(left, func(c config.Channel) bool {
			was := p.channels[c.Name]
			i := slices.IndexFunc(p.next.Channels, func(c config.Channel) bool {
				is := p.nextChannels[c.Name]
				return is.memory == nil && (!is.Optional || was.Optional || was.disk != nil) && alike(was, is)
			})
			if i >= 0 {
				is := p.nextChannels[p.next.Channels[i].Name]
				is.memory, is.disk = was.memory, was.disk
			}
			return i >= 0
		})
	}
}

// feeders names the sources of a channel. A route makes it a different set of events, so that is noted.
func feeders(c *config.Agent, channel string) (names []string) {
	for _, s := range c.Sources {
		if slices.Contains(s.Channels, channel) {
			names = append(names, s.Name)
		} else if slices.Contains(s.Reaches(), channel) {
			names = append(names, s.Name+" to "+channel)
		}
	}
	slices.Sort(names)
	return names
}

func (p *plan) openSources(ctx context.Context) error {
	p.rewired = map[*source]*wiring{}
	for _, c := range p.next.Sources {
		if s := p.sources[c.Name]; s != nil && !s.stopped && s.config.Digest.Same(c.Digest) {
			w, err := p.newWiring(ctx, c, s.wiring.Load())
			if err != nil {
				return err
			}
			p.rewired[s] = w
		}
	}
	for _, c := range p.next.Sources {
		if p.rewired[p.sources[c.Name]] != nil {
			continue
		}
		w, err := p.newWiring(ctx, c, nil)
		if err != nil {
			return err
		}
		s := p.newSource(c, w)
		mustWait := false
		for name, other := range p.sources {
			holds := p.rewired[other] == nil && other.holdsClaimOf(s)
			if mustWait = mustWait || holds; holds || name == c.Name || name == c.RenamedFrom {
				s.predecessors = append(s.predecessors, other)
			}
		}
		if !mustWait {
			if err := s.open(ctx); err != nil {
				return fmt.Errorf("source %s: %w", c.Name, err)
			}
		}
		p.newSources = append(p.newSources, s)
	}
	return nil
}

// discard closes what the plan has opened, unless it was carried out.
func (p *plan) discard() {
	for _, s := range p.newSources {
		s.free()
	}
	for _, ch := range p.newDisks {
		_ = ch.disk.Close() // nothing was written to it
	}
}

// carryOut cannot fail, and waits for nothing. ctx ends when the agent stops reading.
func (p *plan) carryOut(ctx context.Context) {
	newSources, newDisks := p.newSources, p.newDisks
	p.newSources, p.newDisks = nil, nil
	p.store.Edit(func() { p.noteSources(p.next) })

	former := map[*delivery.Channel]*channel{}
	for _, ch := range p.channels {
		former[ch.memory] = ch
	}
	var changed []*channel
	for _, ch := range p.nextChannels {
		p.configure(ch)
		if was := former[ch.memory]; was == nil {
			changed = append(changed, ch)
		} else if !was.drainsLike(ch) {
			changed = append(changed, ch)
			p.Relieve(ch.memory)
		}
		delete(former, ch.memory)
	}
	maps.DeleteFunc(p.sources, func(_ string, s *source) bool { return s.stopped && wake.IsClosed(s.settled) })
	for _, s := range p.sources {
		s.rewire(p.rewired[s])
	}
	for _, ch := range former {
		p.abandon(ch)
	}
	for _, ch := range changed {
		p.Start(p.duty(ch))
	}
	for _, ch := range newDisks {
		p.mu.Lock()
		p.disks = append(p.disks, ch.disk)
		p.mu.Unlock()
		ch.disk.start(ctx, p.Daemon, ch.memory, p.doubts[ch.disk.name])
	}
	for _, s := range newSources {
		p.sources[s.config.Name] = s
		p.running++
		s.start(ctx)
	}
	p.config, p.channels = p.next, p.nextChannels
	p.forgetParts()
}

// abandon closes a channel that has no heir, once no source is still at work on a batch for it.
func (a *agent) abandon(ch *channel) {
	a.Abandon(ch.memory, fmt.Errorf("a reload removed the channel %s, or made it optional, before its sink had confirmed the event", ch.Name))
	var waits []func()
	for _, s := range a.sources {
		waits = append(waits, s.rewired())
	}
	go func() {
		for _, wait := range waits {
			wait()
		}
		ch.memory.Close()
	}()
}

// forgetParts takes what is not configured out of the metrics.
func (a *agent) forgetParts() {
	configured := map[monitor.Kind][]string{}
	for _, s := range a.config.Sources {
		configured[monitor.Source] = append(configured[monitor.Source], s.Name)
		for _, p := range s.Processors {
			configured[monitor.Processor] = append(configured[monitor.Processor], p.Name)
		}
	}
	for _, s := range a.config.Sinks {
		configured[monitor.Sink] = append(configured[monitor.Sink], s.Name)
		configured[monitor.Channel] = append(configured[monitor.Channel], s.Channel)
	}
	var stages []*delivery.Stage
	for _, s := range a.sources {
		if !s.stopped {
			stages = append(stages, s.wiring.Load().stages...)
		}
	}
	a.RetainStages(stages)
	a.Monitor.Retain(func(kind monitor.Kind, name string) bool {
		return kind == monitor.Store || kind == monitor.Report || kind == monitor.DeadLetters || slices.Contains(configured[kind], name)
	})
}
