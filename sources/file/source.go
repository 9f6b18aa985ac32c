// Package file is the source that reads log files as they grow, through rotations and restarts.
//
// What it follows is not a name or an inode but a generation: the text that was written to a log
// between two rotations. Invariants:
//   - A generation is known by its file's inode together with its content: its head, and the bytes
//     before its position. Every read checks both, so no text is taken from a file that has been
//     truncated or replaced.
//   - A file is skipped as a copy only on the evidence of its content. In doubt it is sent.
//   - A log's generations are read oldest first.
//   - Nothing is buffered behind a position: what is not yet a whole event is read again.
//   - Scanning goes on while the engine holds the source back, so new files are opened before they
//     can be deleted.
//
// One goroutine owns all state. listing.go and walk.go find files; scan.go, verify.go, identify.go and
// adopt.go work out which generation each holds, and order.go its place; turn.go and read.go read them;
// internal/lines makes events of the bytes.
package file

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

type timing struct {
	// scan is the least time between scans that nothing has asked for, and rescan between others. Both
	// grow with the time that a scan takes, to keep its share of a core at 1% and 5%.
	scan, rescan time.Duration
	// These say how long a file must be unchanged to be finished: any file, one that has been deleted,
	// and one whose writer has moved on.
	idle, deleted, superseded time.Duration
}

const longestBetweenScans = 30 * time.Second

type source struct {
	*Settings
	env       component.Env
	timing    timing
	blockSize int
	decoder   *lines.Decoder

	ctx         context.Context
	in          component.Intake
	descriptors *descriptors
	watcher     *watcher

	logs    map[string]*log
	byID    map[string]*generation
	byInode map[inode]*generation
	byPath  map[string]*generation

	// Scanning.
	firstRun    bool
	origin      origin
	handover    *handover
	scans       int
	scannedAt   time.Time
	scanCost    time.Duration
	scanWanted  bool
	wentMissing bool
	arrivals    []*generation // found or found again by this scan
	shadows     map[inode]shadow
	awaited     map[string]bool // paths that hold no generation yet
	strangers   [printSize]byte // the opening of the one that is being examined
	stems       map[string]string
	problems    map[string]error // by path, since the latest pass
	troubles    map[string]error // as reported
	behind      int64
	pinning     bool

	// Reading.
	queue     []*log
	reminders map[*log]time.Time
	remindAt  time.Time
	changed   map[*generation]bool // their positions go with the next batch
	notes     []event.Position     // and so do these
	buffer    []byte
	scratch   [printSize]byte
	spare     *event.Batch

	// Spooling.
	delivered   delivered
	undelivered int
}

// A delivery is a batch for the engine.
type delivery struct {
	batch     *event.Batch
	confirmed func()
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	return newSource(s, env), nil
}

func newSource(s *Settings, env component.Env) *source {
	return &source{
		Settings: s, env: env, decoder: lines.New(&s.Settings), blockSize: defaultBlock, descriptors: newDescriptors(),
		timing: timing{scan: time.Second, rescan: 10 * time.Millisecond, idle: time.Minute, deleted: 10 * time.Second, superseded: time.Second},
		logs:   map[string]*log{}, byID: map[string]*generation{}, byInode: map[inode]*generation{}, byPath: map[string]*generation{},
		awaited: map[string]bool{}, reminders: map[*log]time.Time{}, changed: map[*generation]bool{},
		delivered: delivered{ready: make(chan struct{}, 1)},
	}
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	var group *errgroup.Group
	group, s.ctx = errgroup.WithContext(ctx)
	s.in = in
	if err := s.load(in.Saved()); err != nil {
		return err
	}
	defer s.descriptors.closeAll()
	if s.watcher == nil {
		s.watcher = newWatcher(&s.env.Log, !s.env.Once)
	}
	defer s.watcher.close()

	// Send may block for hours, so it gets a goroutine of its own.
	out := make(chan *delivery)
	group.Go(func() error {
		for d := range out {
			if err := in.Send(ctx, d.batch, d.confirmed); err != nil {
				return err
			}
		}
		return nil
	})
	s.follow(out)
	close(out)
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	return s.unfinished()
}

func (s *source) load(saved []event.Position) error {
	first, generations, err := decodePositions(saved)
	if err != nil {
		return err
	}
	now := time.Now().Add(-stampLag).UnixNano()
	if s.firstRun = first == nil; s.firstRun {
		first = &origin{Version: recordVersion, First: now}
		if s.TakeOver != "" {
			if err := s.loadHandover(); err != nil {
				return err
			}
		}
	}
	if !slices.Equal(first.Paths, s.Paths) {
		first.Since, first.Paths = now, s.Paths
		s.notes = append(s.notes, positionOf(originKey, first))
	}
	s.origin = *first
	slices.SortFunc(generations, func(a, b *generation) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for _, g := range generations {
		g.log = s.logNamed(logOf(string(g.Live)))
		g.log.generations = append(g.log.generations, g)
		g.due, g.changedAt = g.Gone == 0 && (g.unread() > 0 || s.Spool != nil), earliest(g.time(), time.Now())
		s.byID[g.id], g.checked = g, g.Size
		// Of two generations that were stored with one inode, the later has taken it from the earlier.
		if earlier := s.byInode[g.inode]; earlier == nil || earlier.Gone != 0 {
			s.byInode[g.inode] = g
		} else if g.Gone == 0 {
			s.byInode[g.inode], earlier.missing = g, true
		}
	}
	return nil
}

// follow scans and reads until the context is done or, with Once, until all has been read.
func (s *source) follow(out chan<- *delivery) {
	s.scan()
	// The positions at which reading starts go first and alone, so they are stored even if no sink works.
	ready := s.withPositions(&delivery{batch: s.in.NewBatch()})
	timer := time.NewTimer(0)
	defer timer.Stop()
	for s.ctx.Err() == nil {
		now := time.Now()
		if !now.Before(s.nextScan()) {
			s.scan()
		}
		s.queueReminded(now)
		if ready == nil {
			ready = s.next()
		}
		send := out
		if ready == nil {
			if len(s.queue) > 0 {
				continue
			}
			if s.env.Once && !s.scanWanted && s.undelivered == 0 && !s.spoolSettling() {
				return
			}
			send = nil
		}
		wake := s.nextScan()
		if !s.remindAt.IsZero() {
			wake = earliest(wake, s.remindAt)
		}
		timer.Reset(time.Until(wake))
		select {
		case send <- ready:
			ready = nil
		case <-s.watcher.ready:
			s.heed(s.watcher.take())
		case <-s.delivered.ready:
			s.putAwayDelivered()
		case <-timer.C:
		case <-s.ctx.Done():
		}
	}
}

func (s *source) spoolSettling() bool { return s.Spool != nil && len(s.reminders) > 0 }

func (s *source) nextScan() time.Time {
	switch {
	case s.scanWanted:
		return s.scannedAt.Add(min(max(s.timing.rescan, 20*s.scanCost), longestBetweenScans))
	case s.env.Once:
		return time.Now().Add(longestBetweenScans)
	}
	return s.scannedAt.Add(min(max(s.timing.scan, 100*s.scanCost), longestBetweenScans))
}

// heed opens the files that were written to at once, so that they can be finished whatever happens to them.
func (s *source) heed(h hints) {
	s.scanWanted = s.scanWanted || h.scan
	for path := range h.written {
		switch g := s.byPath[path]; {
		case g == nil:
			s.scanWanted = s.scanWanted || s.awaited[path]
		case g.present() && s.open(g):
			size := g.Size
			if s.refresh(g) {
				s.behind += g.Size - size
				s.enqueue(g.log)
			}
		}
	}
}

// unfinished returns an error if a run with Once has left a file unread.
func (s *source) unfinished() error {
	if len(s.problems) == 0 || !s.env.Once {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(s.problems)))
	err := explain(first, s.problems[first])
	if more := len(s.problems) - 1; more > 0 {
		err = fmt.Errorf("%w (and %d more)", err, more)
	}
	return err
}
