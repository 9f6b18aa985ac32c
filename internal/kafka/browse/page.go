package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const (
	// callTime bounds a call whose brokers are slow, apart from its Wait.
	callTime = 25 * time.Second
	// A pause that grows from one to the other keeps a poll from spinning when a broker ends its waits early.
	firstPause, longestPause = 50 * time.Millisecond, time.Second
)

// Read returns a page, whose keys, values and headers are cut short.
func Read(ctx context.Context, client *kafka.Client, q Query) (*Page, error) {
	return read(ctx, client, q, inPage, pageBudget)
}

// Get returns one message whole.
func Get(ctx context.Context, client *kafka.Client, topic string, partition int32, offset int64) (*Message, error) {
	// With nothing to spend, it stops at the first batch.
	page, err := read(ctx, client, Query{Topic: topic, Partition: &partition, From: AtOffset, Offset: offset, Limit: 1}, whole, budget{})
	switch {
	case err != nil:
		return nil, err
	case len(page.Messages) > 0 && page.Messages[0].Offset == offset:
		return &page.Messages[0], nil
	case len(page.Warnings) > 0:
		return nil, errors.New(page.Warnings[0])
	}
	return nil, fmt.Errorf("%w: partition %d of topic %s has no committed record at offset %d: it was deleted or aborted, is a marker, or is yet to come",
		ErrNotFound, partition, topic, offset)
}

func read(ctx context.Context, client *kafka.Client, q Query, c cuts, b budget) (*Page, error) {
	if err := q.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	until := time.Now().Add(q.Wait)
	ctx, cancel := context.WithTimeout(ctx, callTime+q.Wait)
	defer cancel()
	layouts, err := client.Layouts(ctx, []string{q.Topic}, false)
	if err = cmp.Or(err, layouts[q.Topic].Err); errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return nil, fmt.Errorf("%w: %w", ErrNotFound, err)
	} else if err != nil {
		return nil, err
	}
	r := &reader{peeker: consumer.NewPeeker(ctx, client, layouts), cuts: c, search: newSearch(q.Search), limit: cmp.Or(q.Limit, DefaultLimit), left: b}
	defer r.peeker.Close()
	if err := r.open(q, layouts[q.Topic]); err != nil {
		return nil, err
	}
	r.fill()
	for pause := firstPause; r.idle() && time.Now().Before(until) && ctx.Err() == nil; pause = min(2*pause, longestPause) {
		r.await(ctx, until, pause)
		r.fill()
	}
	if len(r.live()) == 0 && len(r.Messages) == 0 {
		return nil, cmp.Or(ctx.Err(), r.lanes[0].err)
	}
	return r.finish(), ctx.Err()
}

func (q Query) check() error {
	switch {
	case q.Limit < 0 || q.Limit > MaxLimit:
		return fmt.Errorf("the limit must be from 1 to %d", MaxLimit)
	case q.Wait < 0 || q.Wait > MaxWait:
		return fmt.Errorf("the wait must be from 0 to %v", MaxWait)
	case len(q.Search) > MaxSearch:
		return fmt.Errorf("the text to search for may have %d bytes at most", MaxSearch)
	case q.Cursor != "":
	case !slices.Contains([]From{"", Latest, Earliest, AtOffset, AtTime}, q.From):
		return errors.New("the place to start from must be latest, earliest, offset or time")
	case q.From == AtOffset && q.Offset < 0:
		return errors.New("an offset cannot be negative")
	}
	return kafka.CheckTopic(q.Topic)
}

// open makes the lanes, each at its first place.
func (r *reader) open(q Query, layout kafka.Layout) error {
	first, count := int32(0), len(layout.Leaders)
	if q.Partition != nil {
		if *q.Partition < 0 || int(*q.Partition) >= count {
			return fmt.Errorf("%w: topic %s has partitions 0 to %d", ErrNotFound, q.Topic, count-1)
		}
		first, count = *q.Partition, 1
	}
	if count > MaxPartitions {
		return fmt.Errorf("%w: topic %s has more than %d partitions: choose one", ErrInvalid, q.Topic, MaxPartitions)
	}
	r.scope = scopeOf(q, layout.ID)
	start, err := q.start(r.scope, count)
	if err != nil {
		return err
	}
	r.Backwards, r.Messages = start.backwards, []Message{}
	for i := range count {
		l := newLane(kafka.Partition{Topic: q.Topic, ID: first + int32(i)}, r.limit, count)
		if i < len(start.places) { // a partition that is newer than the cursor lies wholly after it
			l.origin = start.places[i]
		}
		r.lanes = append(r.lanes, l)
	}
	r.ask(sarama.OffsetOldest, func(l *lane, offset int64) { l.start = offset })
	// The end is asked for before the time, so that no record can slip between the two.
	r.ask(sarama.OffsetNewest, func(l *lane, offset int64) { l.end = offset })
	if q.Cursor == "" && q.From == AtTime {
		r.ask(max(q.Time.UnixMilli(), 0), func(l *lane, offset int64) { l.origin = max(offset, atEnd) })
	}
	for _, l := range r.lanes {
		if l.err == nil {
			if l.origin == atEnd {
				l.origin = l.end
			}
			l.origin = max(min(l.origin, l.end), l.start)
		}
		l.edge = l.origin
	}
	return nil
}

func (q Query) start(scope uint32, lanes int) (cursor, error) {
	switch {
	case q.Cursor != "":
		c, err := parseCursor(q.Cursor)
		if err == nil && (c.scope != scope || len(c.places) > lanes) {
			err = fmt.Errorf("%w: the cursor is for another topic or partition, or the topic was made anew: start again without it", ErrInvalid)
		}
		return c, err
	case q.From == Earliest:
		return cursor{}, nil
	case q.From == AtOffset:
		return cursor{places: slices.Repeat([]int64{q.Offset}, lanes)}, nil
	}
	return cursor{backwards: q.From != AtTime, places: slices.Repeat([]int64{atEnd}, lanes)}, nil
}

func (r *reader) live() []*lane {
	return slices.DeleteFunc(slices.Clone(r.lanes), func(l *lane) bool { return l.err != nil })
}

// ask gives set each live lane's offset at a timestamp.
func (r *reader) ask(timestamp int64, set func(*lane, int64)) {
	lanes := r.live()
	partitions := make([]kafka.Partition, len(lanes))
	for i, l := range lanes {
		partitions[i] = l.Partition
	}
	offsets, err := r.peeker.Offsets(partitions, sarama.ReadCommitted, timestamp)
	for _, l := range lanes {
		if offset, found := offsets[l.Partition]; found {
			set(l, offset)
		} else {
			l.err = err
		}
	}
}

// idle reports whether the page has come to the topic's end with nothing to show.
func (r *reader) idle() bool {
	return !r.Backwards && len(r.Messages) == 0 && r.Stopped == StopEnd && len(r.live()) > 0
}

// await waits for the lanes' ends to move.
func (r *reader) await(ctx context.Context, until time.Time, least time.Duration) {
	pause := time.After(min(least, time.Until(until)))
	var looks []consumer.Look
	for _, l := range r.live() {
		looks = append(looks, consumer.Look{Partition: l.Partition, From: l.edge, Bytes: 1})
	}
	r.peeker.Await(looks, time.Until(until))
	select {
	case <-pause:
	case <-ctx.Done():
	}
	r.ask(sarama.OffsetNewest, func(l *lane, offset int64) { l.end = offset })
}

func (r *reader) finish() *Page {
	older, newer := cursor{backwards: true, scope: r.scope}, cursor{scope: r.scope}
	atStart := true
	r.AtEnd = true
	for _, l := range r.lanes {
		low, high := l.origin, l.place(r.Backwards)
		remaining := l.end - high
		if r.Backwards {
			low, high, remaining = high, low, high-l.start
		}
		older.places, newer.places = append(older.places, low), append(newer.places, high)
		if l.err != nil {
			r.warn("partition %d is left out: %v", l.ID, l.err)
			atStart = atStart && low == 0
			continue
		}
		r.Remaining += max(remaining, 0)
		atStart, r.AtEnd = atStart && low <= l.start, r.AtEnd && high >= l.end
	}
	if r.Newer = newer.String(); !atStart {
		r.Older = older.String()
	}
	if r.Backwards {
		slices.Reverse(r.Messages)
	}
	page := r.Page // a copy, which does not hold on to the reader's buffers
	return &page
}
