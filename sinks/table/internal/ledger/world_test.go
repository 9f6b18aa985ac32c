package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// A world is a store in memory, and processes that take turns at it, one request at a time.
type world struct {
	random *rand.Rand
	fatalf func(format string, args ...any)
	copies bool    // it publishes as a bucket does, in two requests
	faults float64 // the share of requests that go wrong

	files    map[string]string
	unsynced map[string]bool
	late     []func() // requests that their senders have given up on, and that may yet arrive

	seen      map[string]string // every file that readers could ever see
	deleted   map[string]bool   // those that a user has taken away
	announced map[string]bool
}

var errOutage = errors.New("outage")

// A process is one writer's view of the world. It runs only between a call of step and its next request.
type process struct {
	*world
	yield  func(struct{}) bool
	step   func() (struct{}, bool)
	kill   func()
	cancel func()
	frozen int // for how many more turns
}

func (w *world) newID() string { return fmt.Sprintf("%016x", w.random.Uint64()) }

func (w *world) start(run func(ctx context.Context, l *Ledger)) *process {
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{world: w, cancel: cancel}
	hook := func(_ context.Context, name string) error {
		return p.request(func() error {
			w.announced[name] = true
			return nil
		})
	}
	p.step, p.kill = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = func(struct{}) bool {
			alive := yield(struct{}{})
			if !alive {
				cancel()
			}
			return alive
		}
		run(ctx, &Ledger{Store: p, Report: &troubles{}, OnFile: hook, OnFolder: hook, pause: context.Context.Err, ids: w.newID})
	})
	return p
}

// request waits for the process's turn. Then it may fail, lose its answer, or arrive long after it has failed.
func (p *process) request(do func() error) error {
	if !p.yield(struct{}{}) {
		return errOutage // killed
	}
	if p.random.Float64() >= p.faults {
		return do()
	}
	switch p.random.IntN(3) {
	case 0:
		_ = do()
	case 1:
		p.late = append(p.late, func() { _ = do() })
	}
	return errOutage
}

func (w *world) names(folder string) []string {
	var names []string
	prefix := strings.TrimPrefix(folder+"/", "/")
	for name := range w.files {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (w *world) show(m store.Move) {
	content, staged := w.files[m.Staged]
	switch {
	case !staged:
		return
	case !strings.HasSuffix(content, "end") || w.unsynced[m.Staged]:
		w.fatalf("%s is published with %q, unsynced: %v", m.Final, content, w.unsynced[m.Staged])
	case w.deleted[m.Final]:
		w.fatalf("%s has come back", m.Final)
	}
	w.files[m.Final], w.seen[m.Final] = content, content
	if !w.copies {
		delete(w.files, m.Staged)
	}
}

// compact takes a published file away. In a bucket, publishing is over only when the staged copy is gone.
func (w *world) compact() {
	names := slices.DeleteFunc(w.names(""), func(name string) bool { return w.seen[name] == "" })
	if len(names) == 0 {
		return
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(w.seen[a], w.seen[b]) }) // names have the time in them
	name := names[w.random.IntN(len(names))]
	if !w.copies || !slices.ContainsFunc(w.names(store.Private), func(staged string) bool { return w.files[staged] == w.files[name] }) {
		delete(w.files, name)
		w.deleted[name], w.deleted[path.Dir(name)] = true, true
	}
}

type memoryFile struct {
	*process
	name, content string
}

func (p *process) Create(name string) (store.Writer, error) {
	return &memoryFile{process: p, name: name}, nil
}

func (f *memoryFile) Abort() {}

func (f *memoryFile) Write(data []byte) (int, error) {
	f.content += string(data)
	if !f.copies && f.yield(struct{}{}) {
		if _, there := f.files[f.name]; there || f.content == string(data) {
			f.files[f.name], f.unsynced[f.name] = f.content, true
		}
	}
	return len(data), nil
}

func (f *memoryFile) Finish(context.Context) error {
	if !f.copies {
		return nil
	}
	// An upload does not come so late that its second attempt has been published.
	return f.request(func() error {
		if !slices.Contains(slices.Collect(maps.Values(f.seen)), f.content) {
			f.files[f.name] = f.content
		}
		return nil
	})
}

func (p *process) Sync(_ context.Context, names []string) error {
	return p.request(func() error {
		for _, name := range names {
			delete(p.unsynced, name)
		}
		return nil
	})
}

func (p *process) Publish(ctx context.Context, moves []store.Move) error {
	for _, m := range moves {
		var staged bool
		err := p.request(func() error {
			_, staged = p.files[m.Staged]
			p.show(m)
			return nil
		})
		if err == nil && staged && p.copies {
			err = p.Delete(ctx, m.Staged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *process) Put(_ context.Context, name string, data []byte) error {
	return p.request(func() error {
		if _, taken := p.files[name]; taken {
			return store.ErrExists
		}
		p.files[name] = string(data)
		return nil
	})
}

func (p *process) Get(_ context.Context, name string) (data []byte, err error) {
	err = p.request(func() error {
		content, found := p.files[name]
		if data = []byte(content); !found {
			return store.ErrNotFound
		}
		return nil
	})
	return data, err
}

func (p *process) Exists(ctx context.Context, name string) (bool, error) {
	_, err := p.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (p *process) List(_ context.Context, folder string, visit func(store.Entry)) error {
	var names []string
	if err := p.request(func() error { names = p.names(folder); return nil }); err != nil {
		return err
	}
	for _, name := range names {
		visit(store.Entry{Name: name, Modified: time.Unix(0, 0)})
	}
	return nil
}

func (p *process) Vacant(_ context.Context, folders []string) (vacant []string, err error) {
	err = p.request(func() error {
		vacant = slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return len(p.names(folder)) > 0 })
		return nil
	})
	return vacant, err
}

func (p *process) Delete(_ context.Context, names ...string) error {
	for _, name := range names {
		if err := p.request(func() error { delete(p.files, name); return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (*process) Tidy(string) {}

func (*process) Close() {}

func (*process) Location(name string) string { return fmt.Sprint("memory:", name) }
