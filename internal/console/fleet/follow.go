package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/status"
)

const (
	// maxBacklog is how many reports are read at once. Older ones are skipped, which only thins the charts.
	maxBacklog  = 200_000
	readTimeout = 2 * time.Minute
)

var errForbidden = errors.New("forbidden")

// reader is a place in the topic of reports.
type reader struct {
	client *kafka.Client
	// id is the topic's, and next is valid only if placed.
	id     string
	next   int64
	placed bool
	// caughtUp is when it last knew the topic's end: what it reads next was written after that.
	caughtUp time.Time
}

// Follow reads the last hour's reports, and then each new one, until ctx is done.
func (f *Fleet) Follow(ctx context.Context, client *kafka.Client) {
	r := reader{client: client}
	ticker := time.NewTicker(f.interval / 2)
	defer ticker.Stop()
	for {
		began := time.Now()
		err := f.read(ctx, &r)
		missing := errors.Is(err, sarama.ErrUnknownTopicOrPartition)
		if missing {
			r.placed, err = false, nil
		} else if errors.Is(err, sarama.ErrTopicAuthorizationFailed) {
			err = fmt.Errorf("topic %s is %w: grant Describe and Read on it", f.topic, errForbidden)
		}
		f.mu.Lock()
		if f.failure = err; err == nil {
			f.exists, r.caughtUp = !missing, began
		}
		f.forget(time.Now())
		f.mu.Unlock()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// Forbidden returns an error, with the remedy, while the login may not read the reports.
func (f *Fleet) Forbidden() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if errors.Is(f.failure, errForbidden) {
		return f.failure
	}
	return nil
}

func (f *Fleet) read(ctx context.Context, r *reader) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	layouts, err := r.client.Layouts(ctx, []string{f.topic}, false)
	if err != nil {
		return err
	}
	layout := layouts[f.topic]
	if layout.Err != nil {
		return layout.Err
	}
	p := kafka.Partition{Topic: f.topic, ID: status.Partition}
	start, end, err := consumer.Range(ctx, r.client, p, sarama.ReadCommitted)
	if err != nil {
		return err
	}
	now := time.Now()
	if !r.placed || layout.ID != r.id || r.next > end {
		found, err := r.client.Offsets(ctx, sarama.ReadCommitted, map[kafka.Partition]int64{p: now.Add(-remembered).UnixMilli()})
		if err != nil {
			return err
		}
		if r.id, r.next, r.placed = layout.ID, found[p], true; r.next < 0 || r.next > end {
			r.next = end
		}
	}
	if r.next = max(r.next, start, end-maxBacklog); r.next == end {
		return nil
	}
	r.next, err = consumer.Replay(ctx, r.client, p, r.next, end, func(_ int64, _, value []byte) error {
		if len(value) > 0 {
			f.take(value, r.caughtUp, now)
		}
		return nil
	})
	return err
}
