package offsets_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
	"github.com/millrace-io/millrace/internal/kafkatest"
)

// meterRig counts the requests that a meter makes.
type meterRig struct {
	*rig
	embedded          *kafkatest.Embedded
	meter             *offsets.Meter
	fetches, requests atomic.Int64
}

func newMeterRig(t *testing.T) *meterRig {
	t.Parallel()
	e := kafkatest.Embed(t, 3)
	r := &meterRig{rig: newRig(t, e.Cluster), embedded: e, meter: offsets.NewMeter(e.Client())}
	e.Fake.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		if r.requests.Add(1); req.Key() == int16(kmsg.Fetch) {
			r.fetches.Add(1)
		}
		return nil, nil, false
	})
	return r
}

func (r *meterRig) sample() *offsets.Sample {
	r.t.Helper()
	r.fetches.Store(0)
	r.requests.Store(0)
	s, err := r.meter.Sample(r.t.Context())
	if err != nil || len(s.Warnings) > 0 {
		r.t.Fatalf("got %v, %+v", err, s)
	}
	return s
}

// want samples until the lag is right, since a sample on a busy machine may leave some counting to the next.
func (r *meterRig) want(behind, lag int64, atMost bool) {
	r.t.Helper()
	kafkatest.Eventually(r.t, fmt.Sprint("a lag of ", lag), func() bool {
		groups := r.sample().Groups
		p := groups[slices.IndexFunc(groups, func(g *offsets.Group) bool { return g.Name == r.group })].Partitions[0]
		return p.Behind == behind && p.Lag == lag && p.AtMost == atMost
	})
}

func (r *meterRig) wantNoFetch() {
	r.t.Helper()
	if n := r.fetches.Load(); n > 0 {
		r.t.Fatalf("the sample has made %d fetches", n)
	}
}

func TestAMeterReadsEachOffsetOnce(t *testing.T) {
	r := newMeterRig(t)
	r.begin(5)(kgo.TryCommit)
	r.begin(9000)(kgo.TryAbort)
	r.begin(5)(kgo.TryCommit)
	r.commit(0)
	r.want(9013, 10, false)
	for _, c := range [][2]int64{{3, 7}, {5, 5}, {4000, 5}, {9008, 4}, {9012, 0}, {9013, 0}} {
		r.commit(c[0])
		r.want(9013-c[0], c[1], false)
		r.wantNoFetch()
	}
	r.begin(2)(kgo.TryCommit)
	defer r.begin(7)(kgo.TryAbort)
	r.want(10, 2, false)
}

func TestTheCheckpointOfAnExactlyOnceSinkIsNoReader(t *testing.T) {
	r := newMeterRig(t)
	r.Write(r.topic, 0, kafkatest.Lines(0, 10))
	r.commit(1)
	reader := r.group
	r.group = kafka.CheckpointID("out", nil)
	r.commit(1)
	if groups := r.sample().Groups; len(groups) != 1 || groups[0].Name != reader {
		t.Errorf("got %+v", groups)
	}
}

func TestABacklogOverTheBudgetIsABoundAndIsNotReadAgain(t *testing.T) {
	r := newMeterRig(t)
	peer := r.Peer(kgo.ProducerBatchCompression(kgo.NoCompression()))
	write := func(n int) {
		r.Produce(peer, kafkatest.Records(r.topic, 0, slices.Repeat([]string{strings.Repeat("x", 1000)}, n))...)
	}
	r.begin(1)(kgo.TryCommit)
	write(9000)
	r.commit(0)
	kafkatest.Eventually(t, "a sample that reads nothing", func() bool { r.want(9002, 9002, true); return r.fetches.Load() == 0 })
	write(10)
	r.commit(1)
	r.want(9011, 9011, true)
	r.wantNoFetch()
	g := r.read()
	if unread, atMost := g.Unread(t.Context(), g.Partitions); unread != 9010 || atMost {
		t.Errorf("%d records are unread, want 9010", unread)
	}
	r.group = kafkatest.Name()
	r.commit(6012)
	r.want(3000, 3000, false)
}

func TestCompactedOffsetsAreNotLagNorThoseOfAFormerTopic(t *testing.T) {
	r := newMeterRig(t)
	r.topic = r.Topic(1, "cleanup.policy=compact")
	records := kafkatest.Records(r.topic, 0, kafkatest.Lines(0, 101))
	for i, record := range records {
		if record.Key = []byte("same"); i%10 == 0 {
			record.Key = record.Value
		}
	}
	r.Produce(r.Peer(), records[:100]...)
	r.Produce(r.Peer(), records[100])
	r.embedded.Fake.Compact()
	r.commit(15)
	r.want(86, 10, false)
	r.Recreate(r.topic, 1)
	r.Write(r.topic, 0, kafkatest.Lines(0, 101))
	r.commit(15)
	r.want(86, 86, false)
}

// fallBehind makes topics, and a group that is two records behind in each.
func fallBehind(t testing.TB, c *kafkatest.Cluster, topics int) {
	create := kmsg.NewPtrCreateTopicsRequest()
	var records []*kgo.Record
	var moves []offsets.Move
	for i := range topics {
		name := fmt.Sprint("t", i)
		create.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
		records, moves = append(records, kafkatest.Records(name, 0, kafkatest.Lines(0, 3))...), append(moves, offsets.Move{Topic: name, New: 1})
	}
	peer := c.Peer()
	_, err := create.RequestWith(t.Context(), peer)
	kafkatest.Check(t, err)
	c.Produce(peer, records...)
	peer.Close()
	g, err := offsets.Describe(t.Context(), c.Client(), "group")
	kafkatest.Check(t, err)
	kafkatest.Check(t, g.Commit(t.Context(), moves))
}

func TestASampleOfManyTopicsTakesFewRequests(t *testing.T) {
	const topics = 1000
	r := newMeterRig(t)
	fallBehind(t, r.Cluster, topics)
	kafkatest.Eventually(t, "an exact lag", func() bool {
		s := r.sample()
		if n := r.requests.Load(); n > 50 || len(s.Ranges) != topics+1 {
			t.Fatalf("%d requests for %d partitions", n, len(s.Ranges))
		}
		lag, atMost := s.Groups[0].Lag()
		return lag == 2*topics && !atMost
	})
	r.sample()
	r.wantNoFetch()
}

func BenchmarkSampleOf1000Topics(b *testing.B) {
	c := kafkatest.Embed(b, 3)
	fallBehind(b, c.Cluster, 1000)
	for _, name := range []string{"first", "later"} {
		b.Run(name, func(b *testing.B) {
			meter := offsets.NewMeter(c.Client())
			for b.Loop() {
				if name == "first" {
					meter = offsets.NewMeter(c.Client())
				}
				_, err := meter.Sample(b.Context())
				kafkatest.Check(b, err)
			}
		})
	}
}
