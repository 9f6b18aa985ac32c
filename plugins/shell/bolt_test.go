package shell

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

const gathering = "holds tuples back"

func TestARowHasItsAnchorsTimeAndOriginAndNothingElse(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "")
	r.feed("a", "b \"é\"\nend\n")
	e := r.Outputs["out"].At(1)
	if string(e.Body()) != `{"v":"b \"é\"\nend\n"}` || e.Key() != nil || e.Origin().Start != 1 || !e.Time().Equal(start.Add(-time.Hour)) {
		t.Errorf("got %s with key %q, from %v at %s", e.Body(), e.Key(), e.Origin(), e.Time())
	}
}

func TestTheChildIsToldItsPlaceAndConf(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "tick: 1m, conf: {a.b: {c: [1, true]}}, inputs: [host, kafka.key, from, _x, body]")
	r.feed("setup", "tuple")
	wantText(t, strings.Join(r.take(), ""),
		`"a.b":{"c":[1,true]}`, `"topology.name":"test"`, `"topology.tick.tuple.freq.secs":60`,
		`"componentid":"it"`, `"taskid":2`, `"task->component":{"1":"in","2":"it","3":"out"}`,
		`"source->stream->fields":{"in":{"default":["host","kafka_key","from_","f_x","body"]}}`,
		`"stream->target->grouping":{"default":{"out":{"type":"SHUFFLE"}}}`,
		`"comp":"in","stream":"default","task":1,"tuple":["web","k",null,null,"tuple"]`)
}

func TestTheChildSeesOnlyItsOwnEnvironment(t *testing.T) {
	t.Setenv("DATABASE_PASSWORD", "hidden")
	t.Setenv("NODE_PATH", "/modules")
	r := newRig(t, "plain", "env: {MODE: quick}")
	r.feed("env")
	env := r.take()[0]
	if wantText(t, env, `"MODE":"quick"`, `"NODE_PATH":"/modules"`); strings.Contains(env, "hidden") {
		t.Errorf("the child has %s", env)
	}
}

func TestAChildThatMisbehavesIsRestartedAndNothingComesTwice(t *testing.T) {
	t.Parallel()
	for action, message := range map[string]string{
		"exit": "exit status 1), after printing", "hang": "it hangs", "print": "a stray line", "flood": "it floods",
		"spew": "over 128 MiB", "stream": "add it to streams",
	} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "plain", map[string]string{"hang": "timeout: 2s"}[action])
			lines := slices.Insert(kafkatest.Lines(0, 500), 200, action+" once")
			r.feed(lines...)
			r.want(lines...)
			r.wantLetters()
			wantText(t, r.logged(), "is restarted", message)
		})
	}
}

func TestATupleThatKillsTheChildFailsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "retries: 0")
	r.feed("a", "exit", "b", "c", "print", "d")
	r.want("a", "b", "c", "d")
	r.wantLetters("going down", "a stray line")
}

func TestNoTupleIsBlamedForWhatAnIdleChildPrints(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "retries: 0")
	r.feed("linger")
	pid, err := strconv.Atoi(r.take()[0])
	kafkatest.Check(t, err)
	kafkatest.Check(t, os.WriteFile(filepath.Join(r.dir, "idle"), nil, 0o600))
	kafkatest.Eventually(t, "the child's end", func() bool { return syscall.Kill(pid, 0) != nil })
	r.feed("a")
	r.want("a")
	r.wantLetters()
	wantText(t, r.logged(), "is restarted", "a stray line")
}

func TestATupleThatKillsABatchingChildFailsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "batch", "tick: 20ms, retries: 0")
	r.feed("a", "b", "c", "exit", "d")
	r.want(`["a"]`, `["b","c"]`, `["d"]`)
	r.wantLetters("does not survive it")
}

func TestAFailedTupleIsReplayedAndThenGivenUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "")
	r.feed("a", "fail once", "fail", "twice", "b")
	r.want("a", "twice", "b", "fail once")
	r.wantLetters("attempt 3 at the tuple: the program has failed it, after reporting")
	wantText(t, r.logged(), "ValueError: no good", "is not open", "metrics", "before the pid")
	if log := r.logged(); strings.Contains(log, "restarted") || strings.Contains(log, gathering) {
		t.Errorf("the log is %s", log)
	}
}

func TestWhatComesForATupleAfterItsTimeoutIsDiscarded(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "timeout: 8s") // a heartbeat has half of that for its answer
	r.feed("a", "forget once")
	r.want("a", "forget once")
	wantText(t, r.logged(), "neither acked nor failed it within 8s")
}

func TestTuplesThatShareAnEmitAreReplayedTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t, "batch", "tick: 20ms, retries: 1")
	r.feed("a", "fail", "b")
	r.want(`["a","b"]`)
	r.wantLetters("attempt 2")
	if n := strings.Count(r.logged(), gathering); n != 1 {
		t.Errorf("the log says %d times that it gathers", n)
	}
}

func TestAChildThatCannotStartFailsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "plain", "retries: 0")
	broken := filepath.Join(r.dir, "broken")
	kafkatest.Check(t, os.WriteFile(broken, nil, 0o600))
	go func() {
		for strings.Count(r.logged(), "before the pid") < 4 && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		_ = os.Remove(broken) // or else the feed fails
	}()
	r.feed("a")
	r.want("a")
	r.wantLetters()
	wantText(t, r.logged(), `after reporting \"no database\"`)
}

func TestIdleTicksAndTheFinalOneCollectWhatComes(t *testing.T) {
	t.Parallel()
	r := newRig(t, "sum", "tick: 1m")
	r.feed("a", "b")
	kafkatest.Check(t, r.Advance(3*time.Minute))
	r.want("2")
	r.feed("c")
	kafkatest.Check(t, r.Flush())
	r.want("3")
}

func TestWrongSettingsAreRefused(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"outputs: a":                                           "command",
		"command: python3 split.py":                            "write a list",
		"command: x, outputs: [a, a]":                          "twice",
		"command: x, streams: {default: [a]}":                  "written as outputs",
		"command: x, streams: {s: []}":                         "no fields",
		"command: x, env: {A=B: c}":                            "variable's name",
		"command: x, conf: {topology.tick.tuple.freq.secs: 1}": "tick: 1s",
	} {
		_, err := configure(".", settings)
		wantText(t, fmt.Sprint(err), want)
	}
}

func BenchmarkAChildThatEchoes(b *testing.B) {
	r, lines := newRig(b, "plain", ""), kafkatest.Lines(0, 5000)
	for b.Loop() {
		r.feed(lines...)
		clear(r.Outputs)
	}
	b.ReportMetric(float64(b.N*len(lines))/b.Elapsed().Seconds(), "tuples/s")
}
