package runner

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// fence aborts the runners' transactions, as a coordinator does when they time out.
func (r *rig) fence() {
	peer := r.Peer()
	resp, err := kmsg.NewPtrListTransactionsRequest().RequestWith(r.t.Context(), peer)
	kt.Check(r.t, err)
	for _, listed := range resp.TransactionStates {
		if strings.HasPrefix(listed.TransactionalID, r.name) {
			req := kmsg.NewPtrInitProducerIDRequest()
			req.TransactionalID, req.TransactionTimeoutMillis = &listed.TransactionalID, 10000
			_, err := req.RequestWith(r.t.Context(), peer)
			kt.Check(r.t, err)
		}
	}
}

func TestAbortedTransactionsLeaveNoTraceInOutputOrState(t *testing.T) {
	r := onRealKafka(t, 2)
	r.each = func(context.Context, event.Event) {}
	m := r.start(`commit_interval: 100ms
bolts:
  before: {type: each, from: in, parallelism: 4, group_by: key}
  count: {type: tally, from: before}
  after: {type: each, from: count, parallelism: 4, group_by: key}`, false)
	for round := 1; round <= 3; round++ {
		r.send(100, 2)
		r.wantCounted()
		r.send(100, 2)
		r.fence()
	}
	r.send(100, 2)
	r.wantCounted()
	m.awaitLog("its input is processed again")
	m.stop()
}

func TestATransactionHoldsNothingBeyondUnfinishedWork(t *testing.T) {
	r := onRealKafka(t, 2)
	release := make(chan struct{})
	var passed atomic.Int64
	r.each = func(ctx context.Context, e event.Event) {
		if string(e.Body()) == "slow" {
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		passed.Add(1)
	}
	r.Write(r.in, 0, []string{"before", "slow", "after"})
	m := r.start("delivery: exactly-once\nspouts: {in: {max_events: 1, topics: "+r.in+"}}\nbolts: {work: {type: each, from: in, parallelism: 3}}", false)
	kt.Eventually(t, "the events around the slow one", func() bool { return passed.Load() == 2 })
	r.Write(r.in, 1, []string{"elsewhere"})
	kt.Eventually(t, "a commit for the other partition", func() bool { return r.Committed(r.name, r.in, 1) == 1 && len(r.Read(r.out)) >= 2 })
	if got, offset := kt.Values(r.Read(r.out)), r.Committed(r.name, r.in, 0); !slices.Equal(got, []string{"before", "elsewhere"}) || offset != 1 {
		t.Errorf("the output is %q at the offset %d", got, offset)
	}
	close(release)
	kt.Eventually(t, "the rest", func() bool { return len(r.Read(r.out)) >= 4 })
	kt.SameLines(t, kt.Values(r.Read(r.out)), []string{"before", "elsewhere", "slow", "after"})
	m.stop()
}

func TestWhatFailsInATransactionIsDeadLetteredInIt(t *testing.T) {
	r := onRealKafka(t, 1)
	r.out = r.Topic(1, "max.message.bytes=2000")
	r.each = func(_ context.Context, e event.Event) {
		if string(e.Body()) == "boom" {
			panic("boom")
		}
	}
	r.Write(r.in, 0, []string{"1", "boom", strings.Repeat("x", 5000), "2"})
	r.Produce(r.Peer(), &kgo.Record{Topic: r.in})
	r.once("delivery: exactly-once\nbolts: {work: {type: each, from: in}}\nsinks: {out: {type: kafka, compression: none, topic: " + r.out + "}}")
	kt.SameLines(t, kt.Values(r.await(r.out, 3)), []string{"1", "2", ""})
	letters := r.await(r.name+"-dead-letter", 2)
	if text := strings.Join(kt.Values(letters), "\n"); len(letters) != 2 || !strings.Contains(text, "panic: boom") || !strings.Contains(text, "max.message.bytes") {
		t.Fatalf("the dead letters are %.600s", text)
	}
	if !letters[0].Attrs.IsTransactional() || !letters[1].Attrs.IsTransactional() {
		t.Error("a dead letter is outside the transaction")
	}
}

func TestDeliverySaysWhetherSinksWriteInTheTransactions(t *testing.T) {
	for delivery, inside := range map[string]bool{"": true, "delivery: at-least-once\n": false} {
		t.Run(delivery, func(t *testing.T) {
			r := onRealKafka(t, 1)
			r.send(20, 1)
			m := r.once(delivery + counting + "\nsinks: {out: {type: kafka, from: count, compression: lz4, topic: " + r.out + "}, show: {type: stdout, from: count}}")
			r.wantCounted()
			if attrs := r.Read(r.out)[0].Attrs; attrs.IsTransactional() != inside || attrs.CompressionType() != 3 || strings.Count(m.logged(), `"line"`) != 20 {
				t.Errorf("a record has the attributes %v, or the other sink has not got all rows", attrs)
			}
		})
	}
}

func TestAPatternPicksUpNewTopicsAndPartitions(t *testing.T) {
	r := onRealKafka(t, 1)
	r.in = r.name + "-a"
	r.Create(r.in, 1)
	r.send(10, 1)
	m := r.start("spouts: {in: {pattern: '"+r.name+"-.*'}}\n"+counting, false)
	r.wantCounted()
	r.Grow(r.in, 2)
	r.Create(r.name+"-b", 1)
	r.Produce(r.Peer(), &kgo.Record{Topic: r.in, Partition: 1, Key: []byte("x")}, &kgo.Record{Topic: r.name + "-b", Key: []byte("x")})
	kt.Eventually(t, "the new topic and partition", func() bool { return len(r.Read(r.out)) == 12 })
	m.stop()
}

func TestHooksSeeWhatIsConsumedAndCommitted(t *testing.T) {
	for _, middle := range []string{"", counting} {
		t.Run(middle, func(t *testing.T) {
			r := onRealKafka(t, 1)
			var mu sync.Mutex
			committed := map[kafka.Partition]int64{}
			r.hooks = []Hooks{
				{Consumed: func(_ kafka.Partition, b *event.Batch) { b.At(1).Drop(); panic("a faulty hook") }},
				{Consumed: func(_ kafka.Partition, b *event.Batch) { b.At(0).Drop() }, Committed: func(offsets map[kafka.Partition]int64) {
					mu.Lock()
					defer mu.Unlock()
					maps.Copy(committed, offsets)
				}},
			}
			r.Write(r.in, 0, []string{"a", "b", "c"})
			r.once(middle).awaitLog("a faulty hook")
			if got := r.await(r.out, 2); len(got) != 2 || !maps.Equal(committed, map[kafka.Partition]int64{{Topic: r.in}: 3}) {
				t.Errorf("the output is %q, and the hook has seen the commits %v", kt.Values(got), committed)
			}
		})
	}
}
