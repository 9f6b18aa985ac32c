package lines

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

// sent is an event as the tests compare it.
type sent struct {
	body, stream string
	part         int64
	partial      bool
	start, end   int64
	time         time.Time
}

// String gives "stderr: body", with " <1+>" after a part that has a successor and " <2>" after the last.
func (e sent) String() string {
	text := e.body
	if e.stream != "" {
		text = e.stream + ": " + text
	}
	switch {
	case e.partial:
		text += fmt.Sprintf(" <%d+>", e.part)
	case e.part > 0:
		text += fmt.Sprintf(" <%d>", e.part)
	}
	return text
}

// reader follows a file in memory. It is restarted at each step, from an offset and a State in JSON.
type reader struct {
	t        rapid.TB
	decoder  *Decoder
	unread   []byte
	offset   int64
	state    State
	events   []sent
	warnings []string
}

func newReader(t rapid.TB, s Settings) *reader {
	if s.MaxEventSize == 0 {
		s.MaxEventSize = 1 << 20
	}
	return &reader{t: t, decoder: New(&s)}
}

func (r *reader) read(text string, flush Flush) {
	r.t.Helper()
	r.unread = append(r.unread, text...)
	for more := true; more; {
		var b event.Batch
		b.Begin("", "", time.Unix(0, 0))
		result := r.decoder.Decode(&b, slices.Clip(r.unread), r.offset, &r.state, flush)
		if result.Consumed == 0 && (result.More || len(r.unread) >= r.decoder.Window()) {
			r.t.Fatalf("no progress at offset %d with %d bytes: %+v", r.offset, len(r.unread), result)
		}
		r.unread, r.offset, more = r.unread[result.Consumed:], r.offset+int64(result.Consumed), result.More
		if result.Warning != nil {
			r.warnings = append(r.warnings, result.Warning.Error())
		}
		r.collect(&b)
		r.restart()
	}
	if flush == Finished && len(r.unread) > 0 {
		r.t.Fatalf("a finished file has %q left", r.unread)
	}
}

func (r *reader) collect(b *event.Batch) {
	for i := range b.Len() {
		e := b.At(i)
		r.events = append(r.events, sent{
			body: string(e.Body()), stream: e.Get(event.Field("stream")).String(),
			part: e.Get(event.Field("part")).Int(), partial: e.Get(event.Field("partial")).Bool(),
			start: e.Origin().Start, end: e.Origin().End, time: e.Time(),
		})
	}
}

func (r *reader) restart() {
	stored, err := json.Marshal(r.state)
	var loaded State
	if err != nil || json.Unmarshal(stored, &loaded) != nil || loaded != r.state {
		r.t.Fatalf("%+v came back from %s as %+v (%v)", r.state, stored, loaded, err)
	}
	r.state = loaded
}

// readBy reads the text in steps of the given size.
func (r *reader) readBy(size int, text string, flush Flush) {
	r.t.Helper()
	for ; len(text) > size; text = text[size:] {
		r.read(text[:size], Growing)
	}
	r.read(text, flush)
}

func (r *reader) expect(want ...string) {
	r.t.Helper()
	var got []string
	for _, e := range r.events {
		got = append(got, e.String())
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("got  %q\nwant %q", got, want)
	}
}

// checkEvents checks what holds for any input.
func (r *reader) checkEvents() {
	r.t.Helper()
	before, unfinished := int64(-1), map[string]int64{}
	for _, e := range r.events {
		if len(e.body) > r.decoder.maxSize {
			r.t.Fatalf("%q is larger than %d", e.body, r.decoder.maxSize)
		}
		if e.start <= before || e.end <= e.start || e.end > r.offset+int64(len(r.unread)) {
			r.t.Fatalf("%q covers %d to %d, after an event at %d", e, e.start, e.end, before)
		}
		if last := unfinished[e.stream]; (last > 0 || e.part > 0) && e.part != last+1 || e.part == 1 && !e.partial {
			r.t.Fatalf("%q follows part %d", e, last)
		}
		if before, unfinished[e.stream] = e.start, 0; e.partial {
			unfinished[e.stream] = e.part
		}
	}
}

// write is what a writer adds to a file, and what the reader then knows of the file's end.
type write struct {
	text  string
	flush Flush
}

type example struct {
	settings Settings
	file     string  // written at once, and finished; or else
	writes   []write // these
	want     []string
	warning  string
}

// runExamples reads each example at many sizes. Warnings go by samples, so only whole reads must give them.
func runExamples(t *testing.T, examples map[string]example) {
	t.Helper()
	const whole = 1 << 30
	for name, x := range examples {
		t.Run(name, func(t *testing.T) {
			if x.writes == nil {
				x.writes = []write{{x.file, Finished}}
			}
			for _, size := range []int{whole, 1, 2, 3, 4, 5, 7, 11, 16, 61} {
				r := newReader(t, x.settings)
				for _, w := range x.writes {
					r.readBy(size, w.text, w.flush)
				}
				r.expect(x.want...)
				r.checkEvents()
				got := strings.Join(r.warnings, "\n")
				if x.warning == "" && got != "" || size == whole && !strings.Contains(got, x.warning) {
					t.Fatalf("reads of %d warned %q, want %q", size, got, x.warning)
				}
			}
		})
	}
}

func preset(name string) *Multiline {
	return &Multiline{Preset: name, MaxLines: 1000, Timeout: 2 * time.Second}
}

func indented(maxLines int) *Multiline {
	return &Multiline{Continuation: regexp.MustCompile(`^\s`), MaxLines: maxLines, Timeout: 2 * time.Second}
}
