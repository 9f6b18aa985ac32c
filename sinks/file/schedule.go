package file

import (
	"context"
	"sync"
	"time"
)

// schedule cuts the wall clock into periods, and visits the files that were written in each when it ends.
type schedule struct {
	every time.Duration
	zone  *time.Location
	stop  func(context.Context)

	mu   sync.Mutex
	live map[string]bool
}

// onWall returns the time in UTC that reads as t does in the zone. A day is always 24 hours there.
func (s *schedule) onWall(t time.Time) time.Time {
	_, offset := t.In(s.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func (s *schedule) period(t time.Time) time.Time { return s.onWall(t).Truncate(s.every) }

func (s *schedule) isOver(modified, now time.Time) bool {
	return modified.Before(now) && !s.period(modified).Equal(s.period(now))
}

func (s *schedule) watch(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[name] = true
}

func (s *schedule) take() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	live := s.live
	s.live = map[string]bool{}
	return live
}

func (s *schedule) start(visit func(ctx context.Context, name string)) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	s.stop = func(patience context.Context) {
		cancel()
		select {
		case <-ended:
		case <-patience.Done():
		}
	}
	go func() {
		defer close(ended)
		for {
			began := time.Now()
			for name := range s.take() {
				if ctx.Err() == nil {
					visit(ctx, name)
				}
			}
			if !s.awaitEnd(ctx, s.period(began)) {
				return
			}
		}
	}()
}

// awaitEnd looks at the clock every minute, as it may be set, or change to summer time.
func (s *schedule) awaitEnd(ctx context.Context, period time.Time) (ended bool) {
	for now := time.Now(); s.period(now).Equal(period); now = time.Now() {
		select {
		case <-time.After(min(period.Add(s.every).Sub(s.onWall(now)), time.Minute)):
		case <-ctx.Done():
			return false
		}
	}
	return ctx.Err() == nil
}
