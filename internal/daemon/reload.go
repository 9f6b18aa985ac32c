package daemon

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/millrace-io/millrace/internal/config"
)

// A Reload asks a daemon to change to another configuration. One that is refused leaves all as it was.
type Reload struct {
	// Load returns the configuration.
	Load func() (*config.File, error)
	// Done, unless nil, gets the reason for a refusal, or nil.
	Done func(error)
}

// Reloads returns the requests. With Once there are none.
func (d *Daemon) Reloads() <-chan Reload {
	if d.options.Once {
		return nil
	}
	return d.options.Reloads
}

// Answer loads a request's configuration, has apply change to it, and reports how that went.
func (d *Daemon) Answer(r Reload, apply func(*config.File) error) {
	log := &d.options.Log
	file, err := r.Load()
	if err == nil {
		err = apply(file)
	}
	d.Monitor.Reloaded(err == nil)
	if err == nil {
		for _, warning := range file.Warnings {
			log.Warn().Msg(warning.String())
		}
		log.Info().Msg("reloaded")
	} else {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			log.Error().Msg(line)
		}
		log.Error().Msg("the reload is refused, and the former configuration goes on running")
	}
	if r.Done != nil {
		r.Done(err)
	}
}

// TakesRestart returns the refusal of a change that a running daemon cannot make.
func TakesRestart(format string, args ...any) error {
	return errors.New(fmt.Sprintf(format, args...) + ", which takes a restart")
}

// SameAdmin refuses a change of the admin port.
func SameAdmin(was, is *config.Admin) error {
	if !reflect.DeepEqual(was, is) {
		return TakesRestart("admin has changed")
	}
	return nil
}
