package plugins_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flow"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

type text struct {
	mu  sync.Mutex
	all strings.Builder
}

func (t *text) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all.Write(p)
}

func (t *text) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.all.String()
}

// rig is a folder whose plugin "subject" is the test's own program.
type rig struct {
	t        *testing.T
	dir      string
	log, out text
}

func newRig(t *testing.T, lines ...string) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	self, err := os.Executable()
	kt.Check(t, err)
	kt.Check(t, os.Mkdir(filepath.Join(r.dir, "plugins"), 0o700))
	kt.Check(t, os.Symlink(self, filepath.Join(r.dir, "plugins", "subject")))
	r.write("in.log", strings.Join(lines, "\n")+"\n")
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%.5000s", &r.log)
		}
	})
	return r
}

func (r *rig) write(name, text string) {
	kt.Check(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o700))
}

func (r *rig) load(text string) (*config.File, error) {
	return config.Parse(filepath.Join(r.dir, "c.yaml"), []byte(text), cli.Components())
}

func (r *rig) run(ctx context.Context, options agent.Options, text string) (agent.Totals, error) {
	file, err := r.load(text)
	if err != nil {
		return agent.Totals{}, err
	}
	options.Log, options.Stdout, options.Timeout = zerolog.New(&r.log), &r.out, time.Minute
	return agent.Run(ctx, file.Agent, options)
}

func (r *rig) once(text string) agent.Totals {
	r.t.Helper()
	totals, err := r.run(r.t.Context(), agent.Options{Once: true}, text)
	kt.Check(r.t, err)
	if pids := r.alive(); len(pids) > 0 {
		r.t.Errorf("the plugins %v have outlived the agent", pids)
	}
	return totals
}

var started = regexp.MustCompile(`"pid":(\d+)`)

func (r *rig) alive() (pids []int) {
	for _, match := range started.FindAllStringSubmatch(r.log.String(), -1) {
		if pid, _ := strconv.Atoi(match[1]); syscall.Kill(pid, 0) == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *rig) wantLog(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.log.String(), part) {
			r.t.Errorf("the log lacks %q", part)
		}
	}
}

func (r *rig) lines() []string { return strings.Fields(r.out.String()) }

func toSink(settings string) string {
	return "sources: {in: {type: file, paths: in.log}}\nsinks:\n  out: {" + settings + "}"
}

func throughProcessor(settings, sink string) string {
	return "sources: {in: {type: file, paths: in.log, processors: [{type: subject, " + settings + "}]}}\nsinks: {out: {type: stdout, " + sink + "}}"
}

func TestASinkGetsTheLinesAndMayRejectSome(t *testing.T) {
	r := newRig(t, "1", "bad", "2", "3")
	totals := r.once(toSink("type: ./plugins/subject, batch: {max_events: 2}"))
	if kt.SameLines(t, r.lines(), []string{"1", "2", "3"}); totals.Delivered != 3 || totals.DeadLettered != 1 {
		t.Errorf("the totals are %+v", totals)
	}
	r.wantLog("it is bad")
}

func TestAPluginGetsItsSettingsAsABuiltInWould(t *testing.T) {
	r := newRig(t, "1")
	r.once(toSink(`type: subject, mode: settings, prefix: "$${a} \"é\" <\t>", count: 3, file: x, secret: 010, topic: 'a-%{b}', labels: {z: [1, b], a: c}, inner: {}`))
	if want := "${a} \"é\" <\t>|3|1h30m0s|1024|" + r.dir + "/x|010|a-%{b}|[{z [1 b]} {a [c]}]|&{true}\n"; r.out.String() != want {
		t.Errorf("got %q, want %q", &r.out, want)
	}
}

func TestAPluginSeesOnlyItsOwnEnvironmentAndItsLogsJoinOurs(t *testing.T) {
	r := newRig(t, "1")
	r.once(toSink("type: subject, mode: environment, plugin: {env: {GIVEN: a b}}"))
	if got := r.out.String(); got != `"a b" ""`+"\n" {
		t.Errorf("it sees %s", got)
	}
	r.wantLog(`{"level":"warn","sink":"out","answer":42,"message":"a line of the log"}`, "some are gone")
}

func TestMistakesInAPluginsSettingsHaveTheirLines(t *testing.T) {
	r := newRig(t)
	r.write("old", "#!/bin/sh\necho '1|2|unix|/nowhere|grpc'\nread line\n")
	r.write("script", "#!/bin/sh\necho hello\necho 'no module named grpc' >&2\nexit 3\n")
	r.write("silent", "#!/bin/sh\nread line\n")
	r.write("windows", "#!/bin/sh\r\n")
	self, err := os.ReadFile(filepath.Join(r.dir, "plugins", "subject"))
	kt.Check(t, err)
	sum := fmt.Sprintf("%x", sha256.Sum256(self))
	for settings, want := range map[string]string{
		"type: subject, prefx: a":                     `3:24: sink "out": unknown setting "prefx" (did you mean "prefix"?)`,
		"type: subject,\n count: 10":                  `4:9: sink "out": count: must be at most 9, not 10`,
		"type: subject,\n count: 7":                   `4:9: sink "out": count: seven is unlucky`,
		"type: subject, topic: '%{'":                  `3:31: sink "out": topic: template "%{": %{ is not closed`,
		"type: subjct":                                `did you mean "subject"`,
		"type: ./absent":                              "absent: there is no such file",
		"type: ./in.log, plugin: {interpreter: nope}": `"nope": executable file not found`,
		"type: ./old":                                 "it speaks version 2 of the plugin protocol, and this Millrace speaks version 1",
		"type: ./script":                              "it has ended (exit status 3), after printing",
		"type: ./silent, plugin: {timeout: 200ms}":    "it has not started within 200ms",
		"type: ./windows":                             "does that line end in CRLF",
		"type: subject, plugin: {sha256: abc}":        "64 hexadecimal digits",
		"type: subject, plugin: {sha256: '" + strings.Repeat("0", 64) + "'}": "its SHA-256 is " + sum,
	} {
		if _, err := r.load(toSink(settings)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one problem with %q", settings, err, want)
		}
	}
	file, err := r.load(toSink("type: subject, plugin: {sha256: '" + strings.ToUpper(sum) + "'}"))
	if kt.Check(t, err); file.Agent.Sinks[0].Describe().Guarantee != "as it pleases" {
		t.Error("the sink's description has not crossed")
	}
}

// troubles has what the log must say of each. The timeout is short only where the test waits for it.
var troubles = map[string]struct{ timeout, message string }{
	"!crash":  {"1m", `it has ended (exit status 2), after printing \"panic: the plugin's own fault`},
	"!hang":   {"6s", "it has not answered for 6s"}, // it has to start within that, too
	"!flood":  {"1m", "it floods its output"},
	"!outage": {"1m", "the database is away"},
}

func TestAPluginThatFailsIsStartedAgainAndLosesNothing(t *testing.T) {
	for what, trouble := range troubles {
		options := "plugin: {timeout: " + trouble.timeout + "}"
		t.Run("sink"+what, func(t *testing.T) {
			r := newRig(t, "1", "2", what, "3", "4")
			r.once(toSink("type: subject, batch: {max_events: 1}, " + options))
			if got := slices.Compact(slices.Sorted(slices.Values(r.lines()))); !slices.Equal(got, []string{what, "1", "2", "3", "4"}) {
				t.Errorf("the sink has got %q", r.lines())
			}
			r.wantLog(trouble.message)
		})
		t.Run("processor"+what, func(t *testing.T) {
			r := newRig(t, "a", what, "b")
			r.once(throughProcessor(options, "encoding: raw"))
			kt.SameLines(t, r.lines(), []string{"A", strings.ToUpper(what), "B"})
			r.wantLog(trouble.message)
		})
		t.Run("source"+what, func(t *testing.T) {
			r := newRig(t)
			_, err := r.run(t.Context(), agent.Options{Once: true}, "sources: {in: {type: subject, until: 40, trouble: '"+what+"', "+options+"}}\nsinks: {out: {type: stdout}}")
			if what == "!outage" { // as with a built-in source, an error of its own ends the daemon
				if err == nil || !strings.Contains(err.Error(), trouble.message) {
					t.Errorf("the agent has ended with %v", err)
				}
				return
			}
			kt.Check(t, err)
			kt.SameLines(t, r.lines(), numbers(40))
			r.wantLog(trouble.message, "all is durable")
		})
	}
}

func numbers(last int) (all []string) {
	for n := range last {
		all = append(all, strconv.Itoa(n+1))
	}
	return all
}

func TestASourceResumesFromItsPositions(t *testing.T) {
	r := newRig(t)
	const text = "sources: {in: {type: subject, until: %d}}\nsinks: {out: {type: stdout, batch: {max_wait: 1m, max_events: 1000}}}"
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer stop()
		for ctx.Err() == nil && len(r.lines()) < 20 {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	_, err := r.run(ctx, agent.Options{}, fmt.Sprintf(text, 20))
	kt.Check(t, err)
	r.once(fmt.Sprintf(text, 30))
	if kt.SameLines(t, r.lines(), numbers(30)); strings.Contains(r.log.String(), "killed") {
		t.Error("the source has not stopped by itself")
	}
}

func TestASinkWithTransactionsDeliversExactlyOnceThroughACrash(t *testing.T) {
	r := newRig(t, numbers(5)...)
	kt.Check(t, os.Mkdir(filepath.Join(r.dir, "!outage"), 0o700))
	r.once(toSink("type: subject, mode: transactions"))
	text, err := os.ReadFile(filepath.Join(r.dir, "ledger"))
	kt.Check(t, err)
	lines := strings.Fields(string(text))
	kt.SameLines(t, lines[:len(lines)-1], numbers(5))
	r.wantLog("the plugin's own fault")
}

func TestAProcessorEditsAddsDropsAndFails(t *testing.T) {
	r := newRig(t, "twice", "drop", "fail", "panic", "last")
	totals := r.once(throughProcessor("on_error: pass", "encoding: json"))
	got := regexp.MustCompile(`"(time|host|source)":"[^"]*",|, in [^"]*|/[^"]*/`).ReplaceAllString(r.out.String(), "")
	const want = `{"size":5,"message":"TWICE"}
{"size":5,"message":"AGAIN"}
{"file":"in.log","_error":"in.1.subject: it is no good","message":"fail"}
{"file":"in.log","_error":"in.1.subject: panic: a bug","message":"panic"}
{"size":4,"message":"LAST"}
`
	if got != want || totals.Delivered != 5 {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAReloadEndsTheProcessOfAProcessorThatIsGone(t *testing.T) {
	r := newRig(t, "a")
	ctx, stop := context.WithCancel(t.Context())
	reloads, ended := make(chan agent.Reload), make(chan error)
	go func() {
		_, err := r.run(ctx, agent.Options{Reloads: reloads}, throughProcessor("on_error: pass", "encoding: raw"))
		ended <- err
	}()
	kt.Eventually(t, "the first line", func() bool { return len(r.lines()) == 1 })
	reloads <- agent.Reload{Load: func() (*config.File, error) { return r.load(throughProcessor("on_error: skip", "encoding: raw")) }}
	kt.Eventually(t, "only the second process", func() bool { return strings.Count(r.log.String(), `"pid"`) == 2 && len(r.alive()) == 1 })
	log, err := os.OpenFile(filepath.Join(r.dir, "in.log"), os.O_WRONLY|os.O_APPEND, 0)
	kt.Check(t, err)
	_, err = log.WriteString("b\n")
	kt.Check(t, errors.Join(err, log.Close()))
	kt.Eventually(t, "the second line", func() bool { return slices.Equal(r.lines(), []string{"A", "B"}) })
	stop()
	kt.Check(t, <-ended)
}

func TestABoltHasStreamsAndTicks(t *testing.T) {
	r := newRig(t)
	file, err := r.load(`name: web
kafka: {brokers: unused}
spouts: {in: {topics: in}}
bolts: {sort: {type: subject, from: in}}
sinks: {long: {type: stdout, from: sort.long, encoding: json}, rows: {type: stdout, from: sort}}`)
	kt.Check(t, err)
	in := flow.Partition{Topic: "in"}
	s, err := flow.Simulate(t.Context(), file.Topology, map[string][]flow.Partition{"in": {in}}, time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC), zerolog.New(&r.log))
	kt.Check(t, err)
	defer s.Close()
	b := new(event.Batch)
	b.Add([]byte("a"), 0, 1)
	b.Add([]byte("longer"), 1, 2)
	kt.Check(t, s.Feed(in, b))
	kt.Check(t, s.Advance(time.Minute))
	kt.Check(t, s.Flush())
	long, rows := s.Outputs["long"], s.Outputs["rows"]
	if long.Len() != 1 || long.At(0).Get(event.Field("from")).String() != "web/in" || s.Monitor.Part(monitor.Bolt, "sort").Dropped.Events.Load() != 1 {
		t.Errorf("the named stream has %d events, the first %s", long.Len(), long.At(0).AppendJSON(nil))
	}
	kt.SameLines(t, []string{string(rows.At(0).Body()), string(rows.At(1).Body())},
		[]string{`{"seen":2,"at":"2026-03-04T12:01:00Z","final":false}`, `{"seen":2,"at":"2026-03-04T12:01:00Z","final":true}`})
}
