package offsets

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const (
	// ledgerLife is how long compaction may go unnoticed.
	ledgerLife = 5 * time.Minute
	// maxStretches bounds the memory of all ledgers, at 32 bytes each.
	maxStretches = 1 << 20
	// A backlog is read from its end, where the proof that it is too large stays good for longest. These are the
	// offsets and the bytes of the first look; both grow.
	firstWindow = 4096
	firstBytes  = 64 << 10
)

// ledgers has the ledger of each partition in which a group is behind.
type ledgers map[kafka.Partition]*ledger

// A backlog is one partition while it is counted, for all the groups that are behind in it.
type backlog struct {
	*ledger
	place   kafka.Partition
	readers []*Partition // the least behind first
	end     int64
	window  int64
	bytes   int
	failed  bool
	// from and until are what is left to read of the window.
	from, until int64
}

// count sets the groups' lags, and fetches about budget bytes for that at most. What it cannot read is left
// as an upper bound.
func (all ledgers) count(peeker *consumer.Peeker, layouts map[string]kafka.Layout, groups []*Group, budget int) {
	backlogs := all.open(layouts, groups)
	for open := slices.Clone(backlogs); budget > 0; {
		if open = slices.DeleteFunc(open, func(b *backlog) bool { return !b.plan() }); len(open) == 0 {
			break
		}
		looks := make([]consumer.Look, len(open))
		for i, b := range open {
			looks[i] = consumer.Look{Partition: b.place, From: b.from, Bytes: b.bytes}
		}
		peeker.Peek(looks, func(i int, view consumer.View) bool {
			open[i].take(peeker, view)
			budget -= view.Bytes
			return budget > 0
		})
	}
	kept := 0
	for _, b := range backlogs {
		for _, p := range b.readers {
			if t := b.tally(p.Next, b.end); t.exact() {
				p.Lag, p.AtMost = t.records, false
			}
		}
		b.trim(b.readers[len(b.readers)-1].Next)
		if kept += len(b.stretches); kept > maxStretches {
			delete(all, b.place)
		}
	}
}

// open gives each partition its upper bound, and returns the backlogs, the smallest first. It drops the ledgers
// that are not needed or not to be trusted.
func (all ledgers) open(layouts map[string]kafka.Layout, groups []*Group) []*backlog {
	found := map[kafka.Partition]*backlog{}
	for _, g := range groups {
		for i := range g.Partitions {
			p := &g.Partitions[i]
			p.Behind, p.Lag, p.AtMost = max(p.Written-p.Next, 0), max(p.End-p.Next, 0), p.Next < p.End
			if !p.AtMost {
				continue
			}
			if found[p.place()] == nil {
				found[p.place()] = &backlog{place: p.place(), end: p.End, window: firstWindow, bytes: firstBytes}
			}
			found[p.place()].readers = append(found[p.place()].readers, p)
		}
	}
	now := time.Now()
	maps.DeleteFunc(all, func(p kafka.Partition, l *ledger) bool {
		return found[p] == nil || l.topicID != layouts[p.Topic].ID || now.Sub(l.begun) > ledgerLife || l.after(found[p].end) < len(l.stretches)
	})
	for p, b := range found {
		if all[p] == nil {
			all[p] = &ledger{topicID: layouts[p.Topic].ID, begun: now}
		}
		b.ledger = all[p]
		slices.SortFunc(b.readers, func(x, y *Partition) int { return cmp.Compare(x.Lag, y.Lag) })
	}
	return slices.SortedFunc(maps.Values(found), func(x, y *backlog) int { return cmp.Compare(x.readers[0].Lag, y.readers[0].Lag) })
}

// plan chooses what to read next, and reports whether there is anything.
func (b *backlog) plan() bool {
	for _, p := range b.readers {
		switch t := b.tally(p.Next, b.end); {
		case b.failed || t.tooLarge:
			return false
		case !t.exact():
			if b.from >= b.until {
				b.from, b.until = max(t.holeFrom, t.holeUntil-b.window), t.holeUntil
				b.window = min(4*b.window, 1<<50)
			}
			return true
		}
	}
	return false
}

// take enters a view in the ledger. A batch's header tells its records, unless compaction has left gaps in it.
func (b *backlog) take(peeker *consumer.Peeker, view consumer.View) {
	b.failed, b.bytes = view.Err != nil, min(4*b.bytes, consumer.MaxLookBytes)
	var row []stretch
	size := 0 // of the batch, until one of its stretches has it
	reach := func(until int64, records bool) {
		if until = min(until, b.until); until > b.from {
			row = extend(row, stretch{b.from, until, size, records})
			b.from, size = until, 0
		}
	}
	for _, batch := range view.Batches {
		if reach(batch.From, false); b.from >= b.until {
			break
		}
		if size = 0; batch.From >= b.from { // one that two windows share counts for the earlier
			size = batch.Bytes
		}
		dense := batch.Count == batch.Until-batch.From
		if !dense {
			records, err := peeker.Unpack(batch)
			if b.failed = err != nil; b.failed {
				break
			}
			for i := range records.Len() {
				offset := records.At(i).Offset
				reach(offset, false)
				reach(offset+1, true)
			}
		}
		reach(batch.Until, dense)
	}
	b.add(row)
}
