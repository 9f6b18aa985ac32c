package agent

import (
	"path/filepath"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/config"
)

// auditsOf returns how a source's events are linked for each of its channels, or nil if none has an audit.
func (p *plan) auditsOf(c config.Source, channels []*channel) (audits []*audit.Plan) {
	for i, ch := range channels {
		for _, s := range ch.sinks {
			sink, can := s.Settings.(audit.Sink)
			if !can || !s.Describe().Audit {
				continue
			}
			if audits == nil {
				audits = make([]*audit.Plan, len(channels))
			}
			if len(ch.sinks) > 1 {
				sink = nil
			}
			// The folder's name tells apart agents on one host that read the same file, as resends of dead letters do.
			audits[i] = audit.NewPlan(sink, p.Host, filepath.Base(p.next.DataDir), c.Name, ch.Name)
		}
	}
	return audits
}

// link links the events for the channels with an audit. Links differ from channel to channel, so unless there is
// one way for all events, it returns a copy of its part for each such channel that has any.
func (in *intake) link(w *wiring, b *event.Batch) (shares []*event.Batch) {
	if w != in.linked {
		in.linked = w
		in.chains.Retain(w.audits)
	}
	if w.audits == nil || b.Len() == 0 {
		return nil
	}
	if len(w.channels) == 1 && w.router == nil {
		in.chains.Link(w.audits[0], b)
		return nil
	}
	shares = make([]*event.Batch, len(w.channels))
	for c, plan := range w.audits {
		if plan != nil && w.count(b, c) > 0 {
			shares[c] = in.share(w, b, c)
			in.chains.Link(plan, shares[c])
		}
	}
	return shares
}
