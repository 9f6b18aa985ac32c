package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const (
	// A stream on several partitions has gaps near its tail while it is written, so those get time to fill.
	settleFor    = 2 * time.Second
	settleRounds = 3
	attempts     = 3
)

// Topic is a topic on a cluster.
type Topic struct {
	Client *kafka.Client
	Name   string
}

// Options say what to audit.
type Options struct {
	// Topics are audited as one.
	Topics []Topic
	// Whole and Wanted are the ledger's.
	Whole  bool
	Wanted func(log []byte) bool
	// Progress is told, after each fetch, how many offsets have been read and how many there are.
	Progress func(done, all int64)
}

// Run audits the committed records that the topics hold now.
func Run(ctx context.Context, o Options) (r *Report, err error) {
	for range attempts {
		// Retention has overtaken the reader. What it took must not pass for lost.
		if r, err = run(ctx, o); !errors.Is(err, sarama.ErrOffsetOutOfRange) {
			break
		}
	}
	return r, err
}

// A part is a partition that is being read.
type part struct {
	*consumer.Pages
	id, index int
	time      int64 // of its latest record
}

type auditor struct {
	Options
	ledger *ledger
	parts  []*part
}

func run(ctx context.Context, o Options) (*Report, error) {
	a := &auditor{Options: o}
	var partitions []Partition
	for _, t := range o.Topics {
		pages, err := consumer.OpenPages(ctx, t.Client, t.Name)
		if err != nil {
			return nil, err
		}
		defer pages.Close()
		settings, _ := t.Client.TopicSettings(ctx, t.Name) // a login that may only read is not told
		for id, from := range pages.From {
			a.parts = append(a.parts, &part{Pages: pages, id: id, index: len(partitions)})
			partitions = append(partitions, Partition{Trimmed: from > 0, Compacted: strings.Contains(settings["cleanup.policy"], "compact")})
		}
	}
	a.ledger = newLedger(partitions)
	a.ledger.Whole, a.ledger.Wanted = o.Whole, o.Wanted
	if _, err := a.read(ctx, o.Progress); err != nil {
		return nil, err
	}
	a.ledger.Close()
	r, err := a.report(ctx)
	for round, grown := 0, true; err == nil && r.unsettled && grown && round < settleRounds; round++ {
		if grown, err = a.readOn(ctx); err == nil {
			r, err = a.report(ctx)
		}
	}
	return r, err
}

// read always takes the partition that is furthest behind in time, so that the ranges of a stream that is on
// several join early.
func (a *auditor) read(ctx context.Context, progress func(done, all int64)) (found bool, err error) {
	var done, all int64
	for _, p := range a.parts {
		all += p.Left(p.id)
	}
	for done < all {
		var next *part
		for _, p := range a.parts {
			if p.Left(p.id) > 0 && (next == nil || p.time < next.time) {
				next = p
			}
		}
		left := next.Left(next.id)
		err := next.Read(ctx, next.id, HeaderName, func(time int64, _, value []byte) error {
			next.time = time
			return a.ledger.Add(next.index, time, value)
		})
		if err != nil {
			return false, err
		}
		done += left - next.Left(next.id)
		progress(done, all)
	}
	return all > 0, nil
}

func (a *auditor) readOn(ctx context.Context) (found bool, err error) {
	select {
	case <-time.After(settleFor):
	case <-ctx.Done():
		return false, ctx.Err()
	}
	for _, p := range a.parts {
		if p.id == 0 {
			if err := p.Extend(ctx); err != nil {
				return false, err
			}
		}
	}
	return a.read(ctx, func(_, _ int64) {})
}

// report looks the refusals up if they could explain anything.
func (a *auditor) report(ctx context.Context) (*Report, error) {
	r := a.ledger.Report()
	if !slices.ContainsFunc(r.Streams, func(s Stream) bool { return !s.HeadKnown || len(s.Missing)+len(s.Unknown) > 0 }) {
		return r, nil
	}
	var warnings []string
	for _, t := range a.Topics {
		switch err := a.readRefusals(ctx, t.Client); {
		case err == nil || errors.Is(err, sarama.ErrUnknownTopicOrPartition):
		case errors.Is(err, sarama.ErrTopicAuthorizationFailed):
			warnings = append(warnings, fmt.Sprintf("records that were refused count as missing: %v", err))
		default:
			return nil, err
		}
	}
	if r = a.ledger.Report(); r.Gaps() > 0 {
		r.Warnings = warnings
	}
	return r, nil
}

func (a *auditor) readRefusals(ctx context.Context, client *kafka.Client) error {
	pages, err := consumer.OpenPages(ctx, client, RefusalsTopic)
	if err != nil {
		return err
	}
	defer pages.Close()
	for id := range pages.From {
		for err == nil && pages.Left(id) > 0 {
			err = pages.Read(ctx, id, "", func(_ int64, key, _ []byte) error { return a.ledger.Refuse(key) })
		}
	}
	return err
}
