package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/spawn"
)

const (
	maxLogged = 16 << 10
	// drainTime bounds the reading after the child has ended: a process that it has started may hold the pipe.
	drainTime = 500 * time.Millisecond
)

var inherited = []string{"PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"}

// A child is one run of the program.
type child struct {
	*spawn.Peer
	outbox
	env component.Env
	// inbox has the messages that concern tuples, as they have arrived together. When it is closed, ended says why.
	inbox   chan []message
	ended   error
	stopped chan struct{}
	closing atomic.Bool // storm.py reports the end of its input as an error

	// These belong to the bolt's goroutine.
	unanswered int       // heartbeats
	askedAt    time.Time // of the last one
	abandoned  map[int64]struct{}
}

// startChild starts the program, and sends the handshake.
func startChild(s *Settings, l *layout, env component.Env, pidDir string) (*child, error) {
	handshake, err := l.handshake(pidDir)
	if err != nil {
		return nil, err
	}
	command, err := commandOf(s)
	if err != nil {
		return nil, err
	}
	peer, err := spawn.StartPeer(command, s.Dir, environment(s), env.Log)
	if err != nil {
		return nil, err
	}
	c := &child{
		Peer: peer, outbox: outbox{wake: make(chan struct{}, 1)}, env: env,
		inbox: make(chan []message, 4), stopped: make(chan struct{}), abandoned: map[int64]struct{}{},
	}
	context.AfterFunc(c.Life(), func() { _ = c.Stdout.SetReadDeadline(time.Now().Add(drainTime)) }) // it may be closed
	go c.write(c.Stdin, c.stopped)
	go c.read(newReader(c.Stdout, l.outputs))
	c.post(handshake)
	return c, nil
}

func environment(s *Settings) (env []string) {
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for _, v := range s.Env { // the last of a name counts
		env = append(env, v.Key+"="+v.Value)
	}
	return env
}

// commandOf looks the program up in the PATH of the setting env, where os/exec would take the daemon's.
func commandOf(s *Settings) ([]string, error) {
	if _, err := os.Stat(s.Dir); err != nil {
		return nil, fmt.Errorf("dir: %w", err)
	}
	i := slices.IndexFunc(s.Env, func(v component.Entry[string, string]) bool { return v.Key == "PATH" })
	if i < 0 || strings.Contains(s.Command[0], "/") {
		return s.Command, nil
	}
	for _, folder := range filepath.SplitList(s.Env[i].Value) {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(s.Dir, folder)
		}
		if path, err := filepath.Abs(filepath.Join(folder, s.Command[0])); err == nil {
			if _, err := exec.LookPath(path); err == nil {
				return append([]string{path}, s.Command[1:]...), nil
			}
		}
	}
	return nil, errors.New("it is not in the PATH that env gives")
}

// stop is called once.
func (c *child) stop(cause error) {
	close(c.stopped)
	c.Kill(cause)
}

func (c *child) ask() {
	c.unanswered, c.askedAt = c.unanswered+1, time.Now()
	c.post([]byte(heartbeat))
}

func (c *child) read(r *reader) {
	defer close(c.inbox)
	var burst []message
	for c.ended == nil {
		switch m, err := r.next(); {
		case errors.As(err, new(breach)):
			c.ended = err
		case err != nil:
			c.ended = c.Explain(errors.New("it has closed its standard output"))
		case c.attend(&m):
			burst = append(burst, m)
		}
		if len(burst) > 0 && (c.ended != nil || !r.ready()) {
			select {
			case c.inbox <- burst:
				burst = make([]message, 0, len(burst))
			case <-c.stopped:
				return
			}
		}
	}
	if errors.As(c.ended, new(breach)) { // if it is idle, the next tuple would else get the blame
		c.Kill(c.ended)
	}
}

// attend does what cannot wait for the bolt's next call, and reports whether that needs the message.
func (c *child) attend(m *message) bool {
	switch m.command {
	case emit:
		if m.answer {
			c.answer(m.to.tasks)
		}
	case complaint:
		if !c.closing.Load() {
			c.log(zerolog.ErrorLevel, m.data)
		}
	case logged:
		levels := [...]zerolog.Level{zerolog.DebugLevel, zerolog.DebugLevel, zerolog.InfoLevel, zerolog.WarnLevel, zerolog.ErrorLevel}
		if m.level < 0 || m.level >= int64(len(levels)) {
			m.level = 2
		}
		c.log(levels[m.level], m.data)
		return false
	case unknown:
		return false
	}
	return true
}

// log counts lines but no bytes: bolts that log each tuple are common, and are not flooding.
func (c *child) log(level zerolog.Level, text []byte) {
	if entry := c.env.Log.WithLevel(level); entry.Enabled() && c.Output.Admit(0, 1) {
		entry.Msg(string(bytes.TrimSpace(text[:min(len(text), maxLogged)])))
	}
}
