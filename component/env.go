package component

import (
	"io"

	"github.com/rs/zerolog"
)

// Env is what the engine gives a component to work with.
type Env struct {
	// Name is the component's name in the configuration.
	Name string
	// Host is this machine's name.
	Host string
	// DataDir is a folder for this component alone, which it creates if it needs it. It is empty in
	// a topology, which keeps nothing on disk.
	DataDir string
	// Once is set when the daemon is to handle what is there now, and exit.
	Once bool
	// Stdout is the daemon's standard output. One Write is never mixed with another.
	Stdout io.Writer
	// Log is the daemon's log, with the component's name attached.
	Log zerolog.Logger
	// Report takes the component's troubles and losses.
	Report Reporter
	// Place is nil for all but a topology's bolts and processors.
	Place *Place
}

// Reporter tells the operator what is wrong. Its methods may be called from any goroutine.
type Reporter interface {
	// Trouble reports a lasting problem with something, such as a file or a topic; err gives the
	// cause and the remedy. Call it on every failed attempt: the first is logged and the rest are
	// summed up. A daemon is not ready while a sink or a spout has trouble.
	Trouble(with string, err error)
	// Recovered ends the trouble with something, if there is any.
	Recovered(with string)
	// Warn logs something that is over when it is reported, such as a refused connection, and sums up
	// the repeats. kind is one of a few fixed words.
	Warn(kind string, err error)
	// Lost counts and logs data that is gone although no rule dropped it. cause is one of a few
	// fixed words, such as "truncated", and err tells the rest.
	Lost(cause string, err error)
	// LostEvents is Lost for a known number of events.
	LostEvents(cause string, events int64, err error)
}
