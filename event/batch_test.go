package event_test

import (
	"bytes"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

// arena returns the batch's bytes, including those that no event shows.
func arena(b *event.Batch) []byte { return reflect.ValueOf(b).Elem().FieldByName("arena").Bytes() }

func TestAppendFromLeavesDroppedBytesBehind(t *testing.T) {
	var src, dst event.Batch
	src.Begin("log", "stream", time.Unix(0, 0))
	src.SetCommon("host", event.String("kept-host"))
	src.Add([]byte("secret-event"), 0, 1).Drop()
	e := src.Add([]byte("kept-word secret-body"), 1, 2)
	e.SetField([]byte("word"), event.Bytes(e.Body()[:9]))
	e.SetBody([]byte("kept-body"))
	e.SetKey([]byte("secret-key"))
	e.SetKey(nil)
	for _, name := range []string{"secret-name", "user.password", "user.id", "masked"} {
		set(t, e, name, event.String("secret-value"))
	}
	set(t, e, "user.id", event.String("kept-id"))
	set(t, e, "masked", event.String("kept-mask"))
	e.Delete(path(t, "secret-name"))
	e.Delete(path(t, "user.password"))
	src.AddPosition(event.Position{Key: "file"})
	src.Sweep()

	dst.AppendFrom(&src, 0, src.Len())
	if kept := arena(&dst); bytes.Contains(kept, []byte("secret")) || bytes.Count(kept, []byte("kept")) != 5 || len(dst.Positions()) > 0 {
		t.Errorf("the copy holds %q and the positions %v", kept, dst.Positions())
	}
}

func TestAppendFromLeavesADeletedCommonFieldBehind(t *testing.T) {
	var src, dst event.Batch
	src.SetCommon("file", event.String("secret"))
	src.SetCommon("host", event.String("secret"))
	src.SetCommon("app", event.String("shop"))
	for range 2 {
		e := src.Add([]byte("line"), 0, 1)
		e.Delete(event.Field("file"))
		set(t, e, "host", event.String("masked"))
	}
	src.At(0).Delete(event.Field("app"))

	dst.AppendFrom(&src, 0, src.Len())
	if kept := arena(&dst); bytes.Contains(kept, []byte("secret")) {
		t.Errorf("the copy holds %q", kept)
	}
	for i := range 2 {
		if got, want := dst.At(i).AppendJSON(nil), src.At(i).AppendJSON(nil); !bytes.Equal(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPositionsOutliveTheEventsAndTravelWithACopy(t *testing.T) {
	var b, copied event.Batch
	want := []event.Position{{Key: "file", Value: []byte("12")}}
	b.Add([]byte("line"), 0, 5).Drop()
	b.AddPosition(want[0])
	b.Sweep()
	copied.CopyFrom(&b)
	b.Reset()
	if copied.Len() != 0 || !reflect.DeepEqual(copied.Positions(), want) || len(b.Positions()) != 0 {
		t.Errorf("the copy has %d events and %v, and the reset batch %v", copied.Len(), copied.Positions(), b.Positions())
	}
}

func TestTimesOutOfRangeBecomeTheNearest(t *testing.T) {
	e := new(event.Batch).Add(nil, 0, 0)
	for year, want := range map[int]int64{1: math.MinInt64, 1970: 0, 9999: math.MaxInt64} {
		if e.SetTime(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)); e.Time().UnixNano() != want {
			t.Errorf("the year %d became %v", year, e.Time())
		}
	}
}

func TestAWarmBatchDoesNotAllocate(t *testing.T) {
	var b, copied, part event.Batch
	var builder event.Builder
	var text []byte
	line, name, status, host := []byte("GET /index.html 200"), []byte("method"), event.Field("status"), event.Field("host")
	allocations := testing.AllocsPerRun(10, func() {
		b.Reset()
		b.Begin("log", "stream", time.Unix(1, 0))
		b.SetCommon("host", event.String("web"))
		for i := range int64(1000) {
			b.Add(line, i, i+1)
		}
		b.Mark()
		for i := range b.Len() {
			e := b.At(i)
			builder.Reset()
			builder.OpenList()
			builder.Add(event.Bytes(e.Body()[:3]))
			e.SetField(name, builder.Close())
			if err := e.Set(status, event.Int(200)); err != nil || i%2 == 0 {
				e.Drop()
			}
			e.SetKey(e.Get(host).Bytes())
			e.Delete(host)
			text = e.AppendJSON(text[:0])
		}
		b.Sweep()
		copied.CopyFrom(&b)
		part.Reset()
		part.AppendFrom(&copied, 0, copied.Len())
	})
	if allocations != 0 || part.Len() != 500 {
		t.Errorf("got %v allocations and %d events, want 0 and 500", allocations, part.Len())
	}
}
