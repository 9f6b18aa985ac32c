package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
)

// statusEvery is how often the service manager hears of changed totals.
const statusEvery = 2 * time.Second

// service is a daemon as its service manager sees it. Without NOTIFY_SOCKET it only handles SIGHUP.
type service struct {
	log      *zerolog.Logger
	watchdog time.Duration // 0 when there is none
	ready    chan struct{}

	mu                 sync.Mutex
	status, refusal    string
	statusAt, pingedAt time.Time
	stopping, deaf     bool
}

// serve ties a daemon's options to SIGHUP and to systemd, until ctx is done. hangups has the signals. The process
// calls end before it exits, as a quick stop could else overtake the word that it is stopping.
func serve(ctx context.Context, options *daemon.Options, hangups <-chan os.Signal, load func() (*config.File, error)) (end func()) {
	s := &service{log: &options.Log, ready: make(chan struct{})}
	reloads := make(chan daemon.Reload)
	options.Reloads = reloads
	if os.Getenv("NOTIFY_SOCKET") == "" {
		close(s.ready)
	} else {
		var err error
		if s.watchdog, err = systemd.SdWatchdogEnabled(false); err != nil {
			s.log.Warn().Err(err).Msg("cannot read the watchdog's settings")
		}
		options.Progress = s.report
	}
	stopping := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.notify(systemd.SdNotifyStopping, "STATUS=Stopping")
		s.stopping = true
	})
	context.AfterFunc(ctx, stopping)
	go func() {
		for awaits(ctx, s.ready) && awaits(ctx, hangups) {
			s.reload(ctx, reloads, load)
		}
	}()
	return func() {
		if ctx.Err() != nil {
			stopping()
		}
	}
}

// catchHangups comes first of all, as a SIGHUP during the start would else end the process.
func catchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

func awaits[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-c:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *service) reload(ctx context.Context, reloads chan<- daemon.Reload, load func() (*config.File, error)) {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it fails only for an unknown clock
	s.mu.Lock()
	s.notify(systemd.SdNotifyReloading, fmt.Sprint("MONOTONIC_USEC=", now.Nano()/1000))
	s.mu.Unlock()

	answered := make(chan struct{})
	done := func(err error) {
		defer close(answered)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.refusal = ""; err != nil {
			s.refusal, _, _ = strings.Cut("Reload refused: "+err.Error(), "\n")
		}
		s.notify(systemd.SdNotifyReady, s.statusLine())
	}
	select {
	case reloads <- daemon.Reload{Load: load, Done: done}:
		awaits(ctx, answered)
	case <-ctx.Done():
	}
}

// report is called by the daemon's own loop, so the watchdog hears nothing once that hangs. A sink
// that is away is no reason to be killed.
func (s *service) report(t monitor.Totals) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog > 0 && time.Since(s.pingedAt) >= s.watchdog/4 {
		s.pingedAt = time.Now()
		s.notify(systemd.SdNotifyWatchdog)
	}
	first := s.statusAt.IsZero()
	if !first && time.Since(s.statusAt) < statusEvery {
		return
	}
	status := fmt.Sprintf("%s read, %s delivered", humanize.Comma(t.Read), humanize.Comma(t.Delivered))
	if t.Trouble != "" {
		status += "; " + t.Trouble
	}
	if status == s.status {
		return
	}
	s.status, s.statusAt = status, time.Now()
	if first {
		s.notify(systemd.SdNotifyReady, s.statusLine())
		close(s.ready)
	} else {
		s.notify(s.statusLine())
	}
}

// statusLine is one short line, whatever a trouble quotes: a newline would start another assignment.
func (s *service) statusLine() string {
	text := s.status
	if s.refusal != "" {
		text = s.refusal + "; " + text
	}
	return fmt.Sprintf("STATUS=%.500s", strings.ToValidUTF8(strings.Join(strings.Fields(strings.ReplaceAll(text, "\x00", " ")), " "), "?"))
}

// notify is called with mu held.
func (s *service) notify(assignments ...string) {
	if s.stopping {
		return
	}
	_, err := systemd.SdNotify(false, strings.Join(assignments, "\n"))
	if err != nil && !s.deaf {
		s.log.Warn().Err(err).Msg("cannot notify the service manager")
	}
	s.deaf = err != nil
}
