package offsets_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
	"github.com/millrace-io/millrace/internal/kafkatest"
)

// rig is a group and a topic with one partition.
type rig struct {
	*kafkatest.Cluster
	t            *testing.T
	group, topic string
}

func newRig(t *testing.T, c *kafkatest.Cluster) *rig {
	return &rig{c, t, kafkatest.Name(), c.Topic(1)}
}

func onRealKafka(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, kafkatest.Connect(t, kafkatest.Real(t)))
}

func (r *rig) read() *offsets.Group {
	r.t.Helper()
	g, err := offsets.Describe(r.t.Context(), r.Client(), r.group)
	kafkatest.Check(r.t, err)
	kafkatest.Check(r.t, g.Measure(r.t.Context(), map[string]kafka.Start{r.topic: {}}))
	return g
}

func (r *rig) moveTo(offset int64) []offsets.Move {
	return []offsets.Move{{Topic: r.topic, New: offset}}
}

func (r *rig) commit(offset int64) {
	r.t.Helper()
	kafkatest.Check(r.t, r.read().Commit(r.t.Context(), r.moveTo(offset)))
}

// begin writes records in a transaction, and returns what ends it.
func (r *rig) begin(records int) (end func(kgo.TransactionEndTry)) {
	peer := r.Peer(kgo.TransactionalID(kafkatest.Name()))
	kafkatest.Check(r.t, peer.BeginTransaction())
	r.Produce(peer, kafkatest.Records(r.topic, 0, kafkatest.Lines(0, records))...)
	return func(how kgo.TransactionEndTry) { kafkatest.Check(r.t, peer.EndTransaction(r.t.Context(), how)) }
}

func (r *rig) awaitEnd(end int64) {
	r.t.Helper()
	kafkatest.Eventually(r.t, "the transaction's marker", func() bool { return r.read().Partitions[0].End == end })
}

func (r *rig) wantLag(lag int64, atMost bool) {
	r.t.Helper()
	if p := r.read().Partitions[0]; p.Lag != lag || p.AtMost != atMost {
		r.t.Fatalf("got %+v, want a lag of %d", p, lag)
	}
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func TestMarkersAndAbortedOrOpenTransactionsAreNotLag(t *testing.T) {
	r := onRealKafka(t)
	r.begin(5)(kgo.TryCommit)
	r.awaitEnd(6)
	r.begin(5)(kgo.TryCommit)
	r.awaitEnd(12)
	r.begin(3000)(kgo.TryAbort)
	r.awaitEnd(3013)
	defer r.begin(7)(kgo.TryAbort)
	r.wantLag(10, false)
	g := r.read()
	if unread, atMost := g.Unread(t.Context(), g.Partitions); unread != 10 || atMost {
		t.Errorf("%d records are unread, want 10", unread)
	}
	for committed, lag := range map[int64]int64{3: 7, 5: 5, 10: 1, 11: 0, 500: 0, 3013: 0, 3015: 0} {
		r.commit(committed)
		r.wantLag(lag, false)
	}
}

func TestWhatRetentionHasDeletedIsNotLag(t *testing.T) {
	r := onRealKafka(t)
	r.Write(r.topic, 0, kafkatest.Lines(0, 20))
	r.commit(3)
	r.DeleteBefore(r.topic, 0, 15)
	r.wantLag(5, false)
}

func TestATopicThatMayNotBeReadStillHasALag(t *testing.T) {
	t.Parallel()
	e := kafkatest.Embed(t, 3)
	r := newRig(t, e.Cluster)
	r.Write(r.topic, 0, kafkatest.Lines(0, 20))
	e.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		e.Fake.KeepControl()
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: r.topic, Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: kerr.TopicAuthorizationFailed.Code}}}}
		return resp, nil, true
	})
	r.wantLag(20, true)
}

func TestAPendingTransactionIsReportedAndHoldsBackAMove(t *testing.T) {
	for name, before := range map[string]int64{"first": offsets.None, "later": 2} {
		t.Run(name, func(t *testing.T) {
			r := onRealKafka(t)
			r.Write(r.topic, 0, kafkatest.Lines(0, 20))
			if before != offsets.None {
				r.commit(before)
			}
			id := kafkatest.Name()
			peer := r.Peer(kgo.TransactionalID(id))
			producer, epoch, err := peer.ProducerID(t.Context())
			kafkatest.Check(t, err)
			_, err = peer.Request(t.Context(), &kmsg.AddOffsetsToTxnRequest{TransactionalID: id, ProducerID: producer, ProducerEpoch: epoch, Group: r.group})
			kafkatest.Check(t, err)
			resp, err := (&kmsg.TxnOffsetCommitRequest{
				TransactionalID: id, ProducerID: producer, ProducerEpoch: epoch, Group: r.group, Generation: -1,
				Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: r.topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 9, LeaderEpoch: -1}}}},
			}).RequestWith(t.Context(), peer)
			kafkatest.Check(t, err)
			kafkatest.Check(t, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))

			g := r.read()
			if p := g.Partitions[0]; !p.Pending || p.Committed != before {
				t.Errorf("got %+v, want offset %d and a pending transaction", p, before)
			}
			wantRefusal(t, g.Commit(t.Context(), r.moveTo(0)), "pending transaction")
		})
	}
}

func TestAMemberThatJoinsAfterTheGroupWasReadStopsAMoveAndADeletion(t *testing.T) {
	r := onRealKafka(t)
	r.Write(r.topic, 0, kafkatest.Lines(0, 20))
	idle := r.read()
	r.Peer(kgo.ConsumerGroup(r.group), kgo.ConsumeTopics(r.topic), kgo.DisableAutoCommit())
	kafkatest.Eventually(t, "an owner", func() bool { return r.read().Partitions[0].Owner != "" })
	wantRefusal(t, idle.Commit(t.Context(), r.moveTo(5)), "has members")
	wantRefusal(t, idle.DeleteTopic(t.Context(), r.topic), "has members")
}

func TestADeletedTopicLeavesNoOffsetToItsSuccessor(t *testing.T) {
	check := func(r *rig) {
		r.Write(r.topic, 0, kafkatest.Lines(0, 20))
		r.commit(20)
		kafkatest.Check(r.t, r.read().DeleteTopic(r.t.Context(), r.topic))
		r.Create(r.topic, 1)
		if offset := r.Committed(r.group, r.topic, 0); offset != offsets.None {
			r.t.Errorf("the offset is %d", offset)
		}
	}
	t.Run("real", func(t *testing.T) { check(onRealKafka(t)) })
	t.Run("three embedded brokers", func(t *testing.T) { check(newRig(t, kafkatest.Embed(t, 3).Cluster)) })
}
