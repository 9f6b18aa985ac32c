package agent

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// saveEvery bounds what is sent again after a crash, besides what was in flight.
const saveEvery = 250 * time.Millisecond

// unconfigured names the sources that have notes in the store and are not in c, under any name.
func unconfigured(stored positions.Set, c *config.Agent) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(name string) bool {
		return !positions.IsSource(name) || slices.ContainsFunc(c.Sources, func(s config.Source) bool {
			return s.Name == name || s.RenamedFrom == name && !stored.Has(s.Name)
		})
	})
}

func resetCommand(source string) string {
	return "`millrace positions reset -c FILE --source " + source + "`"
}

// refuseRenames refuses what looks like a rename without renamed_from: one source goes as another of its type comes.
func refuseRenames(stored positions.Set, c *config.Agent) error {
	for _, old := range unconfigured(stored, c) {
		for _, s := range c.Sources {
			if stored.Has(old) && stored[s.Name] == nil && !stored.Has(s.RenamedFrom) && s.Definition.Type == stored[old].Type {
				return daemon.Misconfigured(fmt.Errorf("source %s has no positions, and %s has those of a source %s that is not configured: "+
					"if it was renamed, add `renamed_from: %s` to it; if %s is gone for good, run %s, or remove it before you add the other",
					s.Name, c.DataDir, old, old, old, resetCommand(old)))
			}
		}
	}
	return nil
}

// inherits reports whether a source has yet to take over the positions of its former name.
func inherits(stored positions.Set, s config.Source) bool {
	return stored.Has(s.RenamedFrom) && !stored.Has(s.Name)
}

// takeOverPositions carries out renamed_from.
func (a *agent) takeOverPositions(s config.Source) {
	if inherits(a.store.All(), s) {
		a.store.Rename(s.RenamedFrom, s.Name)
		a.store.SetType(s.Name, s.Definition.Type)
		a.log.Info().Msgf("source %s has taken over the positions of %s", s.Name, s.RenamedFrom)
	}
}

// noteSources notes which sources run. One that has run beside another, or has come after the other was
// gone, is not that one under a new name.
func (a *agent) noteSources(c *config.Agent) {
	for _, old := range unconfigured(a.store.All(), c) {
		if !a.store.All().Has(old) {
			a.store.Forget(old)
			continue
		}
		a.store.SetType(old, "")
		a.log.Warn().Msgf("there are positions of a source %s that is not configured; %s drops them", old, resetCommand(old))
	}
	for _, s := range c.Sources {
		if !inherits(a.store.All(), s) { // until it has, refuseRenames must insist on its renamed_from
			a.store.SetType(s.Name, s.Definition.Type)
		}
	}
}

// save saves the positions, and frees what the disk channels have delivered. It frees that even if the
// save fails, which may be for want of that very space: at worst, a restart then sends lines again.
func (a *agent) save() error {
	disks := a.allDisks()
	delivered := make([]uint64, len(disks))
	for i, ch := range disks {
		delivered[i] = ch.delivered.Load()
	}
	err := a.store.Save()
	for i, ch := range disks {
		ch.Release(delivered[i])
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
