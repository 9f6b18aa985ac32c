package agent

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
)

// reload changes to another configuration, or returns why not and leaves all as it is.
func (a *agent) reload(ctx context.Context, next *config.Agent) (err error) {
	switch {
	case ctx.Err() != nil:
		return errors.New("the agent is stopping")
	case next == nil:
		return errors.New("the configuration is now a topology's")
	}
	if err := needsRestart(a.config, next); err != nil {
		return err
	}
	if a.store.Edit(func() { err = refuseRenames(a.store.All(), next) }); err != nil {
		return err
	}
	p := &plan{agent: a, next: next}
	if err = p.openChannels(); err == nil {
		err = p.openSources(ctx)
	}
	if err != nil {
		p.discard()
		a.forgetParts()
		return err
	}
	p.carryOut(ctx)
	a.Describe(&config.File{Agent: next})
	return nil
}

// needsRestart returns the changes that cannot be made while events are on their way.
func needsRestart(was, is *config.Agent) error {
	errs := []error{daemon.SameAdmin(was.Admin, is.Admin)}
	if was.DataDir != is.DataDir {
		errs = append(errs, daemon.TakesRestart("data_dir has changed"))
	}
	for _, c := range was.Channels {
		kept := func(next config.Channel) bool {
			return next.Name == c.Name && next.Type == c.Type && next.MaxSize == c.MaxSize && next.MinFree == c.MinFree && next.WhenFull == c.WhenFull
		}
		if c.Type == config.Disk && !slices.ContainsFunc(is.Channels, kept) {
			errs = append(errs, daemon.TakesRestart("the disk channel %s is removed, or its max_size, min_free or when_full has changed", c.Name))
		}
	}
	before, after := exactlyOnceSinks(was), exactlyOnceSinks(is)
	if !maps.Equal(before, after) {
		return errors.Join(append(errs, daemon.TakesRestart("an exactly-once sink is added, removed, renamed or put on another channel"))...)
	}
	// While both memory and frames held a source's events, a crash would repeat some.
	for _, c := range was.Channels {
		if after[c.Name] != "" && !slices.ContainsFunc(is.Channels, func(next config.Channel) bool { return next.Name == c.Name && next.Type == c.Type }) {
			errs = append(errs, daemon.TakesRestart("the channel of the exactly-once sink %s has another type", after[c.Name]))
		}
	}
	for _, s := range is.Sources {
		for _, former := range was.Sources {
			if former.Name != s.Name && former.Name != s.RenamedFrom {
				continue
			}
			for channel, sink := range after {
				if slices.Contains(former.Channels, channel) != slices.Contains(s.Channels, channel) {
					errs = append(errs, daemon.TakesRestart("source %s is moved to or from the exactly-once sink %s", s.Name, sink))
				}
			}
		}
	}
	return errors.Join(errs...)
}

// exactlyOnceSinks returns their names by channel.
func exactlyOnceSinks(c *config.Agent) map[string]string {
	sinks := map[string]string{}
	for _, s := range c.Sinks {
		if s.Describe().ExactlyOnce {
			sinks[s.Channel] = s.Name
		}
	}
	return sinks
}
