package table

import (
	"context"
	"sync"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sinks/table/internal/buffer"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// table is what the ways in share.
type table struct {
	*Settings
	env     component.Env
	ledger  *ledger.Ledger
	schemas *schemas
	pool    *buffer.Pool
	files   *fileWriter
	hook    *hook // nil without on_publish

	// life ends the goroutines in background.
	life       context.Context
	end        context.CancelCauseFunc
	background sync.WaitGroup
}

func open(ctx context.Context, s *Settings, env component.Env) (sink component.Sink, err error) {
	place, err := store.Open(&s.Place, env.DataDir)
	if err != nil {
		return nil, err
	}
	t := &table{
		Settings: s, env: env, ledger: &ledger.Ledger{Store: place, Report: env.Report},
		pool: buffer.NewPool(int64(s.MaxMemory), env.DataDir), files: newFileWriter(s, env.Report),
	}
	t.schemas = newSchemas(&s.Shape, t.ledger)
	t.life, t.end = context.WithCancelCause(context.Background())
	if s.OnPublish != nil {
		t.hook = attachHook(s.OnPublish, env, t.ledger)
	}
	if err = t.schemas.refresh(ctx, nil); err == nil {
		if env.DataDir != "" {
			sink, err = openSpooler(ctx, t, maxSpool)
		} else {
			sink, err = openRelay(t)
		}
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return sink, nil
}

func (t *table) stop() {
	t.end(nil)
	t.background.Wait()
}

func (t *table) close() {
	t.stop()
	t.pool.Close()
	t.ledger.Store.Close()
}

// slots is a semaphore whose wait can be given up.
type slots chan struct{}

func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s slots) free() { <-s }
