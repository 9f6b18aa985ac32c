package consumer

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// writer writes transactions to partition 0.
type writer struct {
	*rig
	peer *kgo.Client
	open bool
}

func (r *rig) newWriter() *writer {
	return &writer{rig: r, peer: r.Peer(kgo.TransactionalID(kt.Name()), kgo.TransactionTimeout(5*kt.Patience))}
}

func (w *writer) write(lines ...string) {
	w.t.Helper()
	if !w.open {
		kt.Check(w.t, w.peer.BeginTransaction())
	}
	w.open = true
	w.Produce(w.peer, kt.Records(w.topic, 0, lines)...)
}

func (w *writer) end(how kgo.TransactionEndTry) {
	w.t.Helper()
	kt.Check(w.t, w.peer.EndTransaction(w.t.Context(), how))
	w.open = false
}

func TestOnlyCommittedRecordsOfInterleavedTransactionsAreRead(t *testing.T) {
	r := onRealKafka(t, 1)
	a, b := r.newWriter(), r.newWriter()
	a.write("aborted")
	b.write(kt.Lines(0, 2)...)
	for range 3 { // so that the transaction spans several fetches
		a.write(noise(300 << 10))
	}
	r.Write(r.topic, 0, kt.Lines(2, 3))
	a.end(kgo.TryAbort)
	a.write(kt.Lines(3, 4)...)
	b.end(kgo.TryCommit)
	b.write("aborted")
	a.end(kgo.TryCommit)
	b.end(kgo.TryAbort)
	r.Write(r.topic, 0, kt.Lines(4, 5))
	r.join(&reader{}).awaitLines(kt.Lines(0, 5))
}

func TestOnceEndsOnAMarker(t *testing.T) {
	for how, want := range map[kgo.TransactionEndTry][]string{kgo.TryCommit: kt.Lines(0, 3), kgo.TryAbort: nil} {
		t.Run(fmt.Sprint("commit ", how), func(t *testing.T) {
			r := onRealKafka(t, 2)
			w := r.newWriter()
			w.write(kt.Lines(0, 3)...)
			w.end(how)
			// The marker is written after the transaction has been answered.
			probe := &rig{Cluster: r.Cluster, t: t, group: kt.Name(), topic: r.topic}
			probe.join(&reader{})
			probe.awaitCommit(0, 4)

			kt.SameLines(t, r.readOnce("earliest").lines(), want)
			if got := r.committed(0); got != 4 {
				t.Errorf("committed %d, want the offset after the marker", got)
			}
		})
	}
}

func TestAnOpenTransactionHoldsBackAllThatFollowsIt(t *testing.T) {
	r := onRealKafka(t, 1)
	r.Write(r.topic, 0, kt.Lines(0, 2))
	w := r.newWriter()
	w.write(kt.Lines(2, 4)...)
	r.Write(r.topic, 0, kt.Lines(4, 6))
	kt.SameLines(t, r.readOnce("earliest").lines(), kt.Lines(0, 2))
	m := r.join(&reader{})
	w.end(kgo.TryCommit)
	m.awaitLines(kt.Lines(2, 6))
}

// The cleaner keeps a producer's last batch even when it has emptied it, and a fetch ends with its
// segment. No two of the large records fit in one segment.
func TestGapsAndEmptiedBatchesOfACompactedTopicArePassed(t *testing.T) {
	r := onRealKafka(t, 1, "cleanup.policy=compact", "segment.bytes=1048576", "min.cleanable.dirty.ratio=0")
	record := func(key, value string) *kgo.Record {
		return &kgo.Record{Topic: r.topic, Key: []byte(key), Value: []byte(value)}
	}
	lines := kt.Lines(0, 4)
	lines[2] += noise(600 << 10)
	lines[3] += noise(600 << 10)
	r.Produce(r.Peer(), record("a", "old"), record("b", lines[0]), record("a", "old"), record("a", lines[1]))
	r.Produce(r.Peer(), record("c", noise(600<<10)))
	r.Produce(r.Peer(), record("c", lines[2]))
	r.Produce(r.Peer(), record("d", lines[3]))
	kt.Eventually(t, "compaction", func() bool { return len(r.Read(r.topic)) == len(lines) })

	kt.SameLines(t, r.readOnce("earliest").lines(), lines)
	if got := r.committed(0); got != 7 {
		t.Errorf("committed %d, want 7", got)
	}
}

func TestARecordBecomesAnEvent(t *testing.T) {
	r := onRealKafka(t, 2)
	at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	host := func(name string) []kgo.RecordHeader { return []kgo.RecordHeader{{Key: "host", Value: []byte(name)}} }
	records := []*kgo.Record{
		{Key: []byte("k"), Value: []byte("first"), Headers: host("web-1")},
		{Value: []byte("second"), Headers: host("web-2")},
		{Key: []byte("tombstone")},
	}
	for i, record := range records {
		record.Topic, record.Partition, record.Timestamp = r.topic, 1, at.Add(-time.Duration(i)*time.Second)
	}
	r.Produce(r.Peer(), records...)

	m := r.readOnce("earliest")
	kt.SameLines(t, m.lines(), []string{"first", "second", ""})
	for i, e := range m.events() {
		var fields []string
		for _, name := range []string{"host", "kafka.topic", "kafka.partition", "kafka.offset"} {
			path, err := event.ParsePath(name)
			kt.Check(t, err)
			fields = append(fields, e.Get(path).String())
		}
		kt.SameLines(t, fields, []string{[]string{"web-1", "web-2", ""}[i], r.topic, "1", fmt.Sprint(i)})
		if !reflect.DeepEqual(e.Key(), records[i].Key) || !e.Time().Equal(records[i].Timestamp) {
			t.Errorf("event %d has the key %q and the time %v", i, e.Key(), e.Time())
		}
		if want := (event.Origin{Log: r.topic + "/1", Stream: r.topic + "/1", Start: int64(i), End: int64(i + 1)}); e.Origin() != want {
			t.Errorf("got the origin %v, want %v", e.Origin(), want)
		}
	}
}

func TestReadingFollowsLeadersThatMove(t *testing.T) {
	t.Parallel()
	cluster := kt.Embed(t, 3)
	r := &rig{Cluster: cluster.Cluster, t: t, group: "g", topic: cluster.Topic(1)}
	m, lines := r.join(&reader{}), kt.Lines(0, 30)
	for i, part := range slices.Collect(slices.Chunk(lines, 10)) {
		kt.Check(t, cluster.Fake.MoveTopicPartition(r.topic, 0, int32(i)))
		cluster.Fake.RehashCoordinators()
		r.Write(r.topic, 0, part)
		m.awaitLines(lines[:10*(i+1)])
	}
	r.awaitCommit(0, 30)
}

// noise returns text that does not compress.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}
