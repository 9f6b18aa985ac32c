package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// trial has a contender do the job with a fresh topic, and returns what that cost.
func trial(ctx context.Context, kafka *cluster, c contender, j job) (cost usage, err error) {
	err = kafka.withTopic(ctx, func(topic string) error {
		j.Brokers, j.Topic = kafka.brokers, topic
		cost, err = attempt(ctx, kafka, c, j)
		return err
	})
	return cost, err
}

// attempt runs a contender. It fails unless the job's topic ends up with one
// record for each line or, if the job reads a topic, with the tally that it wants.
func attempt(ctx context.Context, kafka *cluster, c contender, j job) (usage, error) {
	j.JSON = c.json
	argv, err := c.launch(j)
	if err != nil {
		return usage{}, err
	}
	p, err := startProcess(argv, filepath.Join(j.Dir, "output"))
	if err != nil {
		return usage{}, err
	}
	defer p.kill()

	cost, err := finish(ctx, kafka, c, j, p)
	switch {
	case ctx.Err() != nil:
		return usage{}, context.Cause(ctx)
	case err == nil && c.verify != nil:
		err = c.verify(j)
	case err != nil, c.offline:
	case j.Input != "":
		err = kafka.verifyTally(ctx, j, c.updates)
	default:
		err = errors.Join(kafka.verify(ctx, j, c.markers), kafka.verifyForm(ctx, j))
	}
	if err != nil {
		return usage{}, p.explain(err)
	}
	cost.lines = j.Lines
	return cost, nil
}

// finish waits until the process exits or, if it is a daemon, stops it once
// Kafka has all the lines. Kafka is polled for every contender alike, so that
// the polling costs them all the same.
func finish(ctx context.Context, kafka *cluster, c contender, j job, p *process) (usage, error) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	seen, progressed := int64(0), time.Now()
	for {
		select {
		case <-ctx.Done():
			return usage{}, ctx.Err()
		case <-p.done:
			if c.daemon {
				return usage{}, errors.Join(errors.New("it ended before it was stopped"), p.err)
			}
			return p.usage, p.err
		case <-tick.C:
		}

		records, err := kafka.count(j.Topic)
		switch {
		case err != nil:
			return usage{}, err
		case c.daemon && records >= j.Lines:
			wall := time.Since(p.started)
			err := p.stop()
			return usage{cpu: p.usage.cpu, wall: wall, peak: p.usage.peak}, err
		case records > seen:
			seen, progressed = records, time.Now()
		case !c.offline && time.Since(progressed) > patience:
			return usage{}, fmt.Errorf("no progress for %v, with %d of %d lines in Kafka", patience, records, j.Lines)
		}
	}
}
