package disk

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/millrace-io/millrace/event"
)

// stored is a closed log, with the place of each of its frames.
type stored struct {
	t      *testing.T
	dir    string
	frames []storedFrame
}

type storedFrame struct {
	segment
	piece
}

func (s *stored) index() {
	v, err := Inspect(s.dir, 0)
	must(s.t, err)
	must(s.t, walk(v.folder, v.survey.segments, 0, func(seg *segment, p *piece) bool {
		s.frames = append(s.frames, storedFrame{*seg, *p})
		return true
	}))
}

// store makes three segments of six frames of five lines, the last with only four frames.
func store(t *testing.T) *stored {
	s := &stored{t: t, dir: t.TempDir()}
	r := newRig(t, osFolder(s.dir), Options{}, 0)
	r.fill(1, 80)
	must(t, r.Close())
	if s.index(); s.frames[6].offset != 0 || s.frames[12].offset != 0 {
		t.Fatal("the segments do not have six frames each")
	}
	return s
}

func (s *stored) path(frame int) string { return filepath.Join(s.dir, s.frames[frame].name) }

// edit replaces a segment's bytes from the start of a frame on.
func (s *stored) edit(frame int, change func(rest []byte, size int) []byte) {
	data, err := os.ReadFile(s.path(frame))
	must(s.t, err)
	p := s.frames[frame].piece
	must(s.t, os.WriteFile(s.path(frame), append(data[:p.offset:p.offset], change(data[p.offset:], int(p.size))...), 0o600))
}

func flip(at int) func([]byte, int) []byte {
	return func(p []byte, size int) []byte {
		p[(at+size)%size] ^= 0x10
		return p
	}
}

func TestDamageCostsOnlyTheFramesThatItHits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		frame, lost int
		change      func(rest []byte, size int) []byte
	}{
		"the magic":                 {2, 1, flip(0)},
		"the version":               {2, 1, flip(3)},
		"the sequence":              {2, 1, flip(4)},
		"the length":                {2, 1, flip(49)},
		"the header's checksum":     {2, 1, flip(57)},
		"the positions":             {2, 1, flip(headerSize + 1)},
		"the events":                {2, 1, flip(-1)},
		"the very first frame":      {0, 1, flip(0)},
		"a segment's last frame":    {5, 1, flip(-1)},
		"the last segment's first":  {12, 1, flip(20)},
		"the last segment's middle": {13, 1, flip(-1)},
		"the very last frame":       {15, 1, flip(-1)},
		"zeros over two frames":     {7, 2, func(p []byte, size int) []byte { clear(p[100 : size+200]); return p }},
		"bytes taken out":           {7, 1, func(p []byte, _ int) []byte { return slices.Delete(p, 100, 150) }},
		"a segment cut short":       {9, 3, func(p []byte, _ int) []byte { return p[:100] }},
		"a frame taken out":         {8, 1, func(p []byte, size int) []byte { return p[size:] }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := store(t)
			s.edit(c.frame, c.change)
			s.wantLost(5*c.frame+1, 5*(c.frame+c.lost))
		})
	}
}

func (s *stored) wantLost(first, last int) {
	t := s.t
	t.Helper()
	want := fmt.Sprintf("%d events are lost, sequences %d to %d", last-first+1, first, last)
	v, err := Inspect(s.dir, 0)
	must(t, err)
	var found []Damage
	must(t, v.Scan(1, func(*event.Batch) bool { return true }, func(d Damage) { found = append(found, d) }))
	if len(found) != 1 || !strings.HasSuffix(found[0].String(), want) {
		t.Fatalf("a scan found %v, want %s", found, want)
	}
	damaged, _ := os.ReadFile(filepath.Join(s.dir, found[0].Segment))

	r := newRig(t, osFolder(s.dir), Options{}, 0)
	r.fill(81, 85)
	r.CloseWrite()
	if r.wantRest(slices.Concat(span(1, first-1), span(last+1, 85))); !strings.Contains(r.logged.String(), want) {
		t.Errorf("the log lacks %q:\n%s", want, &r.logged)
	}
	if d := found[0]; d.Size > 0 {
		aside, err := os.ReadFile(filepath.Join(s.dir, fmt.Sprintf("%s.%d.damaged", d.Segment, d.Offset)))
		if err != nil || !bytes.Equal(aside, damaged[d.Offset:d.Offset+d.Size]) {
			t.Errorf("the damaged bytes were not set aside: %v", err)
		}
	}
}

func TestAMissingSegmentIsCounted(t *testing.T) {
	t.Parallel()
	s := store(t)
	must(t, os.Remove(s.path(6)))
	s.wantLost(31, 60)

	s = store(t)
	must(t, os.Remove(s.path(0)))
	for _, delivered := range []uint64{0, 10} {
		r := newRig(t, osFolder(s.dir), Options{}, delivered)
		if want := fmt.Sprintf("sequences %d to 30 were not delivered", delivered+1); !strings.Contains(r.logged.String(), want) {
			t.Errorf("the log lacks %q: %s", want, &r.logged)
		}
		must(t, r.Close())
	}
}

func TestConfirmedFramesThatAreGoneFromTheEndAreReported(t *testing.T) {
	t.Parallel()
	s := store(t)
	s.edit(15, func(p []byte, _ int) []byte { return p[:100] })
	r := newRig(t, osFolder(s.dir), Options{}, 0)
	last, err := r.Positions(80, nil)
	if err != nil || last != 75 || !strings.Contains(r.logged.String(), "sequences 76 to 80 were not delivered") {
		t.Errorf("got %d and %v, and the log has: %s", last, err, &r.logged)
	}
}

func TestWritingMovesOnFromASegmentThatWasDeleted(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "buffer")
	r := newRig(t, osFolder(dir), Options{}, 0)
	r.fill(1, 5)
	must(t, os.RemoveAll(dir))
	if seq, err := r.Read(r.ctx, new(event.Batch)); seq != 5 || !strings.Contains(r.logged.String(), "5 events are lost") {
		t.Errorf("got %d and %v, and the log has: %s", seq, err, &r.logged)
	}
	r.fill(6, 10)
	r.CloseWrite()
	r.wantRest(span(6, 10))
}

func TestNothingIsConfirmedIntoASegmentThatIsGone(t *testing.T) {
	t.Parallel()
	for name, takeAway := range map[string]func(dir string) error{
		"deleted": os.RemoveAll,
		"moved":   func(dir string) error { return os.Rename(dir, dir+".old") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "buffer")
			r := newRig(t, osFolder(dir), Options{}, 0)
			r.fill(1, 5)
			must(t, takeAway(dir))
			r.fill(6, 20) // with the sink away, no read notices
			r.CloseWrite()
			r.wantRest(span(6, 20))
			r.awaitRecovery()
			must(t, os.RemoveAll(dir))
			must(t, r.Close())
		})
	}
}

func TestAFrameWithGoodChecksumsAndBadEventsIsDamage(t *testing.T) {
	t.Parallel()
	s := store(t)
	s.edit(3, func(p []byte, size int) []byte {
		h := s.frames[3].header
		clear(p[headerSize+int(h.notesSize) : size])
		h.sum = checksum(0, p[headerSize:size])
		h.put(p, s.frames[3].salt)
		return p
	})
	s.wantLost(16, 20)
}

func TestWhatIsNotDamageCostsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		frame, last int
		change      func(rest []byte, size int) []byte
	}{
		"a bad seal":            {2, 80, func(p []byte, size int) []byte { p[size+9]++; return p }},
		"no last seal":          {15, 80, func(p []byte, size int) []byte { return p[:size] }},
		"zeros after the end":   {15, 80, func(p []byte, _ int) []byte { return append(p, make([]byte, 5000)...) }},
		"half a header":         {15, 75, func(p []byte, _ int) []byte { return p[:30] }},
		"half a frame":          {15, 75, func(p []byte, size int) []byte { return p[:size/2] }},
		"an empty last segment": {12, 60, func([]byte, int) []byte { return nil }},
		"a torn frame before a whole one of the same write": {14, 70, func(p []byte, size int) []byte {
			clear(p[100:200])
			return slices.Delete(p[:len(p)-headerSize], size, size+headerSize)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := store(t)
			s.edit(c.frame, c.change)
			r := newRig(t, osFolder(s.dir), Options{}, 0)
			r.fill(c.last+1, 100)
			must(t, r.Close())
			r = newRig(t, osFolder(s.dir), Options{}, 0)
			r.CloseWrite()
			if r.wantRest(span(1, 100)); r.logged.String() != "" {
				t.Errorf("the log has: %s", &r.logged)
			}
		})
	}
}

func frameOf(b *event.Batch, start tally, salt uint32) []byte {
	h, body := new(encoder).encode("app", b, reaching(1))
	frame := append(make([]byte, headerSize), body...)
	h.start = start
	h.put(frame, salt)
	return frame
}

func TestALineThatLooksLikeAFrameIsNotTakenForOne(t *testing.T) {
	t.Parallel()
	s := &stored{t: t, dir: t.TempDir()}
	r := newRig(t, osFolder(s.dir), Options{}, 0)
	r.fill(1, 5)
	lookalike := frameOf(lines(999, 999), tally{seq: 5, events: 5}, 0)
	r.put(lines(6, 10), []event.Position{{Key: "positions are not compressed", Value: lookalike}})
	r.fill(11, 80)
	must(t, r.Close())
	s.index()
	s.edit(1, flip(0))
	s.wantLost(6, 10)
}

func TestAViewFindsEventsBySequenceAndTime(t *testing.T) {
	t.Parallel()
	s := store(t)
	v, err := Inspect(s.dir, 12)
	must(t, err)
	written := func(frame int) time.Time { return time.Unix(0, s.frames[frame].header.written) }
	oldest, err := v.Oldest()
	if d := v.Depth(); err != nil || d.Events != 68 || d.First != 13 || d.Last != 80 || !oldest.Equal(written(2)) {
		t.Errorf("got %+v since %v: %v", d, oldest, err)
	}
	for frame := range s.frames {
		at, err := v.SequenceAt(written(frame))
		must(t, err)
		after, err := v.SequenceAt(written(frame).Add(1))
		if err != nil || int(at) != 5*frame+1 || after != at+5 {
			t.Errorf("frame %d is found at %d, and the next at %d: %v", frame, at, after, err)
		}
	}

	// A running agent deletes segments under a view, which is no damage.
	must(t, os.Remove(s.path(6)))
	var got []int
	must(t, v.Scan(28, func(b *event.Batch) bool {
		got = append(got, numbers(t, b)...)
		return true
	}, func(d Damage) { t.Error(d) }))
	if !slices.Equal(got, slices.Concat(span(28, 30), span(61, 80))) {
		t.Errorf("got the lines %v", got)
	}
}

// FuzzScanner puts any bytes between two frames, both of which must be found.
func FuzzScanner(f *testing.F) {
	seg := newSegment(tally{})
	before, after := frameOf(lines(1, 2), tally{}, seg.salt), frameOf(lines(3, 4), tally{seq: 2}, seg.salt)
	f.Add([]byte(magic))
	f.Add(before)
	f.Add(frameOf(lines(9, 9), tally{seq: 2}, seg.salt+1))
	f.Fuzz(func(t *testing.T, between []byte) {
		d, seg := newFakeDisk(1), seg
		d.names[seg.name] = &inode{cache: slices.Concat(before, between, after)}
		seg.size, seg.end = int64(len(d.names[seg.name].cache)), tally{seq: 4}
		var got []int
		v := View{folder: d.boot(), survey: survey{segments: []segment{seg}}}
		must(t, v.Scan(1, func(b *event.Batch) bool {
			got = append(got, numbers(t, b)...)
			return true
		}, func(d Damage) { t.Error(d) }))
		if !slices.Equal(got, span(1, 4)) {
			t.Errorf("got the lines %v", got)
		}
	})
}

// FuzzFrameBody goes behind the checksums, which a fuzzer would never get right.
func FuzzFrameBody(f *testing.F) {
	h, body := new(encoder).encode("app", lines(1, 3), reaching(3))
	f.Add(body[:h.notesSize], body[h.notesSize:], h.events, uint64(1))
	f.Fuzz(func(t *testing.T, notes, block []byte, events uint32, after uint64) {
		if source, positions, err := decodeNotes(notes); err == nil {
			_, again := new(encoder).encode(source, new(event.Batch), positions)
			if len(again) > len(notes) || len(again) == len(notes) && !bytes.Equal(again, notes) {
				t.Errorf("the notes %q became %q", notes, again)
			}
		}
		if size, _ := s2.DecodedLen(block); size > 1<<20 {
			return
		}
		var b event.Batch
		want := uint64(events) - min(after, uint64(events))
		if new(decoder).decode(&header{events: events}, block, after, &b) != nil {
			want = 0
		}
		if uint64(b.Len()) != want {
			t.Errorf("got %d events, want %d", b.Len(), want)
		}
	})
}
