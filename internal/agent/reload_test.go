package agent_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const (
	// quiet is long enough for all that can happen to have happened.
	quiet  = 45 * time.Second
	onDisk = "type: disk, max_size: 1MiB, min_free: 1MiB"
)

func (r *rig) wantRefusal(text, reason string) {
	r.t.Helper()
	if err := r.reload(text); err == nil || !strings.Contains(err.Error(), reason) {
		r.t.Errorf("got %v, want a refusal with %q", err, reason)
	}
}

func TestARemovedChannelStaysOpenForASourceThatAnEarlierReloadHasStopped(t *testing.T) {
	simulate(t, func(r *rig) {
		const both = `
sources: {net: {type: socket, version: %d, channels: c}}
channels: {c: {max_size: 64KiB}}
sinks: {out: {type: store}, side: {type: store, to: side, channel: c}}`
		r.setAway("side", true)
		r.write("net", 20_000)
		r.start(fmt.Sprintf(both, 1))
		time.Sleep(time.Second)
		r.must(r.reload(fmt.Sprintf(both, 2)))
		r.must(r.reload("sources: {net: {type: socket, version: 2}}\nsinks: {out: {type: store}}"))
		time.Sleep(quiet)
		r.wantLines(r.arrived("main"), "net", 20_000, 1)
	})
}

func TestAChannelThatIsMadeOptionalLetsGoOfItsSource(t *testing.T) {
	simulate(t, func(r *rig) {
		const text = `
sources: {net: {type: socket, channels: c}}
channels: {c: {max_size: 64KiB, optional: %t}}
sinks: {out: {type: store}, side: {type: store, to: side, channel: c}}`
		r.setAway("side", true)
		r.write("net", 20_000)
		r.start(fmt.Sprintf(text, false))
		time.Sleep(time.Second)
		r.must(r.reload(fmt.Sprintf(text, true)))
		time.Sleep(quiet)
		r.wantLines(r.arrived("main"), "net", 20_000, 1)
	})
}

func TestARenameWaitsForACheckpointThatIsInDoubt(t *testing.T) {
	simulate(t, func(r *rig) {
		const sink = "\nsinks: {out: {type: store, exactly_once: true}}"
		r.start("sources: {app: {type: logs}}" + sink)
		r.setAway(replies, true)
		r.write("a", 10)
		time.Sleep(time.Second)
		r.stop()
		r.start("sources: {app: {type: logs}}" + sink)
		r.must(r.reload("sources: {web: {type: logs, renamed_from: app}}" + sink))
		time.Sleep(time.Second)
		r.setAway(replies, false)
		r.write("a", 10)
		time.Sleep(time.Second)
		r.wantLines(r.arrived("main"), "a", 20, 1)
	})
}

func TestARenameOutlivesACrashJustAfterIt(t *testing.T) {
	const (
		rest    = "\nchannels: {c: {" + onDisk + "}}\nsinks: {out: {type: store, channel: c}}"
		renamed = "sources: {web: {type: logs, logs: [a, b], renamed_from: app}}" + rest
	)
	for name, rename := range map[string]func(r *rig){
		"by a reload":  func(r *rig) { r.must(r.reload(renamed)) },
		"by a restart": func(r *rig) { r.stop(); r.start(renamed) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.write("a", 10)
				r.start("sources: {app: {type: logs, logs: [a, b]}}" + rest)
				time.Sleep(time.Second + pace/2)
				rename(r)
				r.write("b", 10)
				time.Sleep(pace)
				r.crash()
				r.start(renamed)
				time.Sleep(time.Second)
				r.wantLines(r.arrived("main"), "a", 10, 1)
			})
		})
	}
}

func TestRenamedFromCannotBeDroppedBeforeThePositionsAreTakenOver(t *testing.T) {
	simulate(t, func(r *rig) {
		const sink = "\nsinks: {out: {type: store}}"
		r.write("a", 10)
		r.start("sources: {app: {type: logs}}" + sink)
		time.Sleep(time.Second)
		r.setAway("main", true)
		r.write("a", 10)
		time.Sleep(time.Second)
		r.must(r.reload("sources: {web: {type: logs, renamed_from: app}}" + sink))
		r.wantRefusal("sources: {web: {type: logs, version: 2}}"+sink, "renamed_from: app")
		r.setAway("main", false)
		time.Sleep(time.Second)
		r.must(r.reload("sources: {web: {type: logs, version: 2}}" + sink))
		time.Sleep(time.Second)
		r.wantLines(r.arrived("main"), "a", 20, 1)
	})
}

func TestTheChannelOfAnExactlyOnceSinkKeepsItsType(t *testing.T) {
	simulate(t, func(r *rig) {
		const text = "sources: {app: {type: logs}}\nchannels: {c: {%s}}\nsinks: {out: {type: store, channel: c, exactly_once: true}}"
		r.start(fmt.Sprintf(text, "type: memory"))
		r.wantRefusal(fmt.Sprintf(text, onDisk), "takes a restart")
	})
}

// A setup is a configuration whose sinks "out" and "spare" get every line, whatever else changes.
type setup struct {
	app, formerly, channel, batch, group, side string
	appVersion, netVersion, sinkVersion        int
	disk, route                                bool
}

func (s *setup) change(random *rand.Rand) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	switch random.IntN(10) {
	case 0:
		s.appVersion++
	case 1:
		s.netVersion++
	case 2:
		s.sinkVersion++
	case 3:
		s.batch = pick("", ", batch: {max_events: 70}", ", batch: {max_events: 900, max_wait: 1s}")
	case 4:
		s.group = pick("", "mode: failover", "mode: round-robin", "mode: hash, field: digit")
	case 5, 6:
		s.side = pick("", "", "optional: false", "optional: true")
	case 7:
		s.route = !s.route
	case 8:
		if !s.disk {
			s.channel, s.disk = pick("c", "d"), random.IntN(4) == 0
		}
	case 9:
		s.app, s.formerly = "web", ", renamed_from: app"
	}
}

func (s *setup) String() string {
	way, channel, sides, others := "channels: "+s.channel, "max_size: 64KiB", "", ""
	if s.disk {
		channel = onDisk
	}
	if s.group != "" {
		channel += ", group: {timeout: 2s, " + s.group + "}"
		others = fmt.Sprintf(", spare: {type: store, to: spare, channel: %s%s}", s.channel, s.batch)
	}
	if s.side != "" {
		if way = "channels: [side, " + s.channel + "]"; s.route {
			way = fmt.Sprintf("route: {by: digit, cases: {'1': [side, %s]}, default: %[1]s}", s.channel)
		}
		sides = ", side: {max_size: 64KiB, " + s.side + "}"
		others += ", side: {type: store, to: side, channel: side}"
	}
	return fmt.Sprintf("sources: {%s: {type: logs, logs: [a, b], version: %d, %s%s}, net: {type: socket, version: %d, %[3]s}}\n",
		s.app, s.appVersion, way, s.formerly, s.netVersion) +
		fmt.Sprintf("channels: {%s: {%s}%s}\n", s.channel, channel, sides) +
		fmt.Sprintf("sinks: {out: {type: store, channel: %s, version: %d%s}%s}", s.channel, s.sinkVersion, s.batch, others)
}

func TestRandomReloadsWhileSinksComeAndGoLoseAndRepeatNothing(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, func(r *rig) {
				random, s := rand.New(rand.NewPCG(seed, 0)), &setup{app: "app", channel: "c"}
				destinations := []string{"main", "spare", "side"}
				r.start(s.String())
				for range 30 {
					r.write([]string{"a", "b", "net", "net"}[random.IntN(4)], random.IntN(1200))
					r.setAway(destinations[random.IntN(3)], random.IntN(2) == 0)
					time.Sleep([]time.Duration{0, 0, pace, time.Second, 6 * time.Second}[random.IntN(5)])
					for range 1 + random.IntN(2) {
						s.change(random)
					}
					r.must(r.reload(s.String()))
				}
				most := 1
				if seed%2 == 1 {
					r.stop() // what the sinks that are away hold back is read again, for all of them
					r.start(s.String())
					most = math.MaxInt
				}
				for _, to := range destinations {
					r.setAway(to, false)
				}
				time.Sleep(quiet)
				r.stop()
				counts := r.arrived("main", "out", "spare")
				for line, times := range r.arrived("spare") {
					counts[line] += times
				}
				r.wantLines(counts, "a", r.written["a"], most)
				r.wantLines(counts, "b", r.written["b"], most)
				if !s.disk {
					most = 1 // only a disk channel can replay these
				}
				r.wantLines(counts, "net", r.written["net"], most)
			})
		})
	}
}

func TestWhatASourceOfARefusedReloadSendsDoesNotEndTheAgent(t *testing.T) {
	simulate(t, func(r *rig) {
		const sinks = "\nsinks: {out: {type: store}}"
		r.start("sources: {app: {type: logs}}" + sinks)
		if r.reload("sources: {app: {type: logs}, first: {type: datagrams}, second: {type: datagrams, taken: true}}"+sinks) == nil {
			r.t.Fatal("the reload was not refused")
		}
		r.write("a", 10)
		time.Sleep(time.Second)
		r.wantLines(r.arrived("main"), "a", 10, 1)
	})
}
