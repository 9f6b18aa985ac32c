package runner

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
)

// A tally is what a sink has taken, and has yet to make durable.
type tally struct {
	events, bytes int
	stamps        monitor.Stamps
}

// add counts a batch's events, but for those that were rejected.
func (t *tally) add(sink *monitor.Part, b *event.Batch, rejected component.Rejected) {
	t.stamps = sink.StampReads(t.stamps, b)
	t.events, t.bytes = t.events+b.Len()-len(rejected), t.bytes+b.BodyBytes()
	for _, failure := range rejected {
		t.bytes -= len(b.At(failure.Index).Body())
	}
}

// confirm says that they are durable now.
func (t *tally) confirm(sink *monitor.Part) {
	sink.Out.Add(t.events, t.bytes)
	sink.Latency.Observe(t.stamps)
	sink.Step()
	*t = tally{}
}
