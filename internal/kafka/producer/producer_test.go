package producer_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

func TestMain(m *testing.M) {
	if os.Getenv("RAPID_CHECKS") == "" {
		_ = flag.Set("rapid.checks", "25") // each fault costs a real pause; the command line overrides this
	}
	goleak.VerifyTestMain(m)
}

// rig is a producer, and a topic on three embedded brokers.
type rig struct {
	*kt.Embedded
	t         kt.T
	topic     string
	producer  *producer.Producer
	monitor   *monitor.Monitor
	shipments producer.Shipments
}

func newRig(t kt.T, partitions int32, settings ...string) *rig {
	r := &rig{Embedded: kt.Embed(t, 3), t: t, monitor: monitor.New(zerolog.Nop())}
	r.topic = r.Topic(partitions, settings...)
	var err error
	r.producer, err = producer.Open(t.Context(), r.Client(), producer.Options{Report: r.monitor.Part(monitor.Sink, "out")})
	kt.Check(t, err)
	t.Cleanup(r.producer.Close)
	return r
}

func (r *rig) send(partition int32, lines []string) component.Wait {
	s := r.shipments.Get()
	for i, line := range lines {
		s.Add(i, &producer.Record{Topic: r.topic, Partition: partition, Value: []byte(line), UnixMilli: 1})
	}
	return r.producer.Send(s)
}

func (r *rig) outcome(wait component.Wait) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), kt.Patience)
	defer cancel()
	return wait(ctx)
}

func (r *rig) deliver(lines []string) {
	r.t.Helper()
	kt.Check(r.t, r.outcome(r.send(0, lines)))
}

func (r *rig) holds(lines []string) {
	r.t.Helper()
	kt.SameLines(r.t, kt.Values(r.Read(r.topic)), lines)
}

func (r *rig) refuse(err *kerr.Error, requests int) *kfake.FaultHandle {
	return r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: err, Count: requests})
}

func (r *rig) moveLeader(partition int32) {
	kt.Check(r.t, r.Fake.MoveTopicPartition(r.topic, partition, (r.Fake.LeaderFor(r.topic, partition)+1)%3))
}

func (r *rig) awaitTrouble(text string) {
	r.t.Helper()
	kt.Eventually(r.t, "trouble with "+text, func() bool { return strings.Contains(strings.Join(r.monitor.Troubles(), "\n"), text) })
}

func (r *rig) awaitRecovery() {
	r.t.Helper()
	kt.Eventually(r.t, "the end of the trouble", func() bool { return len(r.monitor.Troubles()) == 0 })
}

// padded returns numbered lines of about so many bytes.
func padded(from, to, size int) []string {
	lines := kt.Lines(from, to)
	for i := range lines {
		lines[i] += strings.Repeat(".", size)
	}
	return lines
}

// manyBatches returns lines for more record batches than may be in flight. The first is to go ahead
// of the rest, as only an acknowledgement lets several fly.
func manyBatches() []string { return padded(0, 400, 10<<10) }

func TestALostAcknowledgementGivesOneCopy(t *testing.T) {
	for name, first := range map[string]int{"of the first batch": 0, "with batches in flight": 1} {
		t.Run(name, func(t *testing.T) {
			r, lines := newRig(t, 1), manyBatches()
			r.deliver(lines[:first])
			r.AnswersToLose.Store(2)
			r.deliver(lines[first:])
			r.holds(lines)
			if left := r.AnswersToLose.Load(); left != 0 {
				t.Errorf("%d answers were not lost", left)
			}
		})
	}
}

func TestRefusalsWithBatchesInFlightKeepTheOrder(t *testing.T) {
	for _, refusal := range slices.Concat(passing, renumbering) {
		t.Run(refusal.Message, func(t *testing.T) {
			t.Parallel()
			r, lines := newRig(t, 1), manyBatches()
			r.deliver(lines[:1])
			fault := r.refuse(refusal, 1)
			r.deliver(lines[1:])
			r.holds(lines)
			if fault.Hits() != 1 {
				t.Error("nothing was refused")
			}
		})
	}
}

func TestASecondBatchCannotOvertakeARefusedFirst(t *testing.T) {
	r, lines := newRig(t, 1), manyBatches()
	r.Write(r.topic, 0, lines[:1]) // a partition that holds records takes any sequence from a stranger
	r.refuse(kerr.NotEnoughReplicas, 1)
	r.deliver(lines[1:])
	r.holds(lines)
}

func TestRecordsFollowALeaderThatMoves(t *testing.T) {
	r, lines := newRig(t, 1), manyBatches()
	for part := range slices.Chunk(lines, 150) {
		wait := r.send(0, part)
		r.moveLeader(0)
		kt.Check(t, r.outcome(wait))
	}
	r.holds(lines)
}

func TestAnOutageIsReportedAndOutlasted(t *testing.T) {
	r := newRig(t, 1)
	r.deliver(kt.Lines(0, 10))
	r.Down.Store(true)
	wait := r.send(0, kt.Lines(10, 20))
	r.awaitTrouble("the broker at")
	r.Down.Store(false)
	kt.Check(t, r.outcome(wait))
	r.holds(kt.Lines(0, 20))
	r.awaitRecovery()
}

func TestTroubleEndsWhenTheWaitingRecordIsRejected(t *testing.T) {
	r := newRig(t, 1, "max.message.bytes=1000")
	fault := r.refuse(kerr.NotEnoughReplicas, -1)
	wait := r.send(0, padded(0, 1, 2000))
	r.awaitTrouble("min.insync.replicas")
	fault.Remove()
	if rejected, _ := errors.AsType[component.Rejected](r.outcome(wait)); len(rejected) != 1 {
		t.Fatalf("rejected: %v", rejected)
	}
	if troubles := r.monitor.Troubles(); len(troubles) > 0 {
		t.Errorf("nothing is waiting, and yet: %q", troubles)
	}
}

func TestCloseFailsWhatIsNotAcknowledged(t *testing.T) {
	r := newRig(t, 1)
	fault := r.refuse(kerr.NotEnoughReplicas, -1)
	wait := r.send(0, kt.Lines(0, 10))
	kt.Check(t, fault.Wait(t.Context(), 1))
	r.producer.Close()
	if err := r.outcome(wait); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCloseDoesNotSitOutAQuota(t *testing.T) {
	r := newRig(t, 1)
	r.Fake.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.ProduceResponse)
		resp.ThrottleMillis = int32(2 * kt.Patience.Milliseconds())
		resp.Topics = []kmsg.ProduceResponseTopic{{Topic: r.topic, Partitions: []kmsg.ProduceResponseTopicPartition{{}}}}
		return resp, nil, true
	})
	r.deliver(kt.Lines(0, 1))
	r.send(0, kt.Lines(1, 2))
	kt.Eventually(t, "the next request", func() bool { return r.producer.Requests() == 1 })
	closed := make(chan struct{}, 1)
	go func() { r.producer.Close(); closed <- struct{}{} }()
	kt.Eventually(t, "Close to return", func() bool { return len(closed) == 1 })
}
