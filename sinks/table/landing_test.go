package table

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
)

func (r *rig) land(sink component.Lander, topicID string, id int32, from int64) (component.Landing, int64) {
	r.t.Helper()
	l, next, err := sink.Land(r.t.Context(), component.Partition{Topology: "web", Topic: "logs", TopicID: topicID, ID: id}, from)
	must(r.t, err)
	r.t.Cleanup(l.Close)
	return l, next
}

// feed writes records, and returns the offset that is committed then.
func (r *rig) feed(l component.Landing, first, end, parts int64, flush bool) int64 {
	r.t.Helper()
	if end > first {
		must(r.t, l.Write(r.t.Context(), numbered(first, end, parts)))
	}
	committed, err := l.Advance(r.t.Context(), end, flush)
	must(r.t, err)
	return committed
}

func TestEachRecordLandsOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	r, end := newRig(t), int64(0)
	const settings = "partition_by: part, roll_rows: 20"
	sink := r.runner(settings)
	rapid.Check(t, func(t *rapid.T) {
		l, next := r.land(sink, "id", 0, 0)
		if next != end {
			t.Fatalf("it resumes at %d, want %d", next, end)
		}
		to := next + rapid.Int64Range(0, 45).Draw(t, "records")
		end = r.feed(l, next, to, 2, rapid.IntRange(0, 9).Draw(t, "flush") == 9)
		if rapid.Bool().Draw(t, "closes") {
			l.Close()
		}
	})
	r.wantRows(end)
}

func TestAFormerOwnerCannotCommit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	former, _ := r.land(r.runner(""), "id", 0, 0)
	r.feed(former, 0, 10, 1, true)
	r.feed(former, 10, 20, 1, false)
	owner, next := r.land(r.runner(""), "id", 0, 0)
	if _, err := former.Advance(t.Context(), 20, true); !errors.Is(err, ledger.ErrFenced) {
		t.Fatal(err)
	}
	r.feed(owner, next, 30, 1, true)
	r.wantRows(30)
}

func TestTheFirstOffsetIsKeptUntilTheTopicIsAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, c := range []struct {
		id         string
		from, want int64
	}{{"a", 7, 7}, {"a", 50, 7}, {"", 50, 7}, {"b", 3, 3}} {
		if _, next := r.land(r.runner(""), c.id, 0, c.from); next != c.want {
			t.Fatalf("%+v: it resumes at %d", c, next)
		}
	}
}

func TestAgeCommitsRowsAndAnOffsetWithoutAny(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.runner("roll_age: 100ms")
	l, _ := r.land(sink, "id", 0, 0)
	r.feed(l, 0, 5, 1, false)
	eventually(t, "the rows", func() bool { return r.feed(l, 5, 5, 1, false) == 5 })
	eventually(t, "the offset", func() bool { return r.feed(l, 9, 9, 1, false) == 9 })
	if _, next := r.land(sink, "id", 0, 0); next != 9 || len(r.files()) != 1 {
		t.Fatal(next, r.files())
	}
	r.wantRows(5)
}

func TestNoFileHasMoreRowsThanTheCount(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l, _ := r.land(r.runner("partition_by: part, roll_rows: 100"), "id", 0, 0)
	if early, due := r.feed(l, 0, 198, 2, false), r.feed(l, 198, 500, 2, false); early != 0 || due != 500 {
		t.Fatal(early, due)
	}
	r.wantRows(500)
	for name, rows := range r.files() {
		if len(rows) > 100 || !strings.HasPrefix(name, "part="+string(rune('0'+rows[0]%2))+"/") || !strings.HasSuffix(name, ".parquet") {
			t.Errorf("%s has %d rows from %d", name, len(rows), rows[0])
		}
	}
}

func TestFilesHaveAboutTheSize(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l, _ := r.land(r.runner("roll_size: 256KiB"), "id", 0, 0)
	var committed int64
	for n := int64(0); n < 60_000; n += 200 {
		b := numbered(n, n+200, 1)
		for i := range b.Len() {
			b.At(i).SetField([]byte("id"), event.String(rand.Text()))
		}
		must(t, l.Write(t.Context(), b))
		committed = r.feed(l, n+200, n+200, 1, false)
	}
	r.wantRows(committed)
	full, files := 0, r.files()
	for name := range files {
		info, err := os.Stat(r.path("out/" + name))
		if must(t, err); info.Size() > 300<<10 {
			t.Errorf("%s has %d bytes", name, info.Size())
		} else if info.Size() > 190<<10 {
			full++
		}
	}
	if full < 4 || full < len(files)-2 {
		t.Errorf("%d of %d files are about full", full, len(files))
	}
}

func TestTooManyFoldersMakeALotDue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l, _ := r.land(r.runner("partition_by: n"), "id", 0, 0)
	if r.feed(l, 0, maxFolders-1, 1, false) != 0 {
		t.Fatal("it has committed early")
	}
	if must(t, l.Write(t.Context(), numbered(maxFolders, maxFolders+1, 1))); !l.(*landing).lot.due() {
		t.Fatal("it is not due")
	}
}

func TestPartitionsShareALittleMemoryAndOneSchema(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const settings, each = "partition_by: part, max_memory: 1MiB", 15_000
	sinks := []*relay{r.runner(settings), r.runner(settings)}
	var running sync.WaitGroup
	for id := range int64(4) {
		l, _ := r.land(sinks[id%2], "id", int32(id), 0)
		running.Go(func() {
			for n := id * each; n < (id+1)*each; n += 1000 {
				b := numbered(n, n+1000, 10)
				b.At(0).SetField([]byte{'c', byte('a' + id)}, event.Int(1))
				if err := l.Write(t.Context(), b); err != nil {
					t.Error(err)
				}
			}
			if _, err := l.Advance(t.Context(), each, true); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	r.wantRows(4 * each)
	ddl, err := sinks[0].DDL(t.Context(), "t", "")
	must(t, err)
	for _, text := range []string{"ca", "cb", "cc", "cd", "part=9"} {
		if !strings.Contains(ddl, text) {
			t.Errorf("%s is not in %s", text, ddl)
		}
	}
}

func BenchmarkLanding(b *testing.B) {
	r := newRig(b)
	l, _ := r.land(r.runner("partition_by: part"), "id", 0, 0)
	batch, next := numbered(0, 5000, 500), int64(0)
	b.ReportAllocs()
	for b.Loop() {
		must(b, l.Write(b.Context(), batch))
		next += 5000
		r.feed(l, next, next, 1, next%2_000_000 == 0)
	}
	b.ReportMetric(float64(next)/b.Elapsed().Seconds(), "rows/s")
}
