package conformance

import (
	"errors"
	"fmt"
)

var sourceRules = []rule{
	{"stops in time", sourceStops},
	{"sends all that it is fed", sourceSends},
	{"ends by itself with --once", sourceEnds},
	{"stops in time while nothing is confirmed", sourceStopsUnconfirmed},
	{"returns when the engine refuses a batch", sourceReturnsWhenRefused},
	{"resumes from its positions", sourceResumes},
	{"sends the same events again when its positions were not stored", sourceReplays},
}

const notResuming = skipped("it is not described as one that resumes")

// runFed runs a source until it has sent some input, and stops it. Without Feed, that is any that it finds by itself.
func (t *trial) runFed(in *intake) error {
	if err := in.start(false); err != nil {
		return err
	}
	ids, err := t.feed()
	if err != nil {
		return errors.Join(err, in.stop())
	}
	return errors.Join(in.awaitEvents(ids), in.stop())
}

func (t *trial) feed() (ids []string, _ error) {
	if t.Feed == nil {
		return nil, nil
	}
	var lines []string
	for range 20 {
		line := t.line()
		lines, ids = append(lines, line), append(ids, idPattern.FindString(line))
	}
	if err := t.Feed(t.ctx, t.dir, lines); err != nil {
		return nil, fmt.Errorf("feed it: %w", err)
	}
	return ids, nil
}

// feedUnheard feeds a line that will never be confirmed, so it does not wait for the sender.
func (t *trial) feedUnheard() {
	if t.Feed != nil {
		lines := []string{t.line()}
		go func() { _ = t.Feed(t.ctx, t.dir, lines) }()
	}
}

func sourceStops(t *trial) error {
	in := t.newIntake(nil)
	if err := in.start(false); err != nil {
		return err
	}
	return in.stop()
}

func sourceSends(t *trial) error {
	if err := t.runFed(t.newIntake(nil)); err != nil || t.Feed != nil {
		return err
	}
	return skipped("nothing feeds it")
}

func sourceEnds(t *trial) error { return t.newIntake(nil).runOnce() }

func sourceStopsUnconfirmed(t *trial) error {
	in := t.newIntake(nil)
	in.withholds = true
	if err := in.start(false); err != nil {
		return err
	}
	t.feedUnheard()
	return errors.Join(in.awaitEvents(nil), in.stop())
}

func sourceReturnsWhenRefused(t *trial) error {
	in := t.newIntake(nil)
	in.refuses = true
	if err := in.start(false); err != nil {
		return err
	}
	t.feedUnheard()
	return in.awaitRefusal()
}

// firstRun runs a source that resumes, until it has sent some events.
func (t *trial) firstRun() (*intake, error) {
	if !t.resumes() {
		return nil, notResuming
	}
	in := t.newIntake(nil)
	if err := t.runFed(in); err != nil {
		return nil, err
	}
	if len(in.events) == 0 {
		return nil, skipped("it has sent no events")
	}
	return in, nil
}

func sourceResumes(t *trial) error {
	first, err := t.firstRun()
	if err != nil {
		return err
	}
	if len(first.positions) == 0 {
		return errors.New("it has sent events, but no position")
	}
	second := t.newIntake(first.positions)
	if err := t.runFed(second); err != nil {
		return fmt.Errorf("the second time: %w", err)
	}
	for e := range second.events {
		if first.events[e] {
			return fmt.Errorf("it has sent %s again, although its position was stored", e)
		}
	}
	return nil
}

func sourceReplays(t *trial) error {
	first, err := t.firstRun()
	if err != nil {
		return err
	}
	// The earliest positions stand for a crash before any event was durable.
	second := t.newIntake(first.initial)
	if err := second.start(false); err != nil {
		return err
	}
	err = second.until("the events of its first run, each with the same origin", t.Patience, func() bool {
		for e := range first.events {
			if !second.events[e] {
				return false
			}
		}
		return true
	})
	return errors.Join(err, second.stop())
}
