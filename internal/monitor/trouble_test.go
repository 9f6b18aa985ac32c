package monitor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

// lines is a log.
type lines []string

func (l *lines) Write(p []byte) (int, error) {
	*l = append(*l, strings.TrimSpace(string(p)))
	return len(p), nil
}

func want(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestATroubleIsLoggedOnceThenSummedUpThenRecovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log lines
		p := New(zerolog.New(&log)).Part(Sink, "out")
		p.Recovered("topic logs")
		for attempt := range 130 {
			p.Trouble("topic logs", fmt.Errorf("attempt %d", attempt))
			time.Sleep(time.Second)
		}
		p.Recovered("topic logs")
		p.Recovered("topic logs")
		p.Trouble("topic logs", errors.New("anew"))
		want(t, log,
			`{"level":"warn","sink":"out","message":"attempt 0"}`,
			`{"level":"warn","sink":"out","times":60,"in":"1m0s","message":"attempt 60"}`,
			`{"level":"warn","sink":"out","times":60,"in":"1m0s","message":"attempt 120"}`,
			`{"level":"info","sink":"out","after":"2m10s","message":"recovered: topic logs"}`,
			`{"level":"warn","sink":"out","message":"anew"}`)
	})
}

func TestEveryWarningIsCountedInTheLogByTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log lines
		m := New(zerolog.New(&log))
		p := m.Part(Source, "app")
		p.Warn("failed", errors.New("only once"))
		for i := range 3 {
			p.Lost("truncated", fmt.Errorf("loss %d", i))
			time.Sleep(time.Second)
		}
		m.SumUp()
		m.SumUp()
		want(t, log,
			`{"level":"warn","source":"app","message":"only once"}`,
			`{"level":"warn","source":"app","message":"loss 0"}`,
			`{"level":"warn","source":"app","times":2,"in":"3s","message":"loss 2"}`)
		want(t, m.Troubles())

		families, err := m.registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		var losses float64
		for _, family := range families {
			if family.GetName() == "millrace_losses_total" {
				losses = family.GetMetric()[0].GetCounter().GetValue()
			}
		}
		if losses != 3 {
			t.Errorf("%v losses are counted, want 3", losses)
		}
	})
}

func TestReadinessFollowsTheSinksAndNotTheSources(t *testing.T) {
	m := New(zerolog.Nop())
	source, sink := m.Part(Source, "app"), m.Part(Sink, "out")
	want(t, m.notReady(), "starting or stopping")
	m.SetRunning(true)
	want(t, m.notReady(), "sink out: starting")
	sink.Started()
	source.Trouble("a.log", errors.New("no permission"))
	want(t, m.notReady())

	sink.Trouble("topic", errors.New("no topic"))
	sink.Trouble("delivery", errors.New("no broker"))
	want(t, m.notReady(), "sink out: no broker", "sink out: no topic")
	sink.ForgetTroubles("delivery")
	want(t, m.Troubles(), "source app: no permission", "sink out: no broker")
	sink.Recovered("delivery")
	want(t, m.notReady())
}

func TestAForgottenTroubleIsNotSaidToHaveRecovered(t *testing.T) {
	var log lines
	m := New(zerolog.New(&log))
	p := m.Part(Sink, "out")
	p.Trouble("a", errors.New("a is away"))
	p.Trouble("b", errors.New("b is away"))
	p.Forget("a")
	p.Recovered("a")
	want(t, m.Troubles(), "sink out: b is away")
	want(t, log, `{"level":"warn","sink":"out","message":"a is away"}`, `{"level":"warn","sink":"out","message":"b is away"}`)
}
