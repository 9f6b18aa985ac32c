package file

import (
	"errors"
	"io/fs"
	"maps"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/rs/zerolog"
)

const (
	// gather is how long the watcher collects events before it passes them on.
	gather = time.Millisecond
	// rest is how long it then takes no events. The kernel joins the repeats meanwhile, so a busy file
	// costs 25 wake-ups a second, not one for each line.
	rest = 38 * time.Millisecond
	// backlog is the number of events, collected at once, at which the kernel's queue is better emptied without a
	// rest. It joins only neighbours, so busy files that take turns fill it.
	backlog = 128
)

// hints is what the kernel has said since the last look.
type hints struct {
	written map[string]bool
	scan    bool // names have changed, or events were lost
}

// watcher tells the source to look sooner than its next scan. Without it, the source only polls.
type watcher struct {
	ready   chan struct{}
	log     *zerolog.Logger
	notify  *fsnotify.Watcher // nil when it only polls
	done    chan struct{}
	watched map[string]bool
	warned  bool

	mu    sync.Mutex
	hints hints
	moved []string // folders among these have lost their watches
}

func newWatcher(log *zerolog.Logger, enabled bool) *watcher {
	w := &watcher{ready: make(chan struct{}, 1), log: log, watched: map[string]bool{}, done: make(chan struct{})}
	if !enabled {
		return w
	}
	var err error
	if w.notify, err = fsnotify.NewWatcher(); err != nil {
		w.warn(err, "fs.inotify.max_user_instances")
		return w
	}
	go w.run()
	return w
}

func (w *watcher) warn(err error, limit string) {
	if !w.warned {
		w.warned = true
		w.log.Warn().Err(err).Msgf("changes cannot be watched, so they are found by scanning, a little later; raising the sysctl %s may help", limit)
	}
}

// watch watches these folders, and no others.
func (w *watcher) watch(folders map[string]bool) {
	if w.notify == nil {
		return
	}
	w.mu.Lock()
	for _, path := range w.moved {
		delete(w.watched, path)
	}
	w.moved = nil
	w.mu.Unlock()
	for dir := range w.watched {
		if !folders[dir] {
			_ = w.notify.Remove(dir) // the folder may be gone, and its watch with it
			delete(w.watched, dir)
		}
	}
	for dir := range folders {
		if w.watched[dir] {
			continue
		}
		if err := w.notify.Add(dir); err == nil {
			w.watched[dir] = true
			w.post(hints{scan: true}, nil) // for what happened between the listing and the watch
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			w.warn(err, "fs.inotify.max_user_watches")
		}
	}
}

func (w *watcher) run() {
	defer close(w.done)
	timer := time.NewTimer(gather)
	timer.Stop()
	for {
		news, moved, events, open := w.collect(timer)
		if !open {
			return
		}
		w.post(news, moved)
		if events < backlog {
			time.Sleep(rest)
		}
	}
}

// collect waits for an event, and takes those that follow it closely.
func (w *watcher) collect(timer *time.Timer) (news hints, moved []string, events int, open bool) {
	defer timer.Stop()
	var previous fsnotify.Event
	// The kernel joins an event to an equal one that waits. So a repeat shows that its queue has been empty: the
	// first perhaps before the rest, the second since. From then on, each write would wake the process.
	for repeats := 0; repeats < 2; {
		select {
		case e, open := <-w.notify.Events:
			if !open {
				return news, moved, events, false
			}
			if events++; events == 1 {
				timer.Reset(gather)
			}
			if e == previous {
				repeats++
			}
			previous = e
			if e.Has(fsnotify.Remove) || e.Has(fsnotify.Rename) {
				moved = append(moved, e.Name)
			}
			switch {
			case e.Op != fsnotify.Write:
				news.scan = true
			case news.written == nil:
				news.written = map[string]bool{e.Name: true}
			default:
				news.written[e.Name] = true
			}
		case _, open := <-w.notify.Errors:
			news.scan = true
			return news, moved, events, open
		case <-timer.C:
			return news, moved, events, true
		}
	}
	return news, moved, events, true
}

func (w *watcher) post(news hints, moved []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hints.written == nil {
		w.hints.written = news.written
	} else {
		maps.Copy(w.hints.written, news.written)
	}
	w.hints.scan = w.hints.scan || news.scan
	w.moved = append(w.moved, moved...)
	poke(w.ready)
}

func (w *watcher) take() hints {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.hints
	w.hints = hints{}
	return taken
}

func (w *watcher) close() {
	if w.notify != nil {
		_ = w.notify.Close() // nothing is left to do about a watch that will not close
		<-w.done
	}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
