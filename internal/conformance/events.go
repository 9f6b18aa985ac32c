package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/millrace-io/millrace/event"
)

// poison fills a batch once its loan has ended, so that it shows wherever the batch was kept.
const poison = "!REUSED!"

var idPattern = regexp.MustCompile(`mr[A-Z2-7]{8}n[0-9]{6}`)

// line returns an ordinary body with a new id.
func (t *trial) line() string {
	t.events++
	sample := "id={id} level=info msg=hello"
	if len(t.Samples) > 0 {
		sample = t.Samples[int(t.events)%len(t.Samples)]
	}
	return strings.ReplaceAll(sample, "{id}", fmt.Sprintf("mr%sn%06d", t.id, t.events))
}

// loan is a batch that the component gets.
type loan struct {
	*event.Batch
	// what describes its events, for a message.
	what string
	// ids has each event's, or an empty string.
	ids    []string
	before []byte
	// rejected counts the events that were given up, and reason is the latest one's.
	rejected int
	reason   error
}

func (t *trial) newLoan(what string, fill func(add func(body string) event.Event, b *event.Batch)) *loan {
	l := &loan{Batch: new(event.Batch), what: what}
	l.Begin("conformance", "conformance-"+t.id, time.Now())
	fill(func(body string) event.Event {
		t.events++
		l.ids = append(l.ids, idPattern.FindString(body))
		return l.Add([]byte(body), t.events<<24, t.events<<24+int64(len(body))+1)
	}, l.Batch)
	l.Sweep()
	l.before = snapshot(l.Batch)
	return l
}

func (t *trial) ordinary(events int) *loan {
	return t.newLoan("ordinary events", func(add func(string) event.Event, _ *event.Batch) {
		for range events {
			add(t.line())
		}
	})
}

// odd returns a batch for each kind of event that is rare, and sure to come one day. Most have ordinary ones too.
func (t *trial) odd() []*loan {
	var loans []*loan
	with := func(what string, fill func(add func(string) event.Event, b *event.Batch)) {
		loans = append(loans, t.newLoan(what, func(add func(string) event.Event, b *event.Batch) {
			add(t.line())
			fill(add, b)
			add(t.line())
		}))
	}
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	loans = append(loans, t.newLoan("one event with an empty body", func(add func(string) event.Event, _ *event.Batch) { add("") }))
	with("binary bodies", func(add func(string) event.Event, _ *event.Batch) {
		add(string(everyByte))
		add(t.line() + " \x00\xff\xc3")
	})
	with("quotes and line breaks", func(add func(string) event.Event, _ *event.Batch) {
		add(t.line() + " '\"`\\ %s ${x} </p>\r\n\t\\.\n\u2028日本語🌊\\")
	})
	with("a body of 2 MiB", func(add func(string) event.Event, _ *event.Batch) {
		add(t.line() + " " + strings.Repeat("x", 2<<20))
	})
	with("no key, an empty key and a binary key", func(add func(string) event.Event, _ *event.Batch) {
		add(t.line()).SetKey([]byte{})
		add(t.line()).SetKey(everyByte)
	})
	with("every kind of field", func(add func(string) event.Event, b *event.Batch) {
		b.SetCommon("common", event.String("of the run"))
		all := add(t.line())
		for i, v := range oddValues(everyByte) {
			all.SetField(fmt.Appendf(nil, "f%d", i), v)
			add(t.line()).SetField([]byte("value"), v)
		}
		for _, name := range []string{"", "a.b", "common", "body", `"';`, "\x00\xff"} {
			add(t.line()).SetField([]byte(name), event.Int(1))
		}
	})
	with("parsed events and rows", func(add func(string) event.Event, _ *event.Batch) {
		for _, mark := range []func(event.Event){func(e event.Event) { e.SetParsed(true) }, event.Event.SetRow} {
			e := add(t.line())
			e.SetField([]byte("message"), event.String(string(e.Body())))
			mark(e)
		}
	})
	with("the earliest and the latest times", func(add func(string) event.Event, _ *event.Batch) {
		for _, nanoseconds := range []int64{math.MinInt64, 0, math.MaxInt64} {
			add(t.line()).SetTime(time.Unix(0, nanoseconds))
		}
	})
	with("events with no origin", func(add func(string) event.Event, b *event.Batch) {
		b.Begin("", "", time.Now())
		add(t.line())
	})
	return append(loans, t.ordinary(2000))
}

func oddValues(binary []byte) []event.Value {
	values := []event.Value{
		{}, event.Bool(true), event.Int(math.MinInt64), event.Int(math.MaxInt64), event.Float(0.5), event.Float(math.NaN()),
		event.Float(math.Inf(-1)), event.Time(time.Unix(0, 1)), event.String(""), event.Bytes(binary),
	}
	var empty, list, object event.Builder
	empty.OpenList()
	list.OpenList()
	for _, v := range values {
		list.Add(v)
	}
	items := list.Close()
	object.OpenObject()
	object.Key([]byte("items"))
	object.Add(items)
	return append(values, empty.Close(), items, object.Close())
}

func snapshot(b *event.Batch) []byte {
	data, _ := b.AppendEvents(nil)
	return data
}

func (l *loan) copy() *loan {
	twin := *l
	twin.Batch = new(event.Batch)
	twin.CopyFrom(l.Batch)
	return &twin
}

func (l *loan) edited() bool { return !bytes.Equal(l.before, snapshot(l.Batch)) }

// reuse overwrites the batch, as the engine does with its next events.
func (l *loan) reuse() {
	events, size := l.Len(), l.Size()
	l.Reset()
	l.Begin(poison, poison, time.Now())
	for range events {
		l.Add(bytes.Repeat([]byte(poison), size/len(poison)/events+1), 0, 0)
	}
	l.before = snapshot(l.Batch)
}

// checkFailures checks the events that a component has given up.
func (l *loan) checkFailures(failures []event.Failure) error {
	seen := map[int]bool{}
	for _, f := range failures {
		switch {
		case f.Index < 0 || f.Index >= len(l.ids):
			return fmt.Errorf("it gave up the event with index %d, in a batch of %d", f.Index, len(l.ids))
		case seen[f.Index]:
			return fmt.Errorf("it gave up the event with index %d twice", f.Index)
		case f.Err == nil:
			return errors.New("it gave up an event with no reason")
		}
		seen[f.Index] = true
	}
	return nil
}

// blame says which events an error was for.
func (l *loan) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("given %s: %w", l.what, err)
}

// notForEvents explains an error that odd events have caused.
func notForEvents(err error, remedy string) error {
	if _, broken := errors.AsType[breach](err); broken || err == nil {
		return err
	}
	return fmt.Errorf("%w\nAn error means an outage, so these events would be tried for ever: %s", err, remedy)
}

func idsIn(text string) map[string]int {
	counts := map[string]int{}
	for _, id := range idPattern.FindAllString(text, -1) {
		counts[id]++
	}
	return counts
}
