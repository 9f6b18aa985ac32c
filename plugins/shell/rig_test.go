package shell

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafkatest"
)

var (
	partition = flow.Partition{Topic: "in"}
	start     = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
)

// A rig runs the bolt "it" on the real engine, between a spout and the sink "out".
type rig struct {
	*flow.Simulation
	t   testing.TB
	dir string

	mu  sync.Mutex
	log bytes.Buffer
}

func configure(dir, settings string) (*config.File, error) {
	return config.Parse(filepath.Join(dir, "topology.yaml"), fmt.Appendf(nil, `name: test
kafka: {brokers: unused}
spouts: {in: {topics: in}}
bolts:
  it: {type: shell, from: in, %s}
sinks:
  out: {type: none, from: it}
`, settings), []component.Definition{Definition(), component.DefineSink[struct{}]("none", "", nil)})
}

// puppet returns the settings that run testdata/puppet.py in one of its modes.
func puppet(t testing.TB, mode string) string {
	script, err := filepath.Abs("testdata/puppet.py")
	kafkatest.Check(t, err)
	return fmt.Sprintf("command: [%q, -S, %q, %s], outputs: v", kafkatest.Program(t, "python3"), script, mode)
}

func newRig(t testing.TB, mode, settings string) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	file, err := configure(r.dir, puppet(t, mode)+", "+settings)
	kafkatest.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r.Simulation, err = flow.Simulate(ctx, file.Topology, map[string][]flow.Partition{"in": {partition}}, start, zerolog.New(r))
	t.Cleanup(r.Close)
	kafkatest.Check(t, err)
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) feed(lines ...string) {
	r.t.Helper()
	b := new(event.Batch)
	b.Begin("in/0", "in/0", start)
	b.SetCommon("host", event.String("web"))
	for i, line := range lines {
		e := b.Add([]byte(line), int64(i), int64(i+1))
		e.SetKey([]byte("k"))
		e.SetTime(start.Add(-time.Hour))
	}
	kafkatest.Check(r.t, r.Feed(partition, b))
}

// take returns the value of each row that has come out since the last call.
func (r *rig) take() (values []string) {
	b := r.Outputs["out"]
	delete(r.Outputs, "out")
	for i := 0; b != nil && i < b.Len(); i++ {
		values = append(values, b.At(i).Get(event.Field("v")).String())
	}
	return values
}

func (r *rig) want(values ...string) {
	r.t.Helper()
	if got := r.take(); !slices.Equal(got, values) {
		r.t.Fatalf("got %.300q, want %.300q; the log:\n%.3000s", got, values, r.logged())
	}
}

// wantLetters checks that there is one dead letter for each text, which it holds.
func (r *rig) wantLetters(texts ...string) {
	r.t.Helper()
	var got []string
	for i, b := 0, r.Outputs[flow.DeadLetters]; b != nil && i < b.Len(); i++ {
		got = append(got, string(b.At(i).Body())+string(b.At(i).AppendJSON(nil)))
	}
	if !slices.EqualFunc(got, texts, strings.Contains) {
		r.t.Fatalf("the dead letters are %q, want %q", got, texts)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000s", part, text)
		}
	}
}
