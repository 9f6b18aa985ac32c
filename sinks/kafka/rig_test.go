package kafka

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/settings"
)

// rig opens sinks on one cluster, with one data folder.
type rig struct {
	*kt.Cluster
	t       *testing.T
	monitor *monitor.Monitor
	part    *monitor.Part
	dataDir string
}

func newRig(t *testing.T, c *kt.Cluster) *rig {
	m := monitor.New(zerolog.Nop())
	return &rig{Cluster: c, t: t, monitor: m, part: m.Part(monitor.Sink, "out"), dataDir: t.TempDir()}
}

func onRealKafka(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, kt.Connect(t, kt.Real(t)))
}

// tryOpen opens a sink with these lines of YAML for its other settings.
func (r *rig) tryOpen(ctx context.Context, topic string, yaml ...string) (component.Sink, error) {
	text := "kafka: {brokers: '" + r.Brokers + "'}\ntopic: '" + topic + "'\n" + strings.Join(yaml, "\n")
	root, problems := settings.Read([]byte(text), func(string) (string, bool) { return "", false })
	d, s := settings.Decoder{Root: root, Problems: problems}, new(Settings)
	if d.Decode(root, settings.Scope{}, s); len(d.Problems) > 0 {
		return nil, errors.New(d.Problems[0].Text)
	}
	return open(ctx, s, component.Env{DataDir: r.dataDir, Report: r.part})
}

func (r *rig) open(topic string, yaml ...string) component.Sink {
	r.t.Helper()
	s, err := r.tryOpen(r.t.Context(), topic, yaml...)
	kt.Check(r.t, err)
	r.t.Cleanup(func() { _ = s.Close(r.t.Context()) })
	return s
}

func (r *rig) outcome(s component.Sink, b *event.Batch) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), kt.Patience)
	defer cancel()
	wait, err := s.Send(ctx, b)
	if err != nil {
		return err
	}
	return wait(ctx)
}

// deliver sends a batch, of which exactly the given events must be rejected, with these words.
func (r *rig) deliver(s component.Sink, b *event.Batch, reasons map[int]string) {
	r.t.Helper()
	err := r.outcome(s, b)
	rejected, _ := errors.AsType[component.Rejected](err)
	if len(rejected) != len(reasons) || err != nil && rejected == nil {
		r.t.Fatalf("got %v, want the rejections %v", err, reasons)
	}
	for _, f := range rejected {
		if words, ok := reasons[f.Index]; !ok || !strings.Contains(f.Err.Error(), words) {
			r.t.Errorf("event %d is rejected with %q, want the rejections %v", f.Index, f.Err, reasons)
		}
	}
}

func (r *rig) holds(topic string, lines []string) {
	r.t.Helper()
	kt.SameLines(r.t, kt.Values(r.Read(topic)), lines)
}

func (r *rig) awaitTrouble(text string) {
	r.t.Helper()
	kt.Eventually(r.t, "trouble with "+text, func() bool { return strings.Contains(strings.Join(r.monitor.Troubles(), "\n"), text) })
}

func batchOf(log string, lines []string) *event.Batch {
	b := new(event.Batch)
	b.Begin(log, log, time.Now())
	for i, line := range lines {
		b.Add([]byte(line), int64(i), int64(i+1))
	}
	return b
}

func set(b *event.Batch, i int, name string, v event.Value) { b.At(i).SetField([]byte(name), v) }
