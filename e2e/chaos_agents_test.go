package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// victim is an agent that ships three rotating logs through a relay, while it is killed and cut off.
type victim struct {
	delivery, channel string
	// spared is never killed, so that one process has to outlast every fault of the brokers.
	spared bool

	topic     string
	kills     atomic.Int64
	running   atomic.Pointer[process]
	truce     atomic.Bool // nothing is cut meanwhile, and a kill waits
	written   [3]int
	rotations int
}

func (v *victim) String() string {
	if v.spared {
		return v.delivery + "," + v.channel + ",spared"
	}
	return v.delivery + "," + v.channel
}

// delicate are the requests at which a cut or a kill does the most harm.
var delicate = []kmsg.Key{kmsg.Produce, kmsg.EndTxn, kmsg.TxnOffsetCommit, kmsg.AddPartitionsToTxn, kmsg.InitProducerID}

// cutAtRandom cuts one in so many of the delicate requests.
func cutAtRandom(key kmsg.Key, odds int) fate {
	if !slices.Contains(delicate, key) || rand.N(odds) > 0 {
		return passed
	}
	return []fate{answerLost, answerLost, requestLost, requestLate}[rand.N(4)]
}

// suffer writes, rotates, cuts and kills until calm is closed, and then checks what Kafka holds.
func (v *victim) suffer(t *testing.T, kafka *cluster, calm <-chan struct{}) {
	network, f := newRelay(t, kafka), newFolder(t)
	f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '%s'}
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: 'logs/*.log', channels: buffer}
channels:
  buffer: {type: %s}
sinks:
  out: {type: kafka, channel: buffer, topic: %s, delivery: %s, headers: file, max_batch_size: 16KiB, audit: true}
`, network.brokers, v.channel, v.topic, v.delivery))
	v.write(f)
	// Files that were rotated before an agent's very first run are not its business.
	f.agent("--once").run(0)

	for over := false; !over; {
		over = v.live(f, network, calm)
	}
	network.heal()
	// The slower the machine, the larger the backlog. So the limit is on standing still, which the agent notices itself.
	last := f.agent("--once", "--timeout", patience.String()).start().waitAtMost(5*patience, 0)
	t.Logf("the last run has read %s lines in %s", last.logged("read"), last.logged("took"))

	reader := &cluster{t: t, brokers: kafka.brokers}
	records := reader.kcat("", "-C", "-e", "-t", v.topic, "-X", "isolation.level=read_committed", "-f", `%h %s\n`)
	total := v.written[0] + v.written[1] + v.written[2]
	t.Logf("%d kills, %d cuts, %d rotations: %d lines written, %d read", v.kills.Load(), network.cuts.Load(), v.rotations, total, len(records))
	v.check(t, records)

	report, twice := auditRun(f, 0, "--brokers", kafka.brokers, "--topic", v.topic), false
	for _, s := range report.Streams {
		if twice = twice || len(s.Twice) > 0; !s.HeadKnown || len(s.Unknown)+len(s.Refused) > 0 {
			t.Errorf("the audit has doubts: %+v", s)
		}
	}
	if report.Records != int64(len(records)) || report.Unmarked+report.Unreadable > 0 || twice != (len(records) > total) {
		t.Errorf("%d lines were written and %d read, but the audit says %+v", total, len(records), report)
	}
}

// live runs the agent until a random moment, or until just after it has sent a random request.
func (v *victim) live(f *folder, network *relay, calm <-chan struct{}) (over bool) {
	due := make(chan struct{}, 1)
	strike := func() {
		select {
		case due <- struct{}{}:
		default:
		}
	}
	fatal, left := delicate[rand.N(len(delicate))], new(atomic.Int32)
	left.Store(1 + rand.Int32N(6))
	network.treat(func(key kmsg.Key) fate {
		if key == fatal && left.Add(-1) == 0 {
			time.AfterFunc(rand.N(10*time.Millisecond), strike)
		}
		odds := 25
		if key == kmsg.EndTxn {
			odds = 5
		}
		if v.truce.Load() {
			return passed
		}
		return cutAtRandom(key, odds)
	})
	defer time.AfterFunc(rand.N(4*time.Second), strike).Stop()
	if v.spared {
		return v.runUntil(f, nil, calm)
	}
	return v.runUntil(f, due, calm)
}

func (v *victim) runUntil(f *folder, due, calm <-chan struct{}) (over bool) {
	agent := f.agent().start()
	v.running.Store(agent)
	for tick := time.Tick(40 * time.Millisecond); ; {
		fatal := due
		if v.truce.Load() {
			fatal = nil
		}
		select {
		case <-tick:
			v.write(f)
		case <-agent.ended:
			f.t.Fatalf("the agent has ended by itself: %s", agent.cmd.ProcessState)
		case <-fatal:
			agent.kill()
			v.kills.Add(1)
			return false
		case <-calm:
			agent.kill()
			return true
		}
	}
}

// write adds to each log, and now and then rotates one by renaming it.
func (v *victim) write(f *folder) {
	for i := range v.written {
		name := fmt.Sprintf("logs/%d.log", i)
		if v.written[i] > 0 && rand.N(100) == 0 {
			v.rotations++
			// The number keeps a second rotation within the same instant from overwriting the first.
			rotated := fmt.Sprintf("%s-%s.%03d", name, time.Now().Format("20060102-150405"), v.rotations%1000)
			must(f.t, os.Rename(f.path(name), f.path(rotated)))
		}
		var text []byte
		for range 1 + rand.N(30) {
			v.written[i]++
			text = fmt.Appendf(text, "log=%d n=%d msg=hello\n", i, v.written[i])
		}
		f.append(name, string(text))
	}
}

func (v *victim) check(t *testing.T, records []string) {
	var logs [len(v.written)][]string
	for _, record := range records {
		header, rest, _ := strings.Cut(record, " log=")
		if rest == "" || !strings.Contains(header, "logs/"+rest[:1]+".log") {
			t.Fatalf("%q is not a line of the file that it names", record)
		}
		i := rest[0] - '0'
		logs[i] = append(logs[i], rest[2:])
	}
	for i, lines := range logs {
		if v.delivery == "exactly-once" {
			wantExactly(t, lines, 1, v.written[i])
		} else {
			wantAtLeastOnce(t, lines, 1, v.written[i])
		}
	}
}
