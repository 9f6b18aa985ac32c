package pluginhost

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

// An instance is a component that outlives its sessions. It is for one goroutine at a time.
type instance struct {
	settings *Settings
	env      component.Env
	session  *session // nil after one has failed
	encoder  wire.Encoder
}

func newInstance(ctx context.Context, s *Settings, env component.Env) (*instance, error) {
	in := &instance{settings: s, env: env}
	// A processor or a bolt passes bodies on, whatever it reads.
	in.encoder.OmitParsed = s.kind == component.KindSink && s.said.FieldUse != nil && !slices.Contains(s.said.FieldUse.Reads, "body")
	return in, in.revive(ctx)
}

// revive starts a new session if the last one is over.
func (in *instance) revive(ctx context.Context) (err error) {
	if in.session != nil && in.session.over() != nil {
		in.env.Report.Warn("plugin", fmt.Errorf("%w; starting it again", in.session.over()))
		_ = in.Close(ctx) // it is dead
	}
	if in.session == nil {
		in.session, err = openSession(ctx, in.settings, in.env, nil)
	}
	return err
}

// Close implements component.Closer.
func (in *instance) Close(ctx context.Context) error {
	s := in.session
	if in.session = nil; s == nil {
		return nil
	}
	return s.close(ctx)
}
