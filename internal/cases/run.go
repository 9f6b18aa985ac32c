package cases

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/guard"
)

const (
	// abandonAfter is how long a case that was given up has to end, before it is left behind.
	abandonAfter = time.Second
	maxBatch     = 1000
	maxLogLines  = 10
)

// Failure is one way in which a case went wrong.
type Failure struct {
	Line    int
	Summary string
	Details []string
}

// Result is how a case went. It has passed if there are no failures.
type Result struct {
	*Case
	Failures []Failure
	// Log has the last of the components' warnings.
	Log []string
}

// Print writes the result for a reader.
func (r Result) Print(out io.Writer) {
	if len(r.Failures) == 0 {
		fmt.Fprintf(out, "ok    %s\n", printable(r.Name))
		return
	}
	fmt.Fprintf(out, "FAIL  %s\n", printable(r.Name))
	for _, f := range r.Failures {
		fmt.Fprintf(out, "  %s:%d: %s\n", r.path, f.Line, f.Summary)
		for _, detail := range f.Details {
			fmt.Fprintf(out, "    %s\n", detail)
		}
	}
	for _, line := range r.Log {
		fmt.Fprintf(out, "  log: %s\n", line)
	}
}

// An engine runs a configuration. After an error it can only be closed.
type engine interface {
	// feed takes records for one inlet as far as they go.
	feed(to inlet, records []record) error
	advance(by time.Duration) error
	restart() error
	flush() error
	// take returns what each sink has got since the last call.
	take() (map[string][]string, error)
	close()
}

// Run runs the case. A step that takes longer than limit fails it.
func (c *Case) Run(ctx context.Context, limit time.Duration) Result {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	watchdog := time.AfterFunc(limit, func() {
		giveUp(fmt.Errorf("the step has not ended after %s; if it is only slow, raise --timeout", limit))
	})
	defer watchdog.Stop()

	t := &trial{Case: c, got: map[string][]*sent{}, looked: map[string]int{}}
	t.line.Store(int64(c.Line))
	ended := make(chan []Failure, 1)
	go func() {
		err := guard.Call(func() error { return t.run(ctx, func() { watchdog.Reset(limit) }) })
		if err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			t.failures = append(t.failures, t.broken(err))
		}
		ended <- t.failures
	}()
	abandoned := make(chan struct{})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(abandonAfter, func() { close(abandoned) }) })()
	select {
	case failures := <-ended:
		return Result{c, failures, t.log.last()}
	case <-abandoned:
		return Result{c, []Failure{t.broken(context.Cause(ctx))}, t.log.last()}
	}
}

// A trial is one run of a case. Only line and log may be read while it runs.
type trial struct {
	*Case
	line atomic.Int64
	log  logTail

	got      map[string][]*sent // since each sink's last expectation
	looked   map[string]int     // the line of that
	failures []Failure
}

func (t *trial) broken(err error) Failure {
	return Failure{Line: int(t.line.Load()), Summary: printable(err.Error())}
}

func (t *trial) run(ctx context.Context, progress func()) error {
	log := zerolog.New(zerolog.ConsoleWriter{Out: &t.log, NoColor: true, PartsOrder: []string{zerolog.MessageFieldName}}).Level(zerolog.WarnLevel)
	start := startTopology
	if t.config.Agent != nil {
		start = startAgent
	}
	e, err := start(ctx, t.Case, log)
	if err != nil {
		return err
	}
	defer e.close()
	for _, s := range t.steps {
		t.line.Store(int64(s.line))
		progress()
		if err := t.perform(e, s); err != nil {
			return err
		}
		taken, err := e.take()
		if err != nil {
			return err
		}
		for sink, texts := range taken {
			for _, text := range texts {
				t.got[sink] = append(t.got[sink], &sent{text: text})
			}
		}
	}
	t.noteLeftovers()
	return nil
}

func (t *trial) perform(e engine, s step) error {
	switch s.action {
	case feed:
		for left := s.records; len(left) > 0; {
			n := 1
			for n < min(len(left), maxBatch) && left[n].inlet == left[0].inlet {
				n++
			}
			if err := e.feed(left[0].inlet, left[:n]); err != nil {
				return err
			}
			left = left[n:]
		}
	case advance:
		return e.advance(s.by)
	case restart:
		return e.restart()
	case flush:
		return e.flush()
	case expect:
		for _, x := range s.expectations {
			if f := x.compare(t.got[x.sink]); f != nil {
				t.failures = append(t.failures, *f)
			}
			t.got[x.sink], t.looked[x.sink] = nil, x.line
		}
	}
	return nil
}

// noteLeftovers lets no dead letter go unnoticed, and no event of a sink that the case speaks of.
func (t *trial) noteLeftovers() {
	for _, sink := range sinksOf(t.config) {
		if line, left := t.looked[sink.Name], t.got[sink.Name]; line != 0 && len(left) > 0 {
			summary := "%s: %s came after this, its last expectation: expect the rest beside steps, or write flush: false"
			t.failures = append(t.failures, Failure{line, fmt.Sprintf(summary, describe(sink.Name), count(len(left), "event")), listed(left)})
		}
	}
	if left := t.got[deadLetters]; len(left) > 0 {
		short := make([]*sent, len(left))
		for i, l := range left[:min(len(left), maxShown)] {
			fields := l.fields()
			short[i] = &sent{text: fmt.Sprintf("{component: %s, reason: %s, body: %s}", show(fields["component"]), show(fields["reason"]), show(fields["body"]))}
		}
		t.failures = append(t.failures, Failure{t.Line, count(len(left), "dead letter") + " that no dead_letters expects", listed(short)})
	}
}

// add appends the record to a batch as a run of its own, since that is where sources put their fields.
func (r *record) add(b *event.Batch, stream string, offset int64, now time.Time) event.Event {
	b.Begin(stream, stream, now)
	for _, f := range r.fields {
		b.SetCommon(keyOf(f.Key), valueOf(f.Value))
	}
	e := b.Add([]byte(r.body), offset, offset+1)
	if r.key != nil {
		e.SetKey(append([]byte{}, *r.key...))
	}
	if r.time != nil {
		e.SetTime(r.time.Time)
	}
	return e
}

type logTail struct {
	mu    sync.Mutex
	lines []string
}

func (l *logTail) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines[max(len(l.lines)+1-maxLogLines, 0):], printable(strings.TrimSpace(string(line))))
	return len(line), nil
}

func (l *logTail) last() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}
