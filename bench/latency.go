package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

type latencyOptions struct {
	options
	rate           int
	warmUp, window time.Duration
}

// latencyResult is one contender's run.
type latencyResult struct {
	label  string
	failed bool
	delays []time.Duration // of the lines after the warm-up
	share  float64         // of a core
}

// latency is the scenario that the package comment describes under Latency.
func latency(ctx context.Context, args []string) ([]latencyResult, error) {
	var o latencyOptions
	flags := flag.NewFlagSet("latency", flag.ContinueOnError)
	flags.IntVar(&o.rate, "rate", steadyRate, "lines a second")
	flags.DurationVar(&o.warmUp, "warm-up", 5*time.Second, "time of writing that is not measured")
	flags.DurationVar(&o.window, "window", 30*time.Second, "time of writing that is measured")
	if err := o.parse(flags, args, "Time each line of a busy log from its write to a Kafka consumer.", followers); err != nil {
		return nil, err
	}
	if o.rate < 1 || o.warmUp < 0 || o.linesIn(o.window) < 1 {
		return nil, fmt.Errorf("%w: -rate and -window must make at least one line, and -warm-up must not be negative", errUsage)
	}
	var results []latencyResult
	err := o.stage(ctx, func(kafka *cluster) error {
		for _, c := range o.contenders {
			log.Printf("%s: writing for %v", c.name, o.warmUp+o.window)
			r, err := o.trial(ctx, kafka, c)
			r.label, r.failed = c.label, err != nil
			if err := c.excuse(ctx, err); err != nil {
				return err
			}
			results = append(results, r)
		}
		fmt.Printf("%d lines a second for %v, after a warm-up of %v; %s, acks=all, idempotent, %d partitions; %d cores\n\n",
			o.rate, o.window, o.warmUp, defaultCodec, partitions, runtime.NumCPU())
		_, err := fmt.Print(latencyTable(results))
		return err
	})
	return results, err
}

func (o *latencyOptions) linesIn(d time.Duration) int { return int(d.Seconds() * float64(o.rate)) }

func (o *latencyOptions) trial(ctx context.Context, kafka *cluster, c contender) (r latencyResult, err error) {
	path := filepath.Join(o.dir, c.name+".log")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(path)) }()

	// One line goes ahead, so that the warm-up begins when the contender has started.
	unmeasured, measured := 1+o.linesIn(o.warmUp), o.linesIn(o.window)
	w := &stampedWriter{out: file, access: newAccessLog(), epoch: time.Now()}
	j := job{Dir: o.dir, File: path, Lines: int64(unmeasured + measured)}
	err = follow(ctx, kafka, c, j, func(ctx context.Context, f follower) error {
		if err := w.writeLine(); err != nil {
			return err
		}
		if err := f.awaitRecords(ctx, 1); err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			delays, err := kafka.timeArrivals(ctx, f.topic, w.epoch, unmeasured+measured)
			if err == nil {
				r.delays = delays[unmeasured:]
			}
			return err
		})
		group.Go(func() (err error) {
			if err := w.writeSteadily(ctx, unmeasured-1, o.rate); err != nil {
				return err
			}
			started := time.Now()
			r.share, err = f.shareOfCore(func() error { return w.writeSteadily(ctx, measured, o.rate) })
			if took := time.Since(started); err == nil && took > o.window+o.window/20 {
				return fmt.Errorf("the writer took %v for the lines of %v: lower -rate, or use a quieter machine", took, o.window)
			}
			return err
		})
		return group.Wait()
	})
	return r, err
}

func latencyTable(results []latencyResult) string {
	const row = "| %-17s | %8v | %9s | %18s | %10s | %11s |\n"
	var out strings.Builder
	fmt.Fprintf(&out, row, "Write to consumer", "Lines", "Median ms", "99th percentile ms", "Maximum ms", "% of a core")
	out.WriteString("|-------------------|---------:|----------:|-------------------:|-----------:|------------:|\n")
	for _, r := range results {
		if r.failed {
			fmt.Fprintf(&out, row, r.label, "failed", "-", "-", "-", "-")
			continue
		}
		sorted := slices.Sorted(slices.Values(r.delays))
		// The least delay that so many percent of the lines do not exceed.
		percentile := func(percent int) string {
			return fmt.Sprintf("%.1f", 1000*sorted[(len(sorted)*percent+99)/100-1].Seconds())
		}
		fmt.Fprintf(&out, row, r.label, len(sorted), percentile(50), percentile(99), percentile(100), fmt.Sprintf("%.1f", 100*r.share))
	}
	return out.String()
}
