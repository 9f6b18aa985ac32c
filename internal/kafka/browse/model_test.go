package browse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestPagesGiveEachCommittedMatchOnceWhateverTheTimesAndBudget(t *testing.T) {
	t.Parallel()
	cluster := kt.Embed(t, 1)
	peer := cluster.Peer(kgo.TransactionalID(kt.Name()), kgo.ProducerBatchCompression(kgo.NoCompression()))
	rapid.Check(t, func(t *rapid.T) {
		topic := cluster.Topic(3)
		q := Query{
			Topic: topic, Limit: rapid.IntRange(3, 30).Draw(t, "limit"), Search: rapid.SampledFrom([]string{"", "7"}).Draw(t, "search"),
			From: rapid.SampledFrom([]From{Earliest, Latest}).Draw(t, "from"),
		}
		var want, got [3][]string
		for i := range rapid.IntRange(0, 4).Draw(t, "transactions") {
			commit := rapid.Bool().Draw(t, "commit")
			records := kt.Records(topic, 0, kt.Lines(100*i, 100*i+rapid.IntRange(1, 20).Draw(t, "records")))
			for _, r := range records {
				r.Partition, r.Timestamp = rapid.Int32Range(0, 2).Draw(t, "partition"), epoch.AddDate(0, 0, -rapid.IntRange(0, 3).Draw(t, "age"))
				if commit && strings.Contains(string(r.Value), q.Search) {
					want[r.Partition] = append(want[r.Partition], string(r.Value))
				}
			}
			kt.Check(t, peer.BeginTransaction())
			cluster.Produce(peer, records...)
			kt.Check(t, peer.EndTransaction(t.Context(), kgo.TransactionEndTry(commit)))
		}
		b := rapid.SampledFrom([]budget{pageBudget, {}}).Draw(t, "budget")
		var messages []Message
		for done := false; !done; {
			page, err := read(t.Context(), cluster.Client(), q, inPage, b)
			if kt.Check(t, err); page.Backwards {
				messages, q.Cursor = append(page.Messages, messages...), page.Older
			} else {
				messages, q.Cursor = append(messages, page.Messages...), page.Newer
			}
			done = page.Stopped == StopEnd
		}
		for _, m := range messages {
			got[m.Partition] = append(got[m.Partition], m.Value.Data)
		}
		for i := range want {
			kt.SameLines(t, got[i], want[i])
		}
	})
}

func FuzzCursor(f *testing.F) {
	f.Add(cursor{true, 7, []int64{0, atEnd, 1 << 62}}.String())
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseCursor(text)
		if err != nil {
			if !errors.Is(err, ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		again, err := parseCursor(c.String())
		if err != nil || fmt.Sprint(again.backwards, again.scope, again.places) != fmt.Sprint(c.backwards, c.scope, c.places) || slices.Min(c.places) < atEnd {
			t.Fatalf("%#v has become %#v: %v", c, again, err)
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	const records, size = 200_000, 200
	c := kt.Embed(b, 1)
	topic := c.Topic(1)
	c.Write(topic, 0, slices.Repeat([]string{strings.Repeat("GET /index", size/10)}, records))
	for _, from := range []From{Earliest, Latest} {
		b.Run(string(from), func(b *testing.B) {
			b.SetBytes(records * size)
			for b.Loop() {
				if page, err := Read(b.Context(), c.Client(), Query{Topic: topic, From: from, Search: "absent"}); err != nil || page.Scanned != records {
					b.Fatal(page, err)
				}
			}
		})
	}
}
