package producer_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafka/producer"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

// A second abort in the other cases could hit records that are committed, and only lack their marker.
func TestOnlyATransactionThatIsSurelyAbortedIsAbortedAgain(t *testing.T) {
	for cut, want := range map[kmsg.Key]int32{kmsg.AddPartitionsToTxn: 0, kmsg.AddOffsetsToTxn: 1, kmsg.EndTxn: 0} {
		t.Run(cut.Name(), func(t *testing.T) {
			r := newRig(t, 1)
			transactions := producer.NewTransactions(r.Client(), "id", r.topic)
			defer transactions.Close(t.Context())
			attempt := func(lines []string) error {
				p, err := transactions.Restart(t.Context(), producer.Options{Report: r.monitor.Part(monitor.Sink, "once")})
				kt.Check(t, err)
				defer p.Close()
				s := r.shipments.Get()
				s.Add(0, &producer.Record{Topic: r.topic, Value: []byte(lines[0]), UnixMilli: 1})
				if err := transactions.Enlist(t.Context(), s); err != nil {
					return err
				}
				kt.Check(t, r.outcome(p.Send(s)))
				return transactions.Commit(t.Context(), 1)
			}
			r.Fake.ControlKey(int16(cut), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
			if attempt(kt.Lines(0, 1)) == nil {
				t.Fatal("the first transaction has not failed")
			}

			var aborts atomic.Int32
			r.Fake.ControlKey(int16(kmsg.EndTxn), func(req kmsg.Request) (kmsg.Response, error, bool) {
				if r.Fake.KeepControl(); !req.(*kmsg.EndTxnRequest).Commit {
					aborts.Add(1)
				}
				return nil, nil, false
			})
			kt.Check(t, attempt(kt.Lines(1, 2)))
			kt.Check(t, attempt(kt.Lines(2, 3)))
			if r.holds(kt.Lines(1, 3)); aborts.Load() != want {
				t.Errorf("got %d aborts, want %d", aborts.Load(), want)
			}
		})
	}
}
