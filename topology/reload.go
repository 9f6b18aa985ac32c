package topology

import (
	"context"
	"errors"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/daemon"
)

// awaitSuccessor answers reloads until one brings a changed topology, whose bolts it opens. It returns
// nil when ctx is done.
func (r *runner) awaitSuccessor(ctx context.Context, options Options) (next *runner) {
	for next == nil {
		select {
		case <-ctx.Done():
			return nil
		case request := <-r.Reloads():
			r.Answer(request, func(file *config.File) (err error) {
				next, err = r.successor(ctx, file.Topology, options)
				return err
			})
		}
	}
	return next
}

// successor returns nil if nothing has changed.
func (r *runner) successor(ctx context.Context, c *config.Topology, options Options) (*runner, error) {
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
	return newRunner(ctx, c, options)
}
