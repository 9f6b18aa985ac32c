package runner

import (
	"fmt"
	"maps"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/guard"
	"github.com/millrace-io/millrace/internal/kafka"
)

// Hooks are topology.Hooks, which has their contract.
type Hooks struct {
	Consumed  func(kafka.Partition, *event.Batch)
	Committed func(map[kafka.Partition]int64)
}

func (t *tenure) consumed(b *event.Batch) {
	for _, hooks := range t.hooks {
		if hooks.Consumed == nil {
			continue
		}
		events, bytes := b.Len(), b.BodyBytes()
		b.Mark()
		if !t.callHook(func() { hooks.Consumed(t.claim.Partition, b) }) {
			b.Rollback()
		}
		if b.Sweep(); b.Len() < events {
			t.part.Dropped.Add(events-b.Len(), max(bytes-b.BodyBytes(), 0))
		}
	}
}

func (r *runner) committed(offsets map[kafka.Partition]int64) {
	maps.DeleteFunc(offsets, func(p kafka.Partition, _ int64) bool { return r.shuffles[p.Topic] != nil })
	for _, hooks := range r.hooks {
		if hooks.Committed != nil && len(offsets) > 0 {
			r.callHook(func() { hooks.Committed(offsets) })
		}
	}
}

func (r *runner) callHook(hook func()) (ok bool) {
	err := guard.Call(func() error { hook(); return nil })
	if err != nil {
		r.group.Warn("hook", fmt.Errorf("a hook has failed, and is ignored: %w", err))
	}
	return err == nil
}
