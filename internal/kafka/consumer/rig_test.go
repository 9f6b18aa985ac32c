package consumer

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // these tests wait for heartbeats; the command line overrides this
	// Whatever registry it is given, sarama sizes a fetch with the global one, which starts one ticker for good.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("github.com/rcrowley/go-metrics.(*meterArbiter).tick"))
}

// rig is a group and its topic.
type rig struct {
	*kt.Cluster
	t            *testing.T
	group, topic string
}

func onRealKafka(t *testing.T, partitions int32, settings ...string) *rig {
	t.Parallel()
	c := kt.Connect(t, kt.Real(t))
	return &rig{Cluster: c, t: t, group: kt.Name(), topic: c.Topic(partitions, settings...)}
}

func (r *rig) committed(partition int32) int64 { return r.Committed(r.group, r.topic, partition) }

func (r *rig) awaitCommit(partition int32, offset int64) {
	r.t.Helper()
	kt.Eventually(r.t, "a commit", func() bool { return r.committed(partition) == offset })
}

// reader is a member of the group, and its Receiver.
type reader struct {
	*Consumer
	t       *testing.T
	monitor *monitor.Monitor
	cancel  context.CancelFunc
	ended   chan struct{}
	err     error

	start string
	once  bool
	hold  bool          // leaves confirming to the test
	gate  chan struct{} // unless nil, each Receive waits for it

	instead Receiver // unless nil, it receives

	guard    sync.Mutex
	batches  []*event.Batch
	confirms []func()
	flushes  int
	log      strings.Builder
}

func (r *rig) join(m *reader) *reader {
	r.t.Helper()
	var start kafka.Start
	if m.start != "" {
		kt.Check(r.t, start.UnmarshalText([]byte(m.start)))
	}
	m.t, m.monitor, m.ended = r.t, monitor.New(zerolog.New(m)), make(chan struct{})
	part := m.monitor.Part(monitor.Group, "test")
	m.Consumer = New(r.Client(), cmp.Or(m.instead, Handled(m)), Options{
		Group: r.group, Topics: map[string]Subscription{r.topic: {Start: start}}, Once: m.once, Part: part, Log: part.Log,
	})
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(r.t.Context())
	go func() {
		defer close(m.ended)
		m.err = m.Run(ctx)
	}()
	r.t.Cleanup(func() {
		if <-m.ended; r.t.Failed() {
			r.t.Log(m.logged())
		}
	})
	return m
}

// readOnce runs a member with Once to its end.
func (r *rig) readOnce(start string) *reader {
	r.t.Helper()
	m := r.join(&reader{start: start, once: true})
	kt.Check(r.t, m.result())
	return m
}

func (m *reader) NewBatch() *event.Batch { return new(event.Batch) }

func (m *reader) Receive(ctx context.Context, _ string, b *event.Batch, confirm func()) error {
	m.guard.Lock()
	m.batches, m.confirms = append(m.batches, b), append(m.confirms, confirm)
	m.guard.Unlock()
	if m.gate != nil {
		select {
		case <-m.gate:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !m.hold {
		confirm()
	}
	return nil
}

func (m *reader) Flush() {
	m.guard.Lock()
	defer m.guard.Unlock()
	m.flushes++
}

func (m *reader) flushed() int {
	m.guard.Lock()
	defer m.guard.Unlock()
	return m.flushes
}

func (m *reader) Write(p []byte) (int, error) {
	m.guard.Lock()
	defer m.guard.Unlock()
	return m.log.Write(p)
}

func (m *reader) logged() string {
	m.guard.Lock()
	defer m.guard.Unlock()
	return m.log.String()
}

func (m *reader) awaitLog(text string) {
	m.t.Helper()
	kt.Eventually(m.t, text, func() bool { return strings.Contains(m.logged(), text) })
}

func (m *reader) events() []event.Event {
	m.guard.Lock()
	defer m.guard.Unlock()
	var events []event.Event
	for _, b := range m.batches {
		for i := range b.Len() {
			events = append(events, b.At(i))
		}
	}
	return events
}

func (m *reader) lines() []string {
	var lines []string
	for _, e := range m.events() {
		lines = append(lines, string(e.Body()))
	}
	return lines
}

func (m *reader) awaitLines(want []string) {
	m.t.Helper()
	kt.Eventually(m.t, "the lines", func() bool { return len(m.events()) >= len(want) })
	kt.SameLines(m.t, m.lines(), want)
}

// held returns the confirmation of each batch so far.
func (m *reader) held() []func() {
	m.guard.Lock()
	defer m.guard.Unlock()
	return slices.Clone(m.confirms)
}

func (m *reader) owned() []partition { return (&member{Consumer: m.Consumer}).owned() }

func (m *reader) result() error {
	m.t.Helper()
	kt.Eventually(m.t, "the consumer's end", func() bool {
		select {
		case <-m.ended:
			return true
		default:
			return false
		}
	})
	return m.err
}

func (m *reader) stop() {
	m.t.Helper()
	m.cancel()
	if err := m.result(); !errors.Is(err, context.Canceled) {
		m.t.Fatalf("the consumer ended with %v", err)
	}
}
