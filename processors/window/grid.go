package window

import "time"

const day = 24 * time.Hour

// A grid cuts time into numbered panes, each as long as the slide. Pane 0 starts at the epoch, and window n
// is the span panes from n on. It counts in milliseconds, so no time that an event can have overflows.
type grid struct {
	slide, span int64
	zone        *time.Location // if it is set, panes are whole days of its calendar
}

// paneOf returns the pane that holds a time, which is also the last window that does.
func (g grid) paneOf(t time.Time) int64 {
	ms := t.UnixMilli()
	n := ms / g.slide
	for g.start(n).After(t) {
		n--
	}
	for g.zone != nil && !g.start(n+1).After(t) {
		n++
	}
	return n
}

// endedBy returns the last window whose end is not after t.
func (g grid) endedBy(t time.Time) int64 { return g.paneOf(t) - g.span }

func (g grid) end(window int64) time.Time { return g.start(window + g.span) }

func (g grid) start(n int64) time.Time {
	t := time.UnixMilli(n * g.slide).UTC()
	if g.zone == nil {
		return t
	}
	return firstShowing(t, g.zone)
}

// firstShowing returns the first instant at which a zone's clocks show a time or a later one. time.Date
// does not promise that where clocks skip or repeat midnight.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	for at := wall.Add(-day).In(zone); ; {
		_, offset := at.Zone()
		_, change := at.ZoneBounds()
		switch t := wall.Add(-time.Duration(offset) * time.Second); {
		case t.Before(at):
			return at.UTC()
		case !change.After(at) || t.Before(change):
			return t
		}
		at = change
	}
}
