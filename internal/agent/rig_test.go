package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/letter"
	"github.com/millrace-io/millrace/internal/positions"
)

// pace is how often the rig's components look for a change. The time is that of a synctest bubble,
// which also fails a test that leaves a goroutine behind.
const pace = 50 * time.Millisecond

// A rig is an agent and the world around it. The lines of a log are "LOG 1", "LOG 2" and so on.
type rig struct {
	t       *testing.T
	dir     string
	reloads chan agent.Reload
	cancel  func()
	ended   chan error

	mu         sync.Mutex
	written    map[string]int // by log
	received   map[string]int // by log, from a socket
	away       map[string]bool
	got        map[string][]string // by destination
	checkpoint int64
}

func simulate(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			t: t, dir: t.TempDir(), reloads: make(chan agent.Reload),
			written: map[string]int{}, received: map[string]int{}, away: map[string]bool{}, got: map[string][]string{},
		}
		defer r.stop()
		test(r)
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) write(log string, lines int)  { r.locked(func() { r.written[log] += lines }) }
func (r *rig) setAway(to string, away bool) { r.locked(func() { r.away[to] = away }) }

func (r *rig) parse(text string) (*config.File, error) {
	return config.Parse(filepath.Join(r.dir, "agent.yaml"), []byte(text), r.components())
}

func (r *rig) start(text string) {
	r.t.Helper()
	file, err := r.parse(text)
	r.must(err)
	ctx, cancel := context.WithCancel(r.t.Context())
	r.cancel, r.ended = cancel, make(chan error, 1)
	go func() {
		_, err := agent.Run(ctx, file.Agent, agent.Options{Reloads: r.reloads})
		r.ended <- err
	}()
	synctest.Wait()
}

// reload returns the reason for a refusal. No time may pass meanwhile.
func (r *rig) reload(text string) error {
	r.t.Helper()
	answer, began := make(chan error), time.Now()
	select {
	case r.reloads <- agent.Reload{Load: func() (*config.File, error) { return r.parse(text) }, Done: func(err error) { answer <- err }}:
	case err := <-r.ended:
		r.cancel = nil
		r.t.Fatalf("the agent has ended: %v", err)
	}
	err := <-answer
	if took := time.Since(began); took > 0 {
		r.t.Errorf("the reload has waited for %s", took)
	}
	return err
}

func (r *rig) stop() {
	r.t.Helper()
	if r.cancel != nil {
		r.must(r.end())
	}
}

// end is stop for an agent that may fail.
func (r *rig) end() error {
	r.t.Helper()
	began := time.Now()
	r.cancel()
	r.cancel = nil
	err := <-r.ended
	if took := time.Since(began); took > 10*time.Second {
		r.t.Errorf("the stop took %s", took)
	}
	return err
}

// crash goes on in a copy of the folder as it is now, without what the stop saves.
func (r *rig) crash() {
	synctest.Wait()
	copied := r.t.TempDir()
	r.must(os.CopyFS(copied, os.DirFS(r.dir)))
	r.stop()
	r.dir = copied
}

// arrived counts each line at a destination, and in the dead letters of the sinks that are named.
func (r *rig) arrived(to string, sinks ...string) map[string]int {
	counts := map[string]int{}
	r.locked(func() {
		for _, line := range r.got[to] {
			counts[line]++
		}
	})
	files, err := filepath.Glob(filepath.Join(r.dir, "millrace-data", "dead-letters", "*"))
	r.must(err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		r.must(err)
		for line := range strings.Lines(string(text)) {
			var l letter.Letter
			if r.must(json.Unmarshal([]byte(line), &l)); slices.Contains(sinks, l.Component) {
				counts[*l.Body]++
			}
		}
	}
	return counts
}

// wantLines wants each of a log's lines up to last at least once, and at most so many times.
func (r *rig) wantLines(counts map[string]int, log string, last, most int) {
	r.t.Helper()
	for n := 1; n <= last; n++ {
		if times := counts[fmt.Sprint(log, " ", n)]; times < 1 || times > most {
			r.t.Fatalf("line %d of %d in %s has arrived %d times", n, last, log, times)
		}
	}
}

func (r *rig) components() []component.Definition {
	return []component.Definition{
		component.DefineSource("logs", "", func(_ context.Context, s *logsSettings, _ component.Env) (component.Source, error) {
			return logs{r, s.Logs}, nil
		}),
		component.DefineSource("socket", "", func(context.Context, *socketSettings, component.Env) (component.Source, error) {
			return socket{r}, nil
		}),
		component.DefineSource("datagrams", "", func(_ context.Context, s *datagramSettings, _ component.Env) (component.Source, error) {
			if s.Taken {
				return nil, errors.New("the port is taken")
			}
			return datagrams{}, nil
		}),
		component.DefineProcessor("stuck", "", func(context.Context, *struct{}, component.Env) (component.Processor, error) {
			return stuck{}, nil
		}),
		component.DefineSink("store", "", func(_ context.Context, s *storeSettings, _ component.Env) (component.Sink, error) {
			return &store{rig: r, storeSettings: s}, nil
		}),
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pace):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func fill(b *event.Batch, log string, after, last int) *event.Batch {
	b.Begin(log, log, time.Now())
	for n := after + 1; n <= last; n++ {
		b.Add(fmt.Append(nil, log, " ", n), 0, 0).SetField([]byte("digit"), event.Int(int64(n%10)))
	}
	return b
}

// logs is a source that resumes. Each component's version is there to be changed.
type (
	logs struct {
		*rig
		names []string
	}
	logsSettings struct {
		Logs    []string `yaml:"logs" default:"a"`
		Version int      `yaml:"version"`
	}
)

func (*logsSettings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

func (s logs) Run(ctx context.Context, in component.Intake) error {
	read := map[string]int{}
	for _, p := range in.Saved() {
		read[p.Key], _ = strconv.Atoi(string(p.Value))
	}
	for ; ctx.Err() == nil; _ = pause(ctx) {
		for _, log := range s.names {
			var last int
			if s.locked(func() { last = s.written[log] }); last == read[log] {
				continue
			}
			b := fill(in.NewBatch(), log, read[log], last)
			b.AddPosition(positions.Number(log, uint64(last)))
			if err := in.Send(ctx, b, nil); err != nil {
				return err
			}
			read[log] = last
		}
	}
	return nil
}

// socket is a source that cannot replay. It reads the log "net" over several connections.
type (
	socket         struct{ *rig }
	socketSettings struct {
		Version int `yaml:"version"`
	}
)

func (*socketSettings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Claims: []string{"tcp 127.0.0.1:5140"}}
}

func (s socket) Run(ctx context.Context, in component.Intake) error {
	var connections sync.WaitGroup
	for range 4 {
		connections.Go(func() {
			for pause(ctx) == nil {
				var after, last int
				s.locked(func() {
					after = s.received["net"]
					last = min(after+200, s.written["net"])
					s.received["net"] = last
				})
				if last > after && in.Send(context.WithoutCancel(ctx), fill(in.NewBatch(), "net", after, last), nil) != nil {
					return
				}
			}
		})
	}
	connections.Wait()
	return nil
}

// datagrams is a source that has a line as soon as it is open, and sends that at its end.
type (
	datagrams        struct{}
	datagramSettings struct {
		Taken bool `yaml:"taken"`
	}
)

func (datagrams) Run(ctx context.Context, in component.Intake) error {
	<-ctx.Done()
	return in.Send(context.WithoutCancel(ctx), fill(in.NewBatch(), "udp", 0, 1), nil)
}

// stuck is a processor that gets no batch through.
type stuck struct{}

func (stuck) Process(ctx context.Context, _ *event.Batch) error {
	<-ctx.Done()
	return ctx.Err()
}

// store is a sink that keeps only what it confirms, so any repeat is the engine's.
type (
	store struct {
		*rig
		*storeSettings
		open []string
	}
	storeSettings struct {
		To          string `yaml:"to" default:"main"`
		Version     int    `yaml:"version"`
		ExactlyOnce bool   `yaml:"exactly_once"`
		// Deaf makes it wait for its destination even after ctx is done.
		Deaf bool `yaml:"deaf"`
	}
)

func (s *storeSettings) Describe() component.Description {
	return component.Description{ExactlyOnce: s.ExactlyOnce, CommitEvery: time.Millisecond}
}

func (s *store) reach(ctx context.Context, to string) error {
	if s.Deaf {
		ctx = context.WithoutCancel(ctx)
	}
	for {
		var away bool
		if s.locked(func() { away = s.away[to] }); !away {
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (s *store) keep(lines []string) {
	s.locked(func() { s.got[s.To] = append(s.got[s.To], lines...) })
}

func (s *store) Send(_ context.Context, b *event.Batch) (component.Wait, error) {
	return func(ctx context.Context) error {
		if err := s.reach(ctx, s.To); err != nil {
			return err
		}
		var lines []string
		for i := range b.Len() {
			lines = append(lines, string(b.At(i).Body()))
		}
		if s.ExactlyOnce {
			s.open = append(s.open, lines...)
		} else {
			s.keep(lines)
		}
		return nil
	}, nil
}

// replies is the destination whose being away keeps the outcome of a transaction unknown.
const replies = "replies"

func (s *store) Recover(ctx context.Context) (checkpoint int64, err error) {
	s.open = nil
	s.locked(func() { checkpoint = s.checkpoint })
	return checkpoint, s.reach(ctx, replies)
}

func (s *store) Commit(ctx context.Context, checkpoint int64) error {
	s.keep(s.open)
	s.open = nil
	s.locked(func() { s.checkpoint = checkpoint })
	return s.reach(ctx, replies)
}

func (*store) Close(context.Context) error { return nil }
