package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAStopSetsAsideWhatWaitsForRoomAndCannotBeReadAgain(t *testing.T) {
	for name, channel := range map[string]string{"memory": "max_size: 64KiB", "disk": "type: disk, min_free: 1000000GiB"} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.setAway("main", true)
				r.write("net", 20_000)
				r.start("sources: {net: {type: socket}}\nchannels: {c: {" + channel + "}}\nsinks: {out: {type: store, channel: c}}")
				time.Sleep(time.Second)
				r.stop()
				if received := r.received["net"]; received == 0 || received == 20_000 {
					r.t.Fatalf("the source was not held back, with %d lines", received)
				}
				r.wantLines(r.arrived("main", "out"), "net", r.received["net"], 1)
			})
		})
	}
}

func TestASinkThatWillNotStopCostsNoOtherChannelItsEvents(t *testing.T) {
	simulate(t, func(r *rig) {
		r.setAway("main", true)
		r.setAway("side", true)
		r.write("net", 100)
		r.start("sources: {net: {type: socket}}\nsinks: {out: {type: store}, side: {type: store, to: side, deaf: true}}")
		time.Sleep(time.Second)
		if err := r.end(); err == nil || !strings.Contains(err.Error(), "may be lost") {
			r.t.Errorf("got %v, although the other sink's events are gone", err)
		}
		counts := r.arrived("main", "out")
		r.setAway("side", false)
		time.Sleep(time.Second)
		r.wantLines(counts, "net", 100, 1)
	})
}

func TestAStopThatLosesEventsIsAFailure(t *testing.T) {
	for want, source := range map[string]string{
		"sink out: 100 events were neither delivered nor set aside": "type: socket",
		"source net: 100 events had not got into a channel":         "type: socket, processors: [{type: stuck}]",
	} {
		t.Run(source, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.setAway("main", true)
				r.write("net", 100)
				r.start("sources: {net: {" + source + "}}\nsinks: {out: {type: store}}")
				r.must(os.WriteFile(filepath.Join(r.dir, "millrace-data", "dead-letters"), nil, 0o600)) // where their folder belongs
				time.Sleep(time.Second)
				if err := r.end(); err == nil || !strings.Contains(err.Error(), want) {
					r.t.Errorf("got %v, want %q", err, want)
				}
			})
		})
	}
}

func TestASinkThatWillNotStopIsNoFailureIfAllCanBeReadAgain(t *testing.T) {
	simulate(t, func(r *rig) {
		r.write("net", 100)
		r.start("sources: {net: {type: socket}, app: {type: logs}}\nsinks: {out: {type: store, deaf: true}}")
		time.Sleep(time.Second)
		r.setAway("main", true)
		r.write("a", 100)
		time.Sleep(time.Second)
		err := r.end()
		r.setAway("main", false)
		time.Sleep(time.Second)
		r.must(err)
	})
}
