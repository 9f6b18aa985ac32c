package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"
)

// A follower is a running daemon that follows files, and its topic.
type follower struct {
	*process
	kafka *cluster
	topic string
}

// follow runs a contender on the job's files, in a new folder inside the job's, for as long as use takes.
// The context of use ends if the contender does. It fails unless the topic ends up with the job's lines.
func follow(ctx context.Context, kafka *cluster, c contender, j job, use func(context.Context, follower) error) error {
	return kafka.withTopic(ctx, func(topic string) (err error) {
		j.Brokers, j.Topic, j.Codec, j.Follow = kafka.brokers, topic, defaultCodec, true
		if j.Dir, err = os.MkdirTemp(j.Dir, c.name+"-"); err != nil {
			return err
		}
		argv, err := c.launch(j)
		if err != nil {
			return err
		}
		p, err := startProcess(argv, filepath.Join(j.Dir, "output"))
		if err != nil {
			return err
		}
		defer p.kill()

		running, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		go func() {
			<-p.done
			cancel(errors.Join(errors.New("it ended before it was stopped"), p.err))
		}()
		if err = use(running, follower{p, kafka, topic}); err == nil {
			err = p.stop()
		}
		if err == nil {
			err = kafka.verify(ctx, j, false)
		}
		if err != nil {
			return p.explain(err)
		}
		return nil
	})
}

// excuse returns the error that ends the benchmark after a contender's run, if any does.
func (c contender) excuse(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		return nil
	case c.mayFail:
		log.Printf("%s failed: %v", c.name, err)
		return nil
	}
	return fmt.Errorf("%s: %w", c.name, err)
}

// awaitRecords waits until the topic holds so many records.
func (f follower) awaitRecords(ctx context.Context, want int64) error {
	for seen, progressed := int64(0), time.Now(); ; {
		records, err := f.kafka.count(f.topic)
		switch {
		case err != nil || records >= want:
			return err
		case records > seen:
			seen, progressed = records, time.Now()
		case time.Since(progressed) > patience:
			return fmt.Errorf("no progress for %v, with %d of %d lines in Kafka", patience, records, want)
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
