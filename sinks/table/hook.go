package table

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/spawn"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

const (
	maxCommands = 4
	// outputTime bounds the wait for the output of a program that is gone, since one that it started may hold the pipe.
	outputTime = 500 * time.Millisecond
)

// A hook runs on_publish.
type hook struct {
	*onPublish
	env     component.Env
	store   store.Store
	running slots
	// rows has the counts of the files that are being committed. Those that an earlier owner has left are not known.
	rows sync.Map
}

func attachHook(settings *onPublish, env component.Env, l *ledger.Ledger) *hook {
	h := &hook{onPublish: settings, env: env, store: l.Store, running: make(slots, maxCommands)}
	if h.Each == "partition" {
		l.OnFolder = func(ctx context.Context, folder string) error { return h.run(ctx, folder, folder) }
	} else {
		l.OnFile = func(ctx context.Context, name string) error {
			folder, _ := path.Split(name)
			return h.run(ctx, name, strings.TrimSuffix(folder, "/"))
		}
	}
	return h
}

func (h *hook) expect(files []stagedFile) (forget func()) {
	for _, f := range files {
		h.rows.Store(f.name, f.rows)
	}
	return func() {
		for _, f := range files {
			h.rows.Delete(f.name)
		}
	}
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9_]`)

func (h *hook) variables(name, folder string) []string {
	var rows string
	if n, known := h.rows.Load(name); known {
		rows = strconv.FormatInt(n.(int64), 10)
	}
	env := append(os.Environ(), "MILLRACE_SINK="+h.env.Name, "MILLRACE_TABLE="+h.store.Location(""),
		"MILLRACE_PATH="+h.store.Location(name), "MILLRACE_FOLDER="+folder, "MILLRACE_ROWS="+rows)
	for level := range strings.SplitSeq(folder, "/") {
		if key, value, found := strings.Cut(level, "="); found {
			env = append(env, "MILLRACE_VALUE_"+notInVariable.ReplaceAllString(strings.ToUpper(unescape(key)), "_")+"="+unescape(value))
		}
	}
	return env
}

// unescape undoes Hive's escaping, except of NUL, which no variable can hold.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return strings.ReplaceAll(plain, "\x00", "%00")
	}
	return text
}

func (h *hook) run(ctx context.Context, name, folder string) error {
	if err := h.running.take(ctx); err != nil {
		return err
	}
	defer h.running.free()
	if err := h.execute(ctx, h.variables(name, folder)); err != nil {
		return fmt.Errorf("on_publish for %s: %w; it is run again, and further files wait for it", h.store.Location(name), err)
	}
	return nil
}

func (h *hook) execute(ctx context.Context, env []string) error {
	program, err := spawn.StartPeer(h.Command, h.Dir, env, h.env.Log)
	if err != nil {
		return err
	}
	defer program.Kill(nil)
	_ = program.Stdin.Close() // it gets no input
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		program.Output.Copy(program.Stdout)
	}()
	select {
	case <-program.Life().Done():
	case <-time.After(h.Timeout):
		if !program.Succeeded() { // else only something that it has started holds its output
			return fmt.Errorf("it has not ended within its timeout of %s, and was killed", h.Timeout)
		}
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case <-logged:
	case <-time.After(outputTime):
	}
	if !program.Succeeded() {
		return context.Cause(program.Life())
	}
	return nil
}
