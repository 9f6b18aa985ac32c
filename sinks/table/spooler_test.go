package table

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func (r *rig) segments() []string {
	names, err := filepath.Glob(r.path("data/spool/*.spool"))
	must(r.t, err)
	return names
}

func TestAnAgentConfirmsAtOnceAndPublishesAtFlush(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.agent("partition_by: part")
	must(t, sink.Flush(t.Context()))
	must(t, r.deliver(sink, numbered(0, 5000, 3)))
	r.wantRows(0)
	must(t, sink.Flush(t.Context()))
	if r.wantRows(5000); len(r.files()) != 3 || len(r.segments()) > 0 {
		t.Fatal(len(r.files()), r.segments())
	}
}

func TestAnAgentPublishesByAgeWhileIdle(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.agent("roll_age: 100ms")
	for n := int64(0); n < 30; n += 10 {
		must(t, r.deliver(sink, numbered(n, n+10, 1)))
		r.awaitRows(n + 10)
	}
}

func TestASpoolIsPublishedOnceByTheNextInstance(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.agent("")
	must(t, r.deliver(sink, numbered(0, 100, 1)))
	must(t, sink.Close(t.Context()))
	segment := r.segments()[0]
	whole, err := os.ReadFile(segment)
	must(t, err)
	torn := append(whole, whole[:50]...) //nolint:gocritic // whole is not used again
	must(t, os.WriteFile(segment, torn, 0o600))

	sink = r.agent("")
	r.awaitRows(100)
	r.awaitReport("unfinished write")
	must(t, sink.Flush(t.Context()))
	must(t, sink.Close(t.Context()))

	// It is as if that had crashed between its commit and the segment's deletion.
	must(t, os.WriteFile(segment, torn, 0o600))
	sink = r.agent("")
	must(t, r.deliver(sink, numbered(100, 200, 1)))
	must(t, sink.Flush(t.Context()))
	r.wantRows(200)
}

func TestAnAgentStoppedAtAnyMomentPublishesEachRowOnce(t *testing.T) {
	t.Parallel()
	r, n := newRig(t), int64(0)
	const settings = "partition_by: part, roll_rows: 100"
	for round := range 15 {
		sink := r.agent(settings)
		for range round % 6 {
			must(t, r.deliver(sink, numbered(n, n+90, 2)))
			n += 90
		}
		must(t, sink.Close(t.Context()))
	}
	must(t, r.agent(settings).Flush(t.Context()))
	r.wantRows(n)
}

func TestASmallSpoolIsPublishedBeforeItIsFull(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	table := r.runner("").table
	table.env.DataDir = r.path("data")
	sink, err := openSpooler(t.Context(), table, 64<<10)
	must(t, err)
	for n := int64(0); n < 5000; n += 100 {
		if must(t, r.deliver(sink, numbered(n, n+100, 1))); sink.spool.Size() > 80<<10 {
			t.Fatalf("the spool has %d bytes", sink.spool.Size())
		}
	}
	must(t, sink.Flush(t.Context()))
	must(t, sink.Close(t.Context()))
	r.wantRows(5000)
}

func TestAnAgentGoesOnWhileItsTableCannotBeWritten(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.agent("partition_by: part, roll_age: 100ms")
	must(t, os.MkdirAll(r.path("out"), 0o750))
	must(t, os.WriteFile(r.path("out/part=0"), nil, 0o600))
	must(t, r.deliver(sink, numbered(0, 10, 1)))
	r.awaitReport("part=0")
	must(t, r.deliver(sink, numbered(10, 20, 1)))
	must(t, os.Remove(r.path("out/part=0")))
	r.awaitRows(20)
}

func TestLeftoversGoToANewTableButNotToAnotherOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := new(event.Batch)
	other.Add(nil, 0, 0).SetField([]byte("n"), event.String("text"))
	must(t, r.deliver(r.open("path: other", component.Env{Once: true}), other))

	sink := r.agent("path: first")
	must(t, r.deliver(sink, numbered(0, 10, 1)))
	must(t, sink.Close(t.Context()))
	_, err := r.tryOpen("path: other", r.agentEnv())
	if wantError(t, err, "run with the former settings"); !component.IsFatal(err) {
		t.Fatal("it is not fatal")
	}
	must(t, r.agent("").Flush(t.Context()))
	r.wantRows(10)
}
