package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/term"
)

// Console is standard error: the log and, on a terminal, a line of progress below it.
type Console struct {
	terminal bool

	mu     sync.Mutex
	status string
}

// NewConsole returns the process's console.
func NewConsole() *Console { return &Console{terminal: isTerminal(os.Stderr)} }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Logger returns a log that is readable on a terminal, and JSON elsewhere.
func (c *Console) Logger(level zerolog.Level) zerolog.Logger {
	out := c.around(os.Stderr)
	if c.terminal {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger()
}

// Stdout returns standard output, kept clear of the line of progress.
func (c *Console) Stdout() io.Writer {
	if c.terminal && isTerminal(os.Stdout) {
		return c.around(os.Stdout)
	}
	return os.Stdout
}

const eraseLine = "\r\x1b[K"

// SetStatus shows the line of progress, or with "" removes it.
func (c *Console) SetStatus(text string) {
	if !c.terminal {
		return
	}
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 1 && len(text) >= width {
		text = text[:width-1] // a line that wraps cannot be erased
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status = text
	fmt.Fprint(os.Stderr, eraseLine, text)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (c *Console) around(w io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.status != "" {
			fmt.Fprint(os.Stderr, eraseLine)
			defer fmt.Fprint(os.Stderr, c.status)
		}
		return w.Write(p)
	})
}
