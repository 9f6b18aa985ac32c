package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const (
	progressEvery = 2 * time.Second
	// progressRecords is how many records are restored between two looks at the clock.
	progressRecords = 4096
)

// A restoration reads a task's changelog.
type restoration struct {
	*tenure
	changelog       kafka.Partition
	first, next     int64
	end             int64 // -1 until it is known
	records         int
	began, loggedAt time.Time
}

// restore opens the bolt and reads its state, up to the end that the changelog has now that the group's offset
// is stable. It retries every error that may pass.
func (t *tenure) restore(ctx context.Context) error {
	if err := t.task.OpenBolt(); err != nil {
		return err
	}
	r := &restoration{
		tenure: t, changelog: kafka.Partition{Topic: t.config.StateTopic(t.task.Shuffle.Bolt.Name), ID: t.claim.ID},
		end: -1, began: time.Now(), loggedAt: time.Now(),
	}
	trouble := "restoring " + r.changelog.String()
	defer t.part.Forget(trouble)
	for retries := new(backoff.Backoff); ; {
		err := r.attempt(ctx)
		switch {
		case err == nil:
			t.part.Recovered(trouble)
			r.report()
			return nil
		case component.IsFatal(err):
			return err
		case retries.Lasting() && ctx.Err() == nil:
			t.part.Trouble(trouble, fmt.Errorf("restore its state: %w; retrying until it works", err))
		}
		if err := retries.Sleep(ctx); err != nil {
			return err
		}
	}
}

func (r *restoration) attempt(ctx context.Context) (err error) {
	if r.end < 0 {
		first, end, err := consumer.Range(ctx, r.client, r.changelog, sarama.ReadUncommitted)
		if err != nil {
			return err
		}
		r.first, r.next, r.end = first, first, end
	}
	r.next, err = consumer.Replay(ctx, r.client, r.changelog, r.next, r.end, r.visit)
	return err
}

func (r *restoration) visit(offset int64, key, value []byte) error {
	if err := r.task.Restore(key, value); err != nil {
		return component.Fatal(fmt.Errorf("the record at %d in %s cannot be read: %w", offset, r.changelog, err))
	}
	if r.records++; r.records%progressRecords != 0 {
		return nil
	}
	r.part.Step()
	if r.records == 16*progressRecords || time.Since(r.loggedAt) >= progressEvery {
		r.loggedAt = time.Now()
		r.part.Log.Info().Int32("partition", r.changelog.ID).Int("records", r.records).
			Int64("percent", 100*(offset-r.first)/(r.end-r.first)).Msg("restoring state")
	}
	return nil
}

func (r *restoration) report() {
	if keys := r.task.Keys(); keys > 0 {
		r.part.Log.Info().Int32("partition", r.changelog.ID).Int("keys", keys).
			Str("took", time.Since(r.began).Round(time.Millisecond).String()).Msg("restored state")
	}
}
