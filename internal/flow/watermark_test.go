package flow

import (
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
)

// clocked is a rig whose last bolt goes by event time.
type clocked struct {
	*rig
	clock component.Clock
}

func watchClock(t *testing.T, partitions int32, before string) *clocked {
	c := &clocked{}
	c.rig = simulate(t, partitions, "bolts:\n"+before+"\nsinks: {out: {type: none}}", map[string]*script{
		"pass": {BoltDescription: component.BoltDescription{State: &component.StateDescription{Lag: time.Minute}}, process: passAll},
		"watch": {
			BoltDescription: component.BoltDescription{State: &component.StateDescription{EventTime: true}},
			tick:            func(t component.Task) error { c.clock = t.Clock(); return nil },
		},
	})
	return c
}

const direct = "  watch: {type: watch, from: in, state: true, tick: 1s, partitions: 1}"

func (c *clocked) wantAfter(wait time.Duration, watermark string, quiet bool) {
	c.t.Helper()
	check(c.t, c.Advance(wait))
	if !c.clock.Watermark.Equal(at(watermark)) || c.clock.Quiet.IsZero() == quiet {
		c.t.Errorf("the watermark is %s and quiet is %s, want %q and %v", c.clock.Watermark, c.clock.Quiet, watermark, quiet)
	}
}

func TestTheWatermarkIsTheLowestOfThePartitions(t *testing.T) {
	c := watchClock(t, 2, direct)
	c.feed(0, "a 10:00", "a 10:05")
	c.wantAfter(time.Second, "", false)
	c.feed(1, "a 10:01", "a 10:02", "a 10:01")
	c.wantAfter(time.Second, "10:02", false)
	check(t, c.Restart())
	c.wantAfter(time.Second, "10:02", false)
	if !c.clock.Latest.Equal(at("10:05")) {
		t.Errorf("the latest time is %s", c.clock.Latest)
	}
}

func TestIdlePartitionsDoNotHoldTheWatermarkBack(t *testing.T) {
	c := watchClock(t, 3, direct)
	c.feed(0, "a 10:00", "a 10:05")
	c.wantAfter(3*time.Second, "", false)
	c.feed(0, "a 10:06")
	c.wantAfter(3*time.Second, "10:06", false)
	c.wantAfter(3*time.Second, "10:06", true)
	c.feed(1, "a 10:07", "a 10:08")
	c.wantAfter(2*time.Second, "10:08", false)
}

func TestAPartitionWithABacklogIsNeverIdle(t *testing.T) {
	c := watchClock(t, 2, direct)
	c.SetBacklog(in(1), true)
	c.feed(0, "a 10:00", "a 10:05")
	c.wantAfter(time.Hour, "", false)
	c.feed(1, "a 09:00", "a 09:01")
	c.wantAfter(time.Hour, "09:01", false)
}

func TestIdlenessVouchesForNothingThatComesAfterIt(t *testing.T) {
	c := watchClock(t, 2, direct)
	c.feed(0, "a 09:00", "a 09:01")
	c.wantAfter(time.Minute, "09:01", true)
	c.SetBacklog(in(1), true)
	c.feed(0, "a 10:00", "a 10:05")
	c.wantAfter(time.Minute, "09:01", false)
}

func TestOneAbsurdTimeMovesNothing(t *testing.T) {
	c := watchClock(t, 1, direct)
	c.feed(0, "a 11:00", "a 01:00", "a 01:01", "a 11:30", "a 01:02")
	c.wantAfter(time.Second, "01:02", false)
	c.feed(0, "a 05:00", "a 05:01")
	c.wantAfter(time.Second, "05:01", false)
	c.feed(0, "a 23:00", "a 23:01")
	if check(t, c.Advance(time.Second)); c.clock.Watermark.After(c.Now()) {
		t.Errorf("the watermark %s is ahead of the time of day", c.clock.Watermark)
	}
}

func TestTheWatermarkGoesThroughAnEarlierShuffle(t *testing.T) {
	c := watchClock(t, 2, `  pass: {type: pass, from: in, state: true, partitions: 4}
  watch: {type: watch, from: pass, state: true, tick: 1s, partitions: 1}`)
	c.SetBacklog(in(1), true)
	c.feed(0, "a 10:00", "a 10:05", "a 10:10")
	c.feed(1, "a 09:58", "a 10:03")
	c.wantAfter(3*time.Second, "", false)
	c.feed(0, "a 10:11")
	c.wantAfter(4*time.Second, "10:02", false)
	c.SetBacklog(in(1), false)
	if check(t, c.Advance(time.Minute)); c.clock.Quiet.Before(noon) || c.clock.Quiet.After(c.Now().Add(-time.Minute)) {
		t.Errorf("quiet is %s at %s, want it the first bolt's lag behind", c.clock.Quiet, c.Now())
	}
}
