package runner

import (
	"context"
	"errors"
	"time"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
)

const fitTimeout = 5 * time.Second

// awaitSuccessor answers reloads until one brings a changed topology, whose bolts it opens. It returns
// nil when ctx is done.
func (r *runner) awaitSuccessor(ctx context.Context) (next *runner) {
	for next == nil {
		select {
		case <-ctx.Done():
			return nil
		case request := <-r.Reloads():
			r.Answer(request, func(file *config.File) (err error) {
				next, err = r.successor(ctx, file.Topology)
				return err
			})
		}
	}
	next.Monitor.Succeed(r.Monitor)
	return next
}

// successor returns nil if nothing has changed.
func (r *runner) successor(ctx context.Context, c *config.Topology) (*runner, error) {
	switch {
	case c == nil:
		return nil, errors.New("the configuration is now an agent's")
	case c.Digest != "" && c.Digest == r.config.Digest:
		return nil, nil
	case c.Name != r.config.Name:
		return nil, daemon.TakesRestart("name has changed")
	}
	if err := daemon.SameAdmin(r.config.Admin, c.Admin); err != nil {
		return nil, err
	}
	next, err := newRunner(ctx, c, r.options, r.hooks)
	if err != nil {
		return nil, err
	}
	// If Kafka cannot be asked now, the successor finds a misfit at its start.
	asking, cancel := context.WithTimeout(ctx, fitTimeout)
	defer cancel()
	if err := next.checkStored(asking); daemon.IsMisconfigured(err) {
		next.graph.Close()
		return nil, err
	}
	return next, nil
}
