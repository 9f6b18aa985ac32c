package table

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// waysIn open a sink, and return what writes a batch and publishes it.
var waysIn = map[string]func(r *rig, settings string) func(*event.Batch){
	"landing": func(r *rig, settings string) func(*event.Batch) {
		l, next := r.land(r.runner(settings), "id", 0, 0)
		return func(b *event.Batch) {
			must(r.t, l.Write(r.t.Context(), b))
			next = r.feed(l, next+1, next+1, 1, true)
		}
	},
	"relay": func(r *rig, settings string) func(*event.Batch) {
		sink := r.open(settings, component.Env{Once: true})
		return func(b *event.Batch) { must(r.t, r.deliver(sink, b)) }
	},
	"spooler": func(r *rig, settings string) func(*event.Batch) {
		sink := r.agent(settings)
		return func(b *event.Batch) {
			must(r.t, r.deliver(sink, b))
			must(r.t, sink.Flush(r.t.Context()))
		}
	},
}

func (r *rig) wantColumn(column string) {
	r.t.Helper()
	s, err := r.configure("")
	must(r.t, err)
	ddl, err := s.DDL(r.t.Context(), "t", "")
	if must(r.t, err); !strings.Contains(ddl, column) {
		r.t.Errorf("%s is not in %s", column, ddl)
	}
}

// withLateColumn has more than a piece of rows before the field late first comes.
func withLateColumn(first int64) *event.Batch {
	b := numbered(first, first+2000, 1)
	b.At(1900).SetField([]byte("late"), event.Int(1))
	b.At(1901).SetField([]byte("late"), event.Float(1.5))
	return b
}

func TestALaterBatchAddsAColumnInItsMiddle(t *testing.T) {
	t.Parallel()
	for name, open := range waysIn {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			write := open(r, "")
			write(numbered(0, 10, 1))
			write(withLateColumn(10))
			r.wantRows(2010)
			r.wantColumn("`late` DOUBLE")
		})
	}
}

func TestANewlyNamedColumnIsAddedThoughEveryEventFits(t *testing.T) {
	t.Parallel()
	for name, open := range waysIn {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			waysIn["relay"](r, "columns: [n]")(numbered(0, 10, 1))
			open(r, "columns: [n, part]")(numbered(10, 20, 1))
			r.wantRows(20)
			r.wantColumn("`part` BIGINT")
		})
	}
}

func TestNothingIsSpooledOfABatchWhoseColumnCannotBeStored(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.agent("")
	must(t, r.deliver(sink, numbered(0, 10, 1)))
	before := sink.spool.Size()
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := sink.Send(stopped, withLateColumn(10)); !errors.Is(err, context.Canceled) || sink.spool.Size() != before {
		t.Fatalf("the error is %v, and the spool has grown from %d bytes to %d", err, before, sink.spool.Size())
	}
}
