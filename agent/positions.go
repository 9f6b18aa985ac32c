package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// saveEvery bounds what is sent again after a crash, besides what was in flight.
const saveEvery = 250 * time.Millisecond

// adoptPositions carries out renamed_from, and refuses what looks like a rename without it.
func adoptPositions(store *positions.Store, c *config.Agent, log *zerolog.Logger) error {
	if store.Torn {
		log.Warn().Msg("the last save of the positions was cut short; the one before it counts, so some lines may be sent again")
	}
	stored := store.All()
	for _, s := range c.Sources {
		if stored.Has(s.RenamedFrom) && !stored.Has(s.Name) {
			store.Rename(s.RenamedFrom, s.Name)
			log.Info().Msgf("source %s has taken over the positions of %s", s.Name, s.RenamedFrom)
		}
	}
	for _, old := range slices.Sorted(maps.Keys(stored)) {
		if !positions.IsSource(old) || slices.ContainsFunc(c.Sources, func(s config.Source) bool { return s.Name == old }) {
			continue
		}
		if !stored.Has(old) {
			store.Forget(old)
			continue
		}
		forget := "`millrace positions reset -c FILE --source " + old + "`"
		for _, s := range c.Sources {
			if stored[s.Name] == nil && s.Definition.Type == stored[old].Type {
				return daemon.Misconfigured(fmt.Errorf("source %s has no positions, and %s has those of a source %s that is not configured: "+
					"if it was renamed, add `renamed_from: %s` to it; if %s is gone for good, run %s", s.Name, c.DataDir, old, old, old, forget))
			}
		}
		log.Warn().Msgf("there are positions of a source %s that is not configured; %s drops them", old, forget)
	}
	// A source that has run beside another is not that one under a new name, even if it never finds a file.
	for _, s := range c.Sources {
		store.Add(s.Name, s.Definition.Type)
	}
	return nil
}

// save saves the positions, and frees what the disk channels have delivered. It frees that even if the
// save fails, which may be for want of that very space: at worst, a restart then sends lines again.
func (a *agent) save() error {
	delivered := make([]uint64, len(a.disks))
	for i, ch := range a.disks {
		delivered[i] = ch.disk.delivered.Load()
	}
	err := a.store.Save()
	for i, ch := range a.disks {
		ch.disk.Release(delivered[i])
	}
	return err
}

// keepSaving saves until the returned function is called.
func (a *agent) keepSaving() (stop func()) {
	part := a.Monitor.Part(monitor.Store, "positions")
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(saveEvery); ; {
			select {
			case <-stopping:
				return
			case <-tick:
			}
			if err := a.save(); err != nil {
				part.Trouble("saving", fmt.Errorf("%w; until that works, a restart sends lines again", err))
			} else {
				part.Recovered("saving")
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
