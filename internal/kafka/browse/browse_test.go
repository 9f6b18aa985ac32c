package browse

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

var epoch = time.Now().Add(-time.Hour).Truncate(time.Second)

type rig struct {
	*kt.Cluster
	t      *testing.T
	topic  string
	budget budget
}

func newRig(t *testing.T, c *kt.Cluster, partitions int32, settings ...string) *rig {
	b := pageBudget
	b.time = kt.Patience
	return &rig{c, t, c.Topic(partitions, settings...), b}
}

func onBoth(t *testing.T, partitions int32, test func(*rig)) {
	t.Parallel()
	t.Run("real", func(t *testing.T) { t.Parallel(); test(newRig(t, kt.Connect(t, kt.Real(t)), partitions)) })
	t.Run("embedded", func(t *testing.T) { t.Parallel(); test(newRig(t, kt.Embed(t, 3).Cluster, partitions)) })
}

// numbered returns lines that are as many milliseconds after the epoch as their number.
func (r *rig) numbered(from, to int, partition func(n int) int) []*kgo.Record {
	records := kt.Records(r.topic, 0, kt.Lines(from, to))
	for i, record := range records {
		record.Partition, record.Timestamp = int32(partition(from+i)), epoch.Add(time.Duration(from+i)*time.Millisecond)
	}
	return records
}

func first(int) int { return 0 }

func (r *rig) read(q Query) *Page {
	r.t.Helper()
	q.Topic = r.topic
	page, err := read(r.t.Context(), r.Client(), q, inPage, r.budget)
	kt.Check(r.t, err)
	return page
}

func values(p *Page) (lines []string) {
	for _, m := range p.Messages {
		lines = append(lines, m.Value.Data)
	}
	return lines
}

// walk pages to the end in the query's direction, and returns the values, oldest first.
func (r *rig) walk(q Query) (lines []string, stops []Stop) {
	r.t.Helper()
	for {
		page := r.read(q)
		if page.Backwards {
			lines, q.Cursor = append(values(page), lines...), page.Older
		} else {
			lines, q.Cursor = append(lines, values(page)...), page.Newer
		}
		if stops = append(stops, page.Stopped); page.Stopped == StopEnd {
			return lines, stops
		}
	}
}

func (r *rig) wantBothWays(q Query, want []string) {
	r.t.Helper()
	for _, q.From = range []From{Earliest, Latest} {
		got, _ := r.walk(q)
		kt.SameLines(r.t, got, want)
	}
}

func TestPagesMergeUnevenPartitionsByTime(t *testing.T) {
	onBoth(t, 5, func(r *rig) {
		r.Produce(r.Peer(), r.numbered(0, 600, func(n int) int { return []int{0, 0, 0, 1, 0, 2, 0}[n%7] + n/500 })...)
		r.wantBothWays(Query{Limit: 70}, kt.Lines(0, 600))

		latest := r.read(Query{})
		kt.SameLines(r.t, values(latest), kt.Lines(550, 600))
		older := r.read(Query{Cursor: latest.Older})
		if !latest.AtEnd || older.AtEnd || older.Remaining != 500 || r.read(Query{From: Earliest}).Older != "" {
			r.t.Errorf("the ends are wrong: %v, %v, %d", latest.AtEnd, older.AtEnd, older.Remaining)
		}
		kt.SameLines(r.t, values(r.read(Query{Cursor: older.Newer})), kt.Lines(550, 600))

		timed := r.read(Query{From: AtTime, Time: epoch.Add(300 * time.Millisecond), Limit: 5})
		kt.SameLines(r.t, values(timed), kt.Lines(300, 305))
		kt.SameLines(r.t, values(r.read(Query{Cursor: timed.Older, Limit: 5})), kt.Lines(295, 300))
		kt.SameLines(r.t, values(r.read(Query{From: AtTime, Time: time.Now().Add(time.Hour)})), nil)
		kt.SameLines(r.t, values(r.read(Query{From: AtOffset, Offset: 2, Partition: new(int32(1)), Limit: 2})), []string{"line 000017", "line 000024"})
		kt.SameLines(r.t, values(r.read(Query{From: AtOffset, Offset: 1 << 62})), nil)
	})
}

func TestOnlyCommittedRecordsShowAndFollowingGetsTheNextCommit(t *testing.T) {
	onBoth(t, 3, func(r *rig) {
		peer := r.Peer(kgo.TransactionalID(kt.Name()))
		begin := func(from, to int) {
			kt.Check(r.t, peer.BeginTransaction())
			r.Produce(peer, r.numbered(from, to, func(n int) int { return n % 2 })...)
		}
		begin(0, 10)
		kt.Check(r.t, peer.EndTransaction(r.t.Context(), kgo.TryCommit))
		begin(1000, 6000)
		kt.Check(r.t, peer.EndTransaction(r.t.Context(), kgo.TryAbort))
		begin(10, 20)
		kt.Check(r.t, peer.EndTransaction(r.t.Context(), kgo.TryCommit))
		begin(20, 30)
		r.wantBothWays(Query{Limit: 3}, kt.Lines(0, 20))
		for _, offset := range []int64{5, 6, 2513, 9999} { // a marker, aborted, open, to come
			if m, err := Get(r.t.Context(), r.Client(), r.topic, 0, offset); !errors.Is(err, ErrNotFound) {
				r.t.Errorf("offset %d: got %v, %v", offset, m, err)
			}
		}

		page := r.read(Query{Cursor: r.read(Query{}).Newer, Wait: 50 * time.Millisecond})
		kt.SameLines(r.t, values(page), nil)
		ended := make(chan error, 1)
		go func() { ended <- peer.EndTransaction(r.t.Context(), kgo.TryCommit) }()
		var got []string
		for len(got) < 10 {
			if page = r.read(Query{Cursor: page.Newer, Wait: MaxWait}); len(page.Messages) == 0 {
				r.t.Fatal("the poll has ended with nothing")
			}
			got = append(got, values(page)...)
		}
		kt.Check(r.t, <-ended)
		kt.SameLines(r.t, slices.Sorted(slices.Values(got)), kt.Lines(20, 30))
	})
}

func TestASearchGoesOnFromWhereItsBudgetEnded(t *testing.T) {
	onBoth(t, 2, func(r *rig) {
		records := r.numbered(0, 3000, func(n int) int { return n % 2 })
		for _, record := range records {
			record.Headers = []kgo.RecordHeader{{Key: "pad", Value: bytes.Repeat([]byte("."), 1500)}}
		}
		records[7].Key = []byte("im GRÜNEN")
		records[1500].Headers[0].Key = "Grün"
		records[2998].Headers[0].Value = []byte("\xff\x00grün")
		r.Produce(r.Peer(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(100_000)), records...)
		r.wantBothWays(Query{Search: "LINE 00299"}, kt.Lines(2990, 3000))
		for stop, b := range map[Stop]budget{
			StopRecords: {500, 1 << 30, 1 << 30, time.Hour}, StopBytes: {1e9, 1 << 20, 1 << 30, time.Hour}, StopTime: {1e9, 1 << 30, 1 << 30, 0},
		} {
			r.budget = b
			for _, from := range []From{Earliest, Latest} {
				got, stops := r.walk(Query{From: from, Search: "grÜn"})
				kt.SameLines(r.t, slices.Sorted(slices.Values(got)), []string{"line 000007", "line 001500", "line 002998"})
				if stops[0] != stop {
					r.t.Errorf("it stopped for %v, want %s", stops, stop)
				}
			}
		}
	})
}

func TestAMessageKeepsNullsRepeatsAndBinaryAndCanBeHadWhole(t *testing.T) {
	onBoth(t, 1, func(r *rig) {
		long := "x" + strings.Repeat("é", 10_000)
		r.Produce(r.Peer(),
			&kgo.Record{Topic: r.topic, Timestamp: time.UnixMilli(1500), Key: []byte{}, Headers: []kgo.RecordHeader{{Key: "a"}, {Key: "a", Value: []byte{0, 1}}}},
			&kgo.Record{Topic: r.topic, Value: []byte(long), Headers: make([]kgo.RecordHeader, 40)})
		page := r.read(Query{})
		got, err := json.Marshal(page.Messages[0])
		kt.Check(r.t, err)
		name := `{"name":{"encoding":"text","data":"a","size":1,"cut":false},"value":`
		kt.SameLines(r.t, []string{string(got)}, []string{`{"partition":0,"offset":0,"time":"1970-01-01T00:00:01.5Z",` +
			`"key":{"encoding":"text","data":"","size":0,"cut":false},"value":null,"headers":[` +
			name + `null},` + name + `{"encoding":"base64","data":"AAE=","size":2,"cut":false}}],"header_count":2}`})
		if m := page.Messages[1]; *m.Value != (Data{"text", long[:8191], len(long), true}) || len(m.Headers) != 32 || m.HeaderCount != 40 {
			r.t.Errorf("got %d bytes and %d headers", len(m.Value.Data), len(m.Headers))
		}
		m, err := Get(r.t.Context(), r.Client(), r.topic, 0, 1)
		if kt.Check(r.t, err); *m.Value != (Data{"text", long, len(long), false}) || len(m.Headers) != 40 {
			r.t.Errorf("got %d bytes and %d headers", len(m.Value.Data), len(m.Headers))
		}
	})
}

func TestEveryCodecIsReadAndABatchThatInflatesHugelyIsLeftOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, kt.Embed(t, 1).Cluster, 1, "max.message.bytes=50000000")
	for i, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		peer := r.Peer(kgo.ProducerBatchCompression(codec), kgo.ProducerBatchMaxBytes(40<<20))
		if codec == kgo.SnappyCompression() { // the quickest; the consumer's tests have the others
			r.Produce(peer, &kgo.Record{Topic: r.topic, Value: make([]byte, 33<<20)})
		}
		r.Produce(peer, r.numbered(100*i, 100*i+100, first)...)
	}
	page := r.read(Query{From: Earliest, Limit: MaxLimit})
	kt.SameLines(t, values(page), kt.Lines(0, 400))
	if strings.Count(fmt.Sprint(page.Warnings), "more than 32 MiB") != 1 {
		t.Errorf("got the warnings %q", page.Warnings)
	}
}

func TestLargeBatchesInSeveralPartitionsAllGetTheirTurn(t *testing.T) {
	onBoth(t, 4, func(r *rig) {
		records := r.numbered(0, 12, func(n int) int { return n % 4 })
		for _, record := range records {
			record.Key = make([]byte, 700<<10)
			rand.Read(record.Key)
		}
		r.Produce(r.Peer(kgo.ProducerBatchCompression(kgo.NoCompression())), records...)
		r.wantBothWays(Query{Limit: 5}, kt.Lines(0, 12))
	})
}

func TestCompactedAndDeletedOffsetsArePassedOver(t *testing.T) {
	t.Parallel()
	settings := []string{"cleanup.policy=compact,delete", "segment.ms=100", "min.cleanable.dirty.ratio=0"}
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		newRig(t, kt.Connect(t, kt.Real(t)), 1, settings...).passOverGaps(func() {})
	})
	t.Run("embedded", func(t *testing.T) {
		e := kt.Embed(t, 1)
		newRig(t, e.Cluster, 1, settings[0]).passOverGaps(e.Fake.Compact)
	})
}

func (r *rig) passOverGaps(compact func()) {
	records := r.numbered(0, 5000, first)
	for i, record := range records {
		if record.Key = []byte("same"); i < 10 || i >= 4990 {
			record.Key = record.Value
		}
		if i >= 4990 { // a later time makes Kafka close the segment
			record.Timestamp = time.Now()
		}
	}
	r.Produce(r.Peer(), records[:4990]...)
	r.Produce(r.Peer(), records[4990:]...)
	compact()
	kt.Eventually(r.t, "compaction", func() bool { return len(r.read(Query{From: Earliest}).Messages) == 21 })
	r.wantBothWays(Query{Limit: 4}, append(kt.Lines(0, 10), kt.Lines(4989, 5000)...))
	page := r.read(Query{From: Earliest, Limit: 2})
	r.DeleteBefore(r.topic, 0, 7)
	kt.SameLines(r.t, values(r.read(Query{Cursor: page.Newer, Limit: 2})), kt.Lines(7, 9))
}

func TestAPartitionThatFailsIsNamedAndKeepsItsPlace(t *testing.T) {
	t.Parallel()
	e := kt.Embed(t, 2)
	r := newRig(t, e.Cluster, 2)
	kt.Check(t, errors.Join(e.Fake.MoveTopicPartition(r.topic, 0, 0), e.Fake.MoveTopicPartition(r.topic, 1, 1)))
	r.Produce(r.Peer(), r.numbered(0, 10, func(n int) int { return n / 5 })...)
	e.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{Topic: r.topic, Partitions: []kmsg.FetchResponseTopicPartition{{Partition: 1, ErrorCode: kerr.NotLeaderForPartition.Code}}}}
		return resp, nil, e.Fake.CurrentNode() == 1
	})
	page := r.read(Query{From: Earliest})
	if len(page.Warnings) != 1 || !strings.Contains(page.Warnings[0], "partition 1") {
		t.Errorf("got the warnings %q", page.Warnings)
	}
	kt.SameLines(t, append(values(page), values(r.read(Query{Cursor: page.Newer}))...), kt.Lines(0, 10))
}

func TestAPollWaitsInOneFetchAndEndsWithItsCaller(t *testing.T) {
	t.Parallel()
	e := kt.Embed(t, 1)
	r := newRig(t, e.Cluster, 2)
	ctx, cancel := context.WithCancel(t.Context())
	var wait atomic.Int32
	e.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		wait.Store(req.(*kmsg.FetchRequest).MaxWaitMillis)
		cancel()
		return nil, nil, false
	})
	if _, err := Read(ctx, r.Client(), Query{Topic: r.topic, From: Earliest, Wait: MaxWait}); !errors.Is(err, context.Canceled) || wait.Load() < 1000 {
		t.Errorf("got %v, and a fetch that waits for %d ms", err, wait.Load())
	}
}

func TestWrongQueriesAreRefusedAndCreateNoTopic(t *testing.T) {
	onBoth(t, 2, func(r *rig) {
		absent, cursor := kt.Name(), r.read(Query{}).Newer
		for want, queries := range map[error][]Query{
			ErrNotFound: {{Topic: absent}, {Topic: r.topic, Partition: new(int32(2))}, {Topic: r.topic, Partition: new(int32(-1))}},
			ErrInvalid: {
				{}, {Topic: "a/b"}, {Topic: r.topic, Limit: MaxLimit + 1}, {Topic: r.topic, Wait: time.Hour}, {Topic: r.topic, From: "middle"},
				{Topic: r.topic, From: AtOffset, Offset: -1}, {Topic: r.topic, Search: strings.Repeat("x", MaxSearch+1)},
				{Topic: r.topic, Cursor: "<b>"}, {Topic: r.topic, Cursor: cursor, Partition: new(int32(0))}, {Topic: r.Topic(2), Cursor: cursor},
			},
		} {
			for _, q := range queries {
				if _, err := Read(r.t.Context(), r.Client(), q); !errors.Is(err, want) {
					r.t.Errorf("%+v: got %v, want %v", q, err, want)
				}
			}
		}
		if topics, err := r.Client().Topics(r.t.Context()); err != nil || slices.Contains(topics, absent) {
			r.t.Errorf("the topic was created, or: %v", err)
		}
	})
}
