package runner

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/wake"
	"github.com/millrace-io/millrace/sinks"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // these tests wait for heartbeats; the command line overrides this
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"))
}

// numbering is the bolt "tally". It numbers the events of each key, which is the first word of the body.
type numbering struct {
	Layout string `yaml:"layout"`
}

func (s *numbering) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{Rows: true, State: &component.StateDescription{By: []event.Path{event.Field("key")}, Layout: s.Layout}}
}

func (*numbering) Process(_ context.Context, in *event.Batch, t component.Task) error {
	for i := range in.Len() {
		e, n := in.At(i), int64(1)
		if stored := t.State().Get(e.Key()); stored != nil {
			n += component.Ordered(stored)
		}
		if err := t.State().Put(e.Key(), component.AppendOrdered(nil, n)); err != nil {
			return err
		}
		row := t.Row(component.DefaultStream)
		row.SetKey(e.Key())
		row.SetField([]byte("n"), event.Int(n))
		row.SetField([]byte("line"), event.Bytes(e.Body()))
	}
	return nil
}

func (*numbering) Tick(context.Context, component.Task) error { return nil }

type each func(context.Context, event.Event)

func (f each) Process(ctx context.Context, b *event.Batch) error {
	for i := range b.Len() {
		f(ctx, b.At(i))
	}
	return nil
}

// rig is a topology's name, its input and its output.
type rig struct {
	*kt.Cluster
	t             *testing.T
	brokers       string
	name, in, out string
	// each is the processor of that type.
	each  each
	shelf shelf
	hooks []Hooks
	sent  int
}

func onRealKafka(t *testing.T, partitions int32) *rig {
	t.Parallel()
	return newRig(t, kt.Real(t), partitions)
}

func newRig(t *testing.T, brokers string, partitions int32) *rig {
	c := kt.Connect(t, brokers)
	return &rig{Cluster: c, t: t, brokers: brokers, name: kt.Name(), in: c.Topic(partitions), out: c.Topic(1)}
}

const (
	counting = "bolts: {count: {type: tally, from: in}}"
	keys     = 7
)

// send writes so many further lines. Line n has the key n mod 7, and each key stays in one partition.
func (r *rig) send(lines int, partitions int32) {
	var records []*kgo.Record
	for range lines {
		key := r.sent % keys
		records = append(records, &kgo.Record{Topic: r.in, Partition: int32(key) % partitions, Key: fmt.Append(nil, key), Value: fmt.Append(nil, r.sent)})
		r.sent++
	}
	r.Produce(r.Peer(), records...)
}

// wantCounted checks that the output has each line once, in its key's order and with its number in it.
func (r *rig) wantCounted() {
	r.t.Helper()
	rows, seen := r.await(r.out, r.sent), map[string]int{}
	for _, record := range rows {
		var row struct {
			N    int
			Line int `json:",string"`
		}
		kt.Check(r.t, json.Unmarshal(record.Value, &row))
		if seen[string(record.Key)]++; row.N != seen[string(record.Key)] || row.N != row.Line/keys+1 {
			r.t.Fatalf("row %d of key %s is %s", seen[string(record.Key)], record.Key, record.Value)
		}
	}
	if len(rows) != r.sent {
		r.t.Fatalf("there are %d rows for %d lines", len(rows), r.sent)
	}
}

// await is Read once there are at least n records. A runner that ends waits only so long for its last commit to show.
func (r *rig) await(topic string, n int) []*kgo.Record {
	r.t.Helper()
	kt.Eventually(r.t, "all the records in "+topic, func() bool { return len(r.Read(topic)) >= n })
	return r.Read(topic)
}

func (r *rig) load(middle string) (*config.File, error) {
	parts := map[string]string{"spouts:": "spouts: {in: {topics: " + r.in + "}}", "sinks:": "sinks: {out: {type: kafka, topic: " + r.out + "}}"}
	maps.DeleteFunc(parts, func(key, _ string) bool { return strings.Contains(middle, key) })
	text := fmt.Sprintf("name: %s\nkafka: {brokers: %q}\n%s\n%s\n%s", r.name, r.brokers, parts["spouts:"], middle, parts["sinks:"])
	return config.Parse("topology.yaml", []byte(text), append(sinks.All(),
		component.DefineSink("shelf", "", func(context.Context, *shelving, component.Env) (component.Sink, error) { return &r.shelf, nil }),
		component.DefineBolt("tally", "", func(_ context.Context, s *numbering, _ component.Env) (component.Bolt, error) { return s, nil }),
		component.DefineProcessor("each", "", func(context.Context, *struct{}, component.Env) (component.Processor, error) { return r.each, nil })))
}

// member is one runner.
type member struct {
	t       *testing.T
	cancel  context.CancelFunc
	reloads chan daemon.Reload
	ended   chan struct{}
	err     error

	mu  sync.Mutex
	log strings.Builder
}

func (r *rig) start(middle string, once bool) *member {
	r.t.Helper()
	file, err := r.load(middle)
	kt.Check(r.t, err)
	m := &member{t: r.t, reloads: make(chan daemon.Reload), ended: make(chan struct{})}
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(r.t.Context())
	go func() {
		defer close(m.ended)
		_, m.err = Run(ctx, file.Topology, daemon.Options{Once: once, Timeout: time.Minute, Log: zerolog.New(m), Stdout: m, Reloads: m.reloads}, r.hooks)
	}()
	r.t.Cleanup(func() {
		if <-m.ended; r.t.Failed() {
			r.t.Log(m.err, "\n", m.logged())
		}
	})
	return m
}

func (r *rig) once(middle string) *member {
	r.t.Helper()
	m := r.start(middle, true)
	kt.Check(r.t, m.result())
	return m
}

func (m *member) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.Write(p)
}

func (m *member) logged() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.String()
}

func (m *member) awaitLog(text string) {
	m.t.Helper()
	kt.Eventually(m.t, text, func() bool { return strings.Contains(m.logged(), text) })
}

func (m *member) result() error {
	m.t.Helper()
	kt.Eventually(m.t, "the runner's end", func() bool { return wake.IsClosed(m.ended) })
	return m.err
}

func (m *member) stop() {
	m.t.Helper()
	m.cancel()
	kt.Check(m.t, m.result())
}

func wantMisconfigured(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !daemon.IsMisconfigured(err) || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want a refusal with %q", err, part)
		}
	}
}
