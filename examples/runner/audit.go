package main

import (
	"log/slog"
	"os"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/topology"
)

// audit returns hooks that keep empty records, such as tombstones, from the bolts, and log each commit.
func audit() topology.Hooks {
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	return topology.Hooks{
		Consumed: func(_ topology.Partition, b *event.Batch) {
			for i := range b.Len() {
				if e := b.At(i); len(e.Body()) == 0 {
					e.Drop()
				}
			}
		},
		Committed: func(offsets map[topology.Partition]int64) {
			for p, offset := range offsets {
				log.Info("committed", "topic", p.Topic, "partition", p.ID, "offset", offset)
			}
		},
	}
}
