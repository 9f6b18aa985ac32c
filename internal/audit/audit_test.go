package audit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/positions"
)

type topicOf string

func (text topicOf) AuditedTopic() (*component.Template, *time.Location) {
	var t component.Template
	if err := t.UnmarshalText([]byte(text)); err != nil {
		panic(err)
	}
	return &t, time.UTC
}

type line struct {
	start, end int64
	app        string // empty for one that is filtered out
}

// A source links lines, and stores its notes as the agent does.
type source struct {
	*Chains
	sink      topicOf
	scattered bool
	stored    map[string][]byte
}

func newSource(sink topicOf, resumes bool) *source {
	return &source{Chains: NewChains(resumes), sink: sink, stored: map[string][]byte{}}
}

func (s *source) store(reached ...event.Position) {
	for _, p := range s.Notes(reached) {
		if s.stored[p.Key] = p.Value; p.Value == nil {
			delete(s.stored, p.Key)
		}
	}
}

func (s *source) restart() {
	var saved []event.Position
	for key, value := range s.stored {
		saved = append(saved, event.Position{Key: key, Value: value})
	}
	_, notes := positions.SplitChains(saved)
	s.Chains = NewChains(s.resumes)
	s.Restore(notes)
}

// send returns a header for each line, "" for one that is filtered out.
func (s *source) send(stream string, lines ...line) (headers []string) {
	var b, decoded event.Batch
	b.Begin("web1:/var/log/my app.log", stream, time.Now())
	for _, l := range lines {
		if l.app != "" {
			b.Add(nil, l.start, l.end).SetField([]byte("app"), event.String(l.app))
		}
	}
	s.Link(NewPlan(s.sink, "web1"), &b)
	s.store(event.Position{Key: stream, Value: []byte("x")})
	data, _ := b.AppendEvents(nil)
	if err := decoded.DecodeEvents(data); err != nil {
		panic(err)
	}
	next := 0
	for _, l := range lines {
		if headers = append(headers, ""); l.app != "" {
			headers[len(headers)-1] = string(NewStamper(s.sink).Append(nil, decoded.At(next), s.scattered))
			next++
		}
	}
	return headers
}

// plain returns lines of ten bytes.
func plain(from, to int64) (lines []line) {
	for i := from; i < to; i++ {
		lines = append(lines, line{i * 10, i*10 + 10, "a"})
	}
	return lines
}

func add(t rapid.TB, l *ledger, partition int, time int64, headers ...string) {
	for _, h := range headers {
		if err := l.Add(partition, time, []byte(h)); err != nil {
			t.Fatal(err)
		}
	}
}

func audit(t *testing.T, headers ...[]string) *Report {
	l := newLedger(make([]Partition, 1))
	add(t, l, 0, 0, slices.Concat(headers...)...)
	return l.Report()
}

func want(t *testing.T, r *Report, text string) {
	t.Helper()
	var found []string
	for _, s := range r.Streams {
		found = append(found, fmt.Sprintf("missing %v twice %v unknown %v", s.Missing, s.Twice, s.Unknown))
	}
	if got := strings.ReplaceAll(strings.Join(found, "; "), " }", "}"); got != text {
		t.Errorf("got  %s\nwant %s", got, text)
	}
}

func drawLines(t *rapid.T) (lines []line) {
	var at int64
	for range rapid.IntRange(1, 60).Draw(t, "lines") {
		l := line{app: rapid.SampledFrom([]string{"a", "a", "b", ""}).Draw(t, "app")}
		switch shape := rapid.IntRange(0, 9).Draw(t, "shape"); {
		case shape == 0 && at > 0: // a part with its predecessor's origin
			l.start, l.end = lines[len(lines)-1].start, lines[len(lines)-1].end
		case shape == 1 && at > 0: // a line within a container's longer one
			l.start, l.end = at-6, at-3
		case shape == 2: // after a hole
			l.start, l.end = at+50, at+60
		default:
			l.start, l.end = at, at+10
		}
		lines, at = append(lines, l), max(at, l.end)
	}
	return lines
}

// runsOf returns the first and last index of each run in which is holds.
func runsOf(n int, is func(int) bool) (runs [][2]int) {
	for i := range n {
		if is(i) && (i == 0 || !is(i-1)) {
			runs = append(runs, [2]int{i, i})
		} else if is(i) {
			runs[len(runs)-1][1] = i
		}
	}
	return runs
}

func TestTheAuditFindsWhatAModelHasRemovedAndRepeated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines, s := drawLines(t), newSource("logs-%{app}", true)
		copies := make([][]string, len(lines))
		for at, savedAt, saved := 0, 0, maps.Clone(s.stored); at < len(lines); {
			n := rapid.IntRange(1, min(8, len(lines)-at)).Draw(t, "batch")
			for i, h := range s.send("a b%", lines[at:at+n]...) {
				if copies[at+i] = append(copies[at+i], h); h != copies[at+i][0] {
					t.Fatalf("a replay has changed a header: %q", copies[at+i])
				}
			}
			switch at += n; rapid.IntRange(0, 7).Draw(t, "then") {
			case 0, 1, 2:
				savedAt, saved = at, maps.Clone(s.stored)
			case 3:
				s.restart()
			case 7:
				at, s.stored = savedAt, maps.Clone(saved)
				s.restart()
			}
		}

		var chain []line
		var reach []int64 // of the chain, after each line
		var counts []int
		var records, refusals []string
		excused := map[int]bool{}
		for i, l := range lines {
			if l.app != "a" {
				continue
			}
			switch rapid.IntRange(0, 11).Draw(t, "fate") {
			case 9:
				excused[len(chain)], refusals, copies[i] = true, append(refusals, copies[i]...), nil
			case 10:
				copies[i] = nil
			case 11:
				copies[i] = append(copies[i], copies[i][0])
			}
			chain, counts, records = append(chain, l), append(counts, len(copies[i])), append(records, copies[i]...)
			reach = append(reach, slices.Max(append(slices.Clone(reach), l.end)))
		}
		if len(records) == 0 {
			return
		}
		l := newLedger(make([]Partition, 1))
		add(t, l, 0, 0, rapid.Permutation(records).Draw(t, "order")...)
		l.Close()
		for _, h := range refusals {
			if err := l.Refuse([]byte(h)); err != nil {
				t.Fatal(err)
			}
		}

		present := runsOf(len(chain), func(i int) bool { return counts[i] > 0 })
		tail := present[len(present)-1][1]
		missing, twice := []Range{}, []Range{}
		for _, run := range runsOf(tail, func(i int) bool { return counts[i] == 0 && !excused[i] }) {
			if run[0] == 0 {
				missing = append(missing, Range{End: reach[run[1]]})
				continue
			}
			gap := Range{Start: reach[run[0]-1], End: reach[run[1]]}
			if gap.Start == gap.End {
				gap.Start = chain[run[0]-1].start
			}
			missing = append(missing, gap)
		}
		for _, run := range runsOf(len(chain), func(i int) bool { return counts[i] > 1 }) {
			twice = append(twice, Range{Start: chain[run[0]].start, End: reach[run[1]]})
		}
		streams := l.Report().Streams
		if got := streams[0]; len(streams) != 1 || !slices.Equal(got.Missing, missing) || !slices.Equal(got.Twice, twice) ||
			len(got.Unknown) > 0 || !got.HeadKnown || got.Stream != "a b%" || got.Records != int64(len(records)) {
			t.Fatalf("got %+v, want missing %v and twice %v", streams, missing, twice)
		}
	})
}

func TestAChainThatWasStartedAnewLeavesWhatCameBetweenUnknown(t *testing.T) {
	s := newSource("logs", true)
	before := s.send("f", plain(0, 3)...)
	s.Retain(nil)
	if notes := s.Notes([]event.Position{{Key: "f", Value: []byte("x")}}); len(notes) != 1 || notes[0].Value != nil {
		t.Errorf("without audit the notes are %q, want one that forgets", notes)
	}
	want(t, audit(t, before, s.send("f", plain(5, 8)...)), "missing [] twice [] unknown [{30 50 the chain was started anew}]")
}

func TestASourceWithoutPositionsStartsARunWhenItGoesBack(t *testing.T) {
	s := newSource("logs", false)
	first, _, third := s.send("in/0", plain(0, 2)...), s.send("in/0", plain(2, 3)...), s.send("in/0", plain(3, 4)...)
	r := audit(t, first, third, s.send("in/0", plain(3, 6)...))
	if len(r.Streams) != 2 || r.Gaps() != 1 || len(s.stored) > 0 {
		t.Errorf("got %+v and the notes %q, want two runs, one gap and no notes", r.Streams, s.stored)
	}
}

func TestWhatMayHaveGoneElsewhereIsUnknown(t *testing.T) {
	for name, plan := range map[string]*Plan{"a group": NewPlan(nil), "a former topic": NewPlan(topicOf("old"))} {
		var b event.Batch
		b.Begin("log", "f", time.Now())
		for _, l := range plain(0, 3) {
			b.Add(nil, l.start, l.end)
		}
		NewChains(true).Link(plan, &b)
		l, stamper := newLedger(make([]Partition, 1)), NewStamper(topicOf("logs"))
		add(t, l, 0, 0, string(stamper.Append(nil, b.At(0), false)), string(stamper.Append(nil, b.At(2), false)))
		t.Run(name, func(t *testing.T) {
			want(t, l.Report(), "missing [] twice [] unknown [{10 20 it may have gone to another topic}]")
			l.Whole = true
			want(t, l.Report(), "missing [{10 20}] twice [] unknown []")
		})
	}
}

func TestWhatRetentionOrCompactionMayHaveTakenIsUnknown(t *testing.T) {
	s := newSource("logs", true)
	s.scattered = true
	h := s.send("f", plain(0, 9)...)
	const ragged = "missing [{60 70}] twice [] unknown [{10 20 retention may have removed it}]"

	l := newLedger([]Partition{{}, {Trimmed: true}})
	add(t, l, 0, 0, h[0], h[2], h[4], h[8])
	add(t, l, 1, 0, h[3], h[5], h[7])
	want(t, l.Report(), ragged)

	l = newLedger([]Partition{{}, {Trimmed: true}})
	for _, i := range []int{0, 2, 3, 4, 5, 7, 8} {
		add(t, l, 0, int64(i), h[i])
	}
	add(t, l, 1, 3, "of another writer")
	want(t, l.Report(), ragged)

	l = newLedger([]Partition{{Compacted: true}})
	add(t, l, 0, 0, h[0], h[2])
	want(t, l.Report(), "missing [] twice [] unknown [{10 20 compaction may have removed it}]")
}

func TestAHeadIsMissingUnlessSomethingMayHaveRemovedIt(t *testing.T) {
	for _, c := range []struct {
		partitions         []Partition
		scattered, missing bool
	}{
		{[]Partition{{}}, false, true},
		{[]Partition{{}, {}}, true, true},
		{[]Partition{{}, {Trimmed: true}}, false, true},
		{[]Partition{{}, {Trimmed: true}}, true, false},
		{[]Partition{{Trimmed: true}}, false, false},
		{[]Partition{{Compacted: true}}, false, false},
	} {
		s, l := newSource("logs", true), newLedger(c.partitions)
		s.scattered = c.scattered
		add(t, l, 0, 0, s.send("f", plain(0, 5)...)[2:]...)
		if got := l.Report().Streams[0]; slices.Equal(got.Missing, []Range{{End: 20}}) != c.missing || got.HeadKnown != c.missing {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}

func TestARefusedHeadIsKnownInATrimmedPartition(t *testing.T) {
	h, l := newSource("logs", true).send("f", plain(0, 3)...), newLedger([]Partition{{Trimmed: true}})
	add(t, l, 0, 0, h[1:]...)
	if err := l.Refuse([]byte(h[0])); err != nil {
		t.Fatal(err)
	}
	if got := l.Report().Streams[0]; !got.HeadKnown || !slices.Equal(got.Refused, []Range{{End: 10}}) {
		t.Errorf("got %+v", got)
	}
}

func TestLaterRecordsFillGapsAndOpenNone(t *testing.T) {
	h, l := newSource("logs", true).send("f", plain(0, 6)...), newLedger(make([]Partition, 1))
	add(t, l, 0, 0, h[0], h[2])
	l.Close()
	add(t, l, 0, 0, h[5], h[1])
	want(t, l.Report(), "missing [] twice [] unknown []")
}

func TestALedgerKeepsRangesNotRecords(t *testing.T) {
	h, l := newSource("logs", true).send("f", plain(0, 20_000)...), newLedger(make([]Partition, 1))
	for window := range slices.Chunk(h, 50) {
		slices.Reverse(window)
		if add(t, l, 0, 0, window...); l.spans > 20 {
			t.Fatalf("it has %d spans", l.spans)
		}
	}
	want(t, l.Report(), "missing [] twice [] unknown []")
}

func TestChainsStayBoundedAsStreamsAndTopicsComeAndGo(t *testing.T) {
	s := newSource("logs-%{app}", true)
	for i := range int64(maxTips + 10) {
		s.send("f", line{i, i + 1, strconv.FormatInt(i, 10)})
	}
	if size := len(s.stored[positions.OfChains("f")]); size != 1+maxTips*tipSize {
		t.Errorf("the note has %d bytes", size)
	}
	if s.store(event.Position{Key: "f"}); len(s.stored)+len(s.streams) > 0 {
		t.Errorf("a stream outlives its position")
	}
	for i := range maxStreams + 1 {
		s.send(strconv.Itoa(i), plain(0, 1)...)
	}
	if len(s.streams) > maxStreams || len(s.stored) != len(s.streams) || s.stored[positions.OfChains(strconv.Itoa(maxStreams))] == nil {
		t.Errorf("%d streams are in memory and %d stored, or the latest is not", len(s.streams), len(s.stored))
	}
}

func TestALineCostsNoAllocation(t *testing.T) {
	sink := topicOf("logs-%Y")
	chains, plan, stamper, l := NewChains(true), NewPlan(sink), NewStamper(sink), newLedger(make([]Partition, 1))
	var b event.Batch
	var at int64
	var value []byte
	if n := testing.AllocsPerRun(20, func() {
		b.Reset()
		b.Begin("log", "f", time.Unix(0, 0))
		for range 1000 {
			b.Add(nil, at, at+1)
			at++
		}
		chains.Link(plan, &b)
		for i := range b.Len() {
			value = stamper.Append(value[:0], b.At(i), false)
			_ = l.Add(0, 0, value)
		}
	}); n > 1 {
		t.Errorf("a batch takes %v allocations", n)
	}
}

func TestHeadersThatCannotBeReadAreCountedWithTheReason(t *testing.T) {
	for value, why := range map[string]string{
		"2 whatever": "version 2", "": "malformed", "1 0 1 x 0 c s - log": "malformed", "1 99999999999999999999 1 0 0 c s - log": "malformed",
	} {
		if r := audit(t, []string{value}); r.Unreadable != 1 || !strings.Contains(r.WhyUnreadable, why) {
			t.Errorf("%q gives %+v", value, r)
		}
	}
}

func FuzzHeader(f *testing.F) {
	f.Add("1 0 10 - 0 c s - web1:/a b\n1 20 10 0 0 c s p web1:/a b\n1 10 10 0 0 c s t log\n1 20 10 10 3 c s%20 - ")
	f.Fuzz(func(t *testing.T, text string) {
		values, l := strings.Split(text, "\n"), newLedger([]Partition{{Trimmed: true}})
		for i, value := range values {
			var h header
			if h.parse([]byte(value)) == nil && (!h.from.before(h.to) || !strings.HasSuffix(string(h.key), " "+string(h.stream))) {
				t.Fatalf("%q gives %+v", value, h)
			}
			if i%3 == 2 {
				_ = l.Refuse([]byte(value))
			} else {
				add(t, l, 0, 0, value)
			}
		}
		for _, s := range l.Report().Streams {
			for _, gap := range s.Missing {
				if gap.End < gap.Start || gap.End > s.End {
					t.Fatalf("a gap lies outside its stream: %+v", s)
				}
			}
		}
	})
}
