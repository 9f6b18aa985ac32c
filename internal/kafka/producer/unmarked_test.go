package producer_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

func TestAfterAFailureTheLastTransactionIsEndedAgainAsItEnded(t *testing.T) {
	const partition, group = "AddPartitionsToTxn ", "AddOffsetsToTxn "
	for cut, c := range map[kmsg.Key]struct {
		requests string
		lines    int
	}{
		kmsg.AddPartitionsToTxn: {partition + group + "commit ", 1},
		kmsg.Produce:            {"", 1}, // an abort could hit committed records that only lack their marker
		kmsg.AddOffsetsToTxn:    {partition + "abort ", 1},
		kmsg.TxnOffsetCommit:    {partition + group + "abort ", 1},
		kmsg.EndTxn:             {"commit " + partition + group + "commit ", 2},
	} {
		t.Run(cut.Name(), func(t *testing.T) {
			r := newRig(t, 1)
			transactions := producer.NewTransactions(r.Client(), "id", r.topic)
			defer transactions.Close(t.Context())
			restart := func() *producer.Producer {
				p, err := transactions.Restart(t.Context(), producer.Options{Report: r.monitor.Part(monitor.Sink, "once")})
				kt.Check(t, err)
				t.Cleanup(p.Close)
				return p
			}
			p := restart()
			commit := func(n int) error {
				s := r.shipments.Get()
				s.Add(0, &producer.Record{Topic: r.topic, Value: []byte(kt.Lines(n, n+1)[0]), UnixMilli: 1})
				err := transactions.Enlist(t.Context(), s)
				if err == nil && n == 1 && cut == kmsg.Produce {
					return errors.New("nothing is stored")
				} else if err == nil {
					kt.Check(t, r.outcome(p.Send(s)))
					err = transactions.Commit(t.Context(), int64(n))
				}
				return err
			}
			kt.Check(t, commit(0))
			if cut != kmsg.Produce {
				r.Fake.ControlKey(int16(cut), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
			}
			if err := commit(1); err == nil {
				t.Fatal("the second transaction has not failed")
			} else if cut != kmsg.Produce && !strings.Contains(err.Error(), "the broker at 127.0.0.1:") {
				t.Errorf("%q does not name the broker that hung up", err)
			}
			p.Close()

			var requests atomic.Value
			requests.Store("")
			r.Fake.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
				r.Fake.KeepControl()
				word := map[kmsg.Key]string{kmsg.AddPartitionsToTxn: partition, kmsg.AddOffsetsToTxn: group}[kmsg.Key(req.Key())]
				if end, is := req.(*kmsg.EndTxnRequest); is {
					word = map[bool]string{true: "commit ", false: "abort "}[end.Commit]
				}
				requests.Store(fmt.Sprint(requests.Load(), word))
				return nil, nil, false
			})
			if p = restart(); requests.Load() != c.requests {
				t.Errorf("the restart has sent %q, want %q", requests.Load(), c.requests)
			}
			kt.Check(t, commit(2))
			r.holds(append(kt.Lines(0, c.lines), kt.Lines(2, 3)...))
		})
	}
}

func TestAGroupsTransactionsGoOnAfterAFailureWhereverItsCoordinatorIs(t *testing.T) {
	r, group := newRig(t, 1), "group"
	for r.Fake.CoordinatorFor(group) == r.Fake.CoordinatorFor("id") {
		group += "+"
	}
	transactions := producer.NewGroupTransactions(r.Client(), "id", group)
	defer transactions.Close(t.Context())
	commit := func(next int64) error {
		p, err := transactions.Restart(t.Context(), producer.Options{Report: r.monitor.Part(monitor.Sink, "once")})
		kt.Check(t, err)
		defer p.Close()
		offsets := map[kafka.Partition]producer.Offset{{Topic: r.topic}: {Next: next}}
		return transactions.CommitOffsets(t.Context(), offsets, func() (string, int32, bool) { return "", -1, true })
	}
	r.Fake.ControlKey(int16(kmsg.TxnOffsetCommit), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("hang up"), true })
	if commit(1) == nil {
		t.Fatal("the first transaction has not failed")
	}
	kt.Check(t, commit(2))
	if got := r.Committed(group, r.topic, 0); got != 2 {
		t.Errorf("the group is at %d", got)
	}
}
