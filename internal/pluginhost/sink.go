package pluginhost

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

type sink struct{ *instance }

func openSink(ctx context.Context, s *Settings, env component.Env) (component.Sink, error) {
	in, err := newInstance(ctx, s, env)
	switch {
	case err != nil:
		return nil, err
	case s.Describe().ExactlyOnce:
		return transactor{sink{in}}, nil
	}
	return sink{in}, nil
}

func (k sink) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	s, events := k.session, b.Len()
	if err := s.over(); err != nil {
		return nil, err
	}
	wait := s.post(ctx, &wire.Request{What: &wire.Request_Work{Work: &wire.Work{Batch: k.encoder.Encode(b)}}})
	return func(ctx context.Context) error {
		r, err := wait(ctx)
		if err != nil || len(r.Failures) == 0 {
			return err
		}
		failures, err := r.Failed(events)
		if err != nil {
			return s.expel(err)
		}
		return component.Rejected(failures)
	}, nil
}

// transactor implements component.Transactor. The engine never opens one again, so it starts its new processes itself.
type transactor struct{ sink }

func (t transactor) Recover(ctx context.Context) (checkpoint int64, err error) {
	if err := t.revive(ctx); err != nil {
		return 0, err
	}
	r, err := t.session.call(ctx, &wire.Request{What: &wire.Request_Recover{Recover: new(wire.Empty)}})
	return r.GetCheckpoint(), err
}

func (t transactor) Commit(ctx context.Context, checkpoint int64) error {
	_, err := t.session.call(ctx, &wire.Request{What: &wire.Request_Commit{Commit: checkpoint}})
	return err
}
