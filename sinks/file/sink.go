package file

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
)

const (
	// maxOpen is how many files are written and fsynced at a time.
	maxOpen = 16
	// fullGroup is the size from which a group takes no further batch.
	fullGroup = 8 << 20
	// smallBuffer is the size up to which a file's buffer is used again, however little it held.
	smallBuffer = 16 << 10
	// lastChance is how long a write that is given up may take to end. A dead disk can hold it for ever.
	lastChance = time.Second
	trouble    = "writing"
)

// A group is the batches that were sent while the one before was being written. They share an fsync
// for each file. Send fills it until the first of their Waits takes it over.
type group struct {
	files   map[string]*lines
	size    int
	refused map[string]error // the names that no file can have
	done    chan struct{}    // nil until it is taken over, and closed when err is set
	err     error
}

// lines are a group's events for one file.
type lines struct {
	name    string
	text    []byte
	ends    []int // of each event in text
	durable int   // events
	err     error // of the latest attempt
}

// next returns the lines that are not durable yet and fit in room bytes, and their number.
func (l *lines) next(room int64) (text []byte, events int) {
	start, ends := 0, l.ends[l.durable:]
	if l.durable > 0 {
		start = l.ends[l.durable-1]
	}
	events = sort.Search(len(ends), func(i int) bool { return int64(ends[i]-start) > room })
	events = max(events, 1)
	return l.text[start:ends[events-1]], events
}

type sink struct {
	encoding component.Encoding
	report   component.Reporter
	names    *namer
	writer   *writer
	spare    sync.Pool // of *lines

	mu      sync.Mutex
	filling *group
	name    []byte
}

func open(_ context.Context, s *Settings, env component.Env) (component.Sink, error) {
	names, err := newNamer(s)
	if err != nil {
		return nil, err
	}
	w, err := newWriter(s, names, env.Report)
	if err != nil {
		return nil, err
	}
	return &sink{
		encoding: s.Encoding, report: env.Report, names: names, writer: w,
		spare: sync.Pool{New: func() any { return new(lines) }},
	}, nil
}

func (s *sink) Send(_ context.Context, b *event.Batch) (component.Wait, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filling == nil || s.filling.size >= fullGroup {
		s.filling = &group{files: map[string]*lines{}, refused: map[string]error{}}
	}
	g := s.filling
	var rejected component.Rejected
	var to *lines
	for i := range b.Len() {
		e := b.At(i)
		if to == nil || s.names.fixed == "" {
			var err error
			if to, err = s.linesFor(g, e, to); err != nil {
				rejected = append(rejected, event.Failure{Index: i, Err: err})
				continue
			}
		}
		before := len(to.text)
		to.text = append(s.encoding.Append(to.text, e), '\n')
		to.ends = append(to.ends, len(to.text))
		g.size += len(to.text) - before
	}
	return func(ctx context.Context) error {
		if err := s.await(ctx, g); err != nil {
			return err
		}
		if rejected = s.addRefused(rejected, g, b); len(rejected) > 0 {
			return rejected
		}
		return nil
	}, nil
}

// linesFor finds an event's place, which is most often that of the event before.
func (s *sink) linesFor(g *group, e event.Event, last *lines) (_ *lines, err error) {
	if s.name, err = s.names.append(s.name[:0], e); err != nil {
		return nil, fmt.Errorf("make the file's path: %w", err)
	}
	if last != nil && last.name == string(s.name) {
		return last, nil
	}
	if l := g.files[string(s.name)]; l != nil {
		return l, nil
	}
	name := string(s.name)
	if err := checkName(name); err != nil {
		return nil, err
	}
	l := s.spare.Get().(*lines)
	*l = lines{name: name, text: l.text[:0], ends: l.ends[:0]}
	g.files[name] = l
	return l, nil
}

// await has a group written, unless an earlier Wait has. A write that hangs is left behind, so that the
// engine can give the batches to another sink; the group has its own copy of them.
func (s *sink) await(ctx context.Context, g *group) error {
	if g.done == nil {
		s.mu.Lock()
		if s.filling == g {
			s.filling = nil
		}
		s.mu.Unlock()
		g.done = make(chan struct{})
		go func() {
			defer close(g.done)
			g.err = s.write(ctx, g)
		}()
	}
	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
	}
	select {
	case <-g.done:
		return g.err
	case <-time.After(lastChance):
		return ctx.Err()
	}
}

// write makes a group durable. It retries by itself, as the engine would send whole batches again, and
// so repeat the lines of every sound file for as long as one other fails.
func (s *sink) write(ctx context.Context, g *group) error {
	var pause backoff.Backoff
	for {
		err := s.attempt(ctx, g)
		if err == nil {
			s.report.Recovered(trouble)
			return nil
		}
		if ctx.Err() == nil {
			s.report.Trouble(trouble, fmt.Errorf("%w; retrying until it works", err))
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
}

// attempt writes the group's files, and leaves in it those that are to be tried again.
func (s *sink) attempt(ctx context.Context, g *group) (failure error) {
	var writers errgroup.Group
	writers.SetLimit(maxOpen)
	for _, l := range g.files {
		writers.Go(func() error {
			l.err = s.writer.write(ctx, l)
			return nil
		})
	}
	_ = writers.Wait() // each file has its own error
	for name, l := range g.files {
		// Without a field in the path, the fault is never the event's.
		if _, bad := errors.AsType[badName](l.err); bad && s.names.byFields {
			g.refused[name] = l.err
		} else if l.err != nil {
			failure = l.err
			continue
		}
		delete(g.files, name)
		// Each spare gets its turn with the busiest file, and would else stay at that size.
		if s.names.fixed != "" || cap(l.text) <= max(4*len(l.text), smallBuffer) {
			s.spare.Put(l)
		}
	}
	return failure
}

// addRefused adds the events of a batch whose names the file system has refused.
func (s *sink) addRefused(rejected component.Rejected, g *group, b *event.Batch) component.Rejected {
	if len(g.refused) == 0 {
		return rejected
	}
	var name []byte
	for i := range b.Len() {
		var err error
		if name, err = s.names.append(name[:0], b.At(i)); err == nil && g.refused[string(name)] != nil {
			rejected = append(rejected, event.Failure{Index: i, Err: g.refused[string(name)]})
		}
	}
	slices.SortFunc(rejected, func(a, b event.Failure) int { return a.Index - b.Index })
	return rejected
}

func (s *sink) Close(ctx context.Context) error {
	s.writer.close(ctx)
	return nil
}
