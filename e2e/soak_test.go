package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var soakFor = flag.Duration("soak", 0, "run TestSoak for this long, on a real broker")

const (
	soakAgent = `
data_dir: 'data/${TOPIC}'
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: '${TOPIC}', delivery: '${TOPIC}'}
`
	soakTopology = `
name: soak
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
idle_after: 1s
spouts:
  logs: {topics: exactly-once}
bolts:
  parse: {type: parse, from: logs, format: logfmt}
  key: {type: set, from: parse, fields: {bucket: int(n) % 100}}
  count: {type: window, from: key, by: bucket, size: 1s, grace: 1s, aggregate: {hits: count, total: sum(n)}}
sinks:
  out: {type: kafka, topic: rows}
`
	soakDelivered = `millrace_events_out_total{component="out",kind="sink"}`
)

// soakGauges are what must stay flat: from the second quarter to the last, a median may rise by a share and a slack.
var soakGauges = []struct {
	series       string
	share, slack float64
}{
	{"process_resident_memory_bytes", 0.1, 4 << 20},
	{"process_open_fds", 0, 2},
	{"go_goroutines", 0, 3},
}

// The long run is: go test ./e2e -run TestSoak -v -timeout 30m -soak 20m
//
// Without -soak it is one outage of the embedded broker, which checks the lines and is too short to show growth.
func TestSoak(t *testing.T) {
	t.Parallel()
	kafka, restart := soakBroker(t)
	for _, topic := range []string{"at-least-once", "exactly-once", "rows"} {
		kafka.createTopic(topic, 3)
	}
	f := kafka.folder()
	f.write("agent.yaml", soakAgent)
	f.write("topology.yaml", soakTopology)
	runner := &soakDaemon{name: "topology", process: f.topology().start()}
	daemons := []*soakDaemon{runner}
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		f.setenv("TOPIC", delivery)
		daemons = append(daemons, &soakDaemon{name: delivery, process: f.agent().start()})
	}
	for _, agent := range daemons[1:] {
		agent.awaitLog("no file matches") // what is rotated away before an agent's first look is not its log
	}
	log := soakStartLog(f, min(max(*soakFor/60, 500*time.Millisecond), 10*time.Second))
	catchUp := func() {
		written, rows := int(log.written.Load()), kafka.count("rows")
		for _, agent := range daemons[1:] {
			agent.await("the backlog's delivery", func() bool { return agent.metric(soakDelivered) >= written })
		}
		runner.await("more rows", func() bool { return kafka.count("rows") > rows })
	}
	catchUp()

	// Every quarter has as many restarts, so that the quarters are alike.
	rounds := 1
	if *soakFor > 0 {
		rounds = 4 * (1 + int(*soakFor/(10*time.Minute)))
	}
	for round := range rounds {
		end := time.Now().Add(*soakFor / time.Duration(rounds))
		rotated := log.rotated.Load()
		restart(round)
		catchUp()
		log.deleteUpTo(rotated)
		for n, ticks := 0, time.Tick(250*time.Millisecond); *soakFor > 0 && (n < 8 || time.Now().Before(end)); n++ {
			<-ticks
			for _, d := range daemons {
				d.sample(4 * round / rounds)
			}
		}
	}

	last := log.stop()
	for _, agent := range daemons[1:] {
		agent.await("the last line's delivery", func() bool { return agent.metric(soakDelivered) >= last })
		agent.terminate()
	}
	runner.terminate()
	f.topology("--once").run(0) // for the windows that are still open
	t.Logf("%d lines, %d rotations, %d outages", last, log.rotated.Load(), rounds)
	wantAtLeastOnce(t, kafka.lines("at-least-once"), 1, last)
	wantExactly(t, kafka.lines("exactly-once"), 1, last)
	soakWantCounted(t, kafka.lines("rows"), last)
	if *soakFor > 0 {
		for _, d := range daemons {
			d.wantFlat()
		}
	}
}

// soakBroker returns a broker of the test's own, and a way to restart it: by a crash and in order, in turn.
func soakBroker(t *testing.T) (kafka *cluster, restart func(round int)) {
	if *soakFor == 0 {
		kafka = embeddedKafka(t)
		return kafka, func(int) {
			kafka.goAway()
			kafka.comeBack()
		}
	}
	if runtime.GOOS != "linux" {
		t.Fatal("-soak needs Linux, for the daemons' metrics of memory and descriptors")
	}
	broker := startBrokers(t, 1)
	return broker.cluster, func(round int) {
		if round%2 == 0 {
			broker.kill(1)
		} else {
			broker.shutDown(1)
		}
		broker.script("start")
	}
}

// soakLog is app.log, which gets 2,000 numbered lines a second and is rotated by renaming.
type soakLog struct {
	f                *folder
	written, rotated atomic.Int64
	deleted          int64
	stop             func() (last int)
}

func soakStartLog(f *folder, rotateEvery time.Duration) *soakLog {
	l := &soakLog{f: f}
	logging, enough := context.WithCancel(f.t.Context())
	var done sync.WaitGroup
	var err error
	done.Go(func() { err = l.write(logging, rotateEvery) })
	l.stop = func() int {
		enough()
		done.Wait()
		must(f.t, err)
		return int(l.written.Load())
	}
	f.t.Cleanup(done.Wait)
	return l
}

func (l *soakLog) write(ctx context.Context, rotateEvery time.Duration) error {
	for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; {
		file, err := os.Create(l.f.path("app.log"))
		if err != nil {
			return err
		}
		for due := time.Now().Add(rotateEvery); ctx.Err() == nil && time.Now().Before(due); <-ticks {
			n := int(l.written.Load())
			if _, err := file.WriteString(numbered(n+1, n+100)); err != nil {
				return err
			}
			l.written.Add(100)
		}
		if err := file.Close(); err != nil || ctx.Err() != nil {
			return err
		}
		if err := os.Rename(file.Name(), fmt.Sprint(file.Name(), ".", l.rotated.Load()+1)); err != nil {
			return err
		}
		l.rotated.Add(1)
	}
	return nil
}

// deleteUpTo deletes the oldest rotated files, as logrotate would.
func (l *soakLog) deleteUpTo(last int64) {
	for ; l.deleted < last; l.deleted++ {
		must(l.f.t, os.Remove(l.f.path(fmt.Sprint("app.log.", l.deleted+1))))
	}
}

type soakDaemon struct {
	*process
	name    string
	samples [4]map[string][]int // by quarter and series
}

func (d *soakDaemon) sample(quarter int) {
	if d.samples[quarter] == nil {
		d.samples[quarter] = map[string][]int{}
	}
	for _, gauge := range soakGauges {
		d.samples[quarter][gauge.series] = append(d.samples[quarter][gauge.series], d.metric(gauge.series))
	}
}

func (d *soakDaemon) wantFlat() {
	for _, gauge := range soakGauges {
		var medians [4]int
		for quarter, samples := range d.samples {
			sorted := slices.Sorted(slices.Values(samples[gauge.series]))
			medians[quarter] = sorted[len(sorted)/2]
		}
		d.t.Logf("%s: %s by quarter: %d", d.name, gauge.series, medians)
		if float64(medians[3]) > float64(medians[1])*(1+gauge.share)+gauge.slack {
			d.t.Errorf("%s: %s has grown from %d to %d", d.name, gauge.series, medians[1], medians[3])
		}
	}
}

// soakWantCounted checks each bucket's count and sum, which a loss and a repeat together would still change.
func soakWantCounted(t *testing.T, rows []string, last int) {
	type tally struct{ Hits, Total float64 }
	var got, want [100]tally
	for n := 1; n <= last; n++ {
		want[n%100].Hits++
		want[n%100].Total += float64(n)
	}
	for _, text := range rows {
		var row struct {
			Bucket int
			tally
		}
		must(t, json.Unmarshal([]byte(text), &row))
		got[row.Bucket].Hits += row.Hits
		got[row.Bucket].Total += row.Total
	}
	for bucket := range want {
		if got[bucket] != want[bucket] {
			t.Fatalf("the rows of bucket %d add up to %+v, want %+v", bucket, got[bucket], want[bucket])
		}
	}
}
