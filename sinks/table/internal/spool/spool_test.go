package spool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
)

type report struct {
	component.Reporter
	torn, lost int
}

func (r *report) Warn(string, error) { r.torn++ }
func (r *report) Lost(string, error) { r.lost++ }

type fataler interface{ Fatal(...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func open(t fataler, dir string, size int64) *Spool {
	s, err := Open(dir, "here", size)
	must(t, err)
	return s
}

func put(t fataler, s *Spool, rows string) {
	ticket, err := s.Append(context.Background(), []byte(rows))
	must(t, err)
	must(t, s.Sync(ticket))
}

func read(t fataler, r *Reader, most int) (rows []string) {
	for len(rows) < most {
		data, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		rows = append(rows, string(data))
	}
	return rows
}

func TestWhatIsSyncedIsPublishedOnceThroughRestarts(t *testing.T) {
	newDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		dir := newDir()
		var mark Mark
		var want, published, held []string
		var s *Spool
		var r *Reader
		start := func() {
			s, held = open(t, dir, 32*100), nil
			must(t, s.Release(mark))
			r = s.Read(mark, nil)
		}
		commit := func() { published, held, mark = append(published, held...), nil, r.Mark() }
		start()
		for i := range 10 {
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0, 1:
				want = append(want, strconv.Itoa(i)+strings.Repeat(" ", 30))
				put(t, s, want[len(want)-1])
			case 2:
				held = append(held, read(t, r, rapid.IntRange(1, 4).Draw(t, "frames"))...)
				commit()
				must(t, s.Release(mark))
			case 3:
				held = append(held, read(t, r, 1)...)
				commit()
				fallthrough
			case 4:
				r.Close()
				must(t, s.Close())
				start()
			}
		}
		held = append(held, read(t, r, 100)...)
		commit()
		r.Close()
		if must(t, s.Release(mark)); !slices.Equal(published, want) || s.Size() != 0 {
			t.Fatalf("published %q, want %q; %d bytes are left", published, want, s.Size())
		}
	})
}

func TestATornTailIsLeftOutAndDamageCostsOneFrame(t *testing.T) {
	for name, c := range map[string]struct {
		harm       func([]byte) []byte
		want       string
		torn, lost int
	}{
		"torn data":   {func(b []byte) []byte { return b[:len(b)-1] }, "one two later", 1, 0},
		"torn header": {func(b []byte) []byte { return b[:len(b)-10] }, "one two later", 1, 0},
		"data":        {func(b []byte) []byte { b[bytes.Index(b, []byte("two"))]++; return b }, "one three later", 0, 1},
		"length":      {func(b []byte) []byte { b[bytes.Index(b, []byte("two"))-headerSize+2]++; return b }, "one three later", 0, 1},
	} {
		dir := t.TempDir()
		s := open(t, dir, 1<<20)
		for _, rows := range []string{"one", "two", "three"} {
			put(t, s, rows)
		}
		must(t, s.Close())
		path := filepath.Join(dir, s.segments[0].name())
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, c.harm(data), 0o600))
		s, told := open(t, dir, 1<<20), new(report)
		put(t, s, "later")
		if got := strings.Join(read(t, s.Read(0, told), 9), " "); got != c.want || told.torn != c.torn || told.lost != c.lost {
			t.Errorf("%s: got %q and %+v", name, got, told)
		}
	}
}

func TestAppendWaitsWhileTheSpoolIsFull(t *testing.T) {
	s := open(t, t.TempDir(), 100)
	put(t, s, strings.Repeat("x", 100))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Append(ended, nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { _, err := s.Append(t.Context(), nil); done <- err }()
	r := s.Read(0, nil)
	read(t, r, 1)
	must(t, s.Release(r.Mark()))
	must(t, <-done)
}

func TestACloneGetsItsOwnIDOnceItIsEmpty(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir, 1<<20)
	put(t, first, "rows")
	moved, err := Open(dir, "there", 1<<20)
	must(t, err)
	r := moved.Read(0, nil)
	read(t, r, 9)
	must(t, moved.Release(r.Mark()))
	if clone, err := Open(dir, "there", 1<<20); err != nil || moved.ID() != first.ID() || clone.ID() == first.ID() {
		t.Fatal(err, first.ID(), moved.ID())
	}
}

func TestALaterVersionIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "spool.json"), []byte(`{"version":2,"id":7}`), 0o600))
	if _, err := Open(dir, "here", 1); !errors.Is(err, ErrVersion) {
		t.Fatal(err)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, []byte("s")), []byte("rows")))
	f.Fuzz(func(t *testing.T, file []byte) {
		end := int64(len(file))
		at, err := nextHeader(bytes.NewReader(file), -1, end)
		must(t, err)
		if data, err := readFrame(bytes.NewReader(file), at, end, nil); err == nil && !bytes.HasPrefix(file[at:], appendFrame(nil, data)) {
			t.Fatalf("read %q, which is not there", data)
		}
	})
}
