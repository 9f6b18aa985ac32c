// Package embedding joins the public packages config, agent and topology to the engine. Their types are
// converted to the ones here, so that none of the engine's becomes part of the public API.
package embedding

import (
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
)

// File is the underlying type of the public config.File, which gets neither its field nor its methods.
type File struct{ loaded config.File }

// Seal hides a configuration.
func Seal(loaded *config.File) *File { return &File{*loaded} }

// Open returns what was sealed. For a nil or zero File it has neither an agent nor a topology.
func (f *File) Open() config.File {
	if f == nil {
		return config.File{}
	}
	return f.loaded
}

// Options are agent.Options and topology.Options.
type Options struct {
	Once    bool
	Timeout time.Duration
	Log     zerolog.Logger
	Stdout  io.Writer
}

// Daemon returns the engine's options.
func (o Options) Daemon() daemon.Options {
	return daemon.Options{Once: o.Once, Timeout: o.Timeout, Log: o.Log, Stdout: o.Stdout}
}

// Totals are agent.Totals and topology.Totals.
type Totals struct{ Read, Delivered, Dropped, DeadLettered int64 }

// TotalsOf returns the public part of the engine's totals.
func TotalsOf(t monitor.Totals) Totals {
	return Totals{Read: t.Read, Delivered: t.Delivered, Dropped: t.Dropped, DeadLettered: t.DeadLettered}
}
