package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"time"
)

type allOptions struct {
	options
	lines, stormLines int64
	runs              int
	window            time.Duration
}

// all is the command that the package comment describes under All.
func all(ctx context.Context, args []string) error {
	var o allOptions
	flags := flag.NewFlagSet("all", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log; shapes begins with a third as many")
	flags.Int64Var(&o.stormLines, "storm-lines", 0, stormLinesHelp)
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender at each job that ends")
	flags.DurationVar(&o.window, "window", 30*time.Second, "time over which a steady log, and an idle one, are measured")
	flags.StringVar(&o.millrace, "millrace", "", "`path` of a millrace binary (default: build ./cmd/millrace)")
	flags.StringVar(&o.runner, "runner", "", "`path` of a millrace-topology binary (default: build ./cmd/millrace-topology)")
	if err := o.parse(flags, args, "Run every scenario that has a target, and show which targets are met.", nil); err != nil {
		return err
	}
	if o.lines < 3*manyFiles || o.runs < 1 || o.window < time.Second || o.stormLines < 0 {
		return fmt.Errorf("%w: -lines must be at least %d, -runs at least 1, -window at least 1s, and -storm-lines not negative", errUsage, 3*manyFiles)
	}
	return o.stage(ctx, func(kafka *cluster) (err error) {
		if o.millrace, err = o.binary(ctx, o.millrace, "millrace"); err != nil {
			return err
		}
		if o.runner, err = o.binary(ctx, o.runner, "millrace-topology"); err != nil {
			return err
		}
		found, err := o.measure(ctx, kafka)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fmt.Print("## Targets\n\n", targetsTable(found.targets()), lighterNote(found.jobs["filter"]))
		return err
	})
}

// measure goes on after a scenario fails, so that one missing peer does not cost the other figures.
func (o *allOptions) measure(ctx context.Context, kafka *cluster) (f findings, failures error) {
	run := func(name string, scenario func([]string) error, args ...string) {
		if ctx.Err() != nil {
			return
		}
		fmt.Printf("## %s\n\n", name)
		if err := scenario(slices.Concat(args, []string{"-brokers", kafka.brokers, "-millrace", o.millrace})); err != nil {
			fmt.Println("It failed.")
			failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
		}
		fmt.Println()
	}
	lines, runs, window := fmt.Sprint(o.lines), strconv.Itoa(o.runs), o.window.String()
	settle := (o.window / 6).String()

	run("ship", into(ctx, &f.ship, ship), "-lines", lines, "-runs", runs,
		"-only", "floor,millrace,millrace-host,millrace-once,millrace-json,"+yardstick)
	run("shapes", into(ctx, &f.shapes, shapes), "-lines", fmt.Sprint(o.lines/3), "-runs", runs)
	run("latency", into(ctx, &f.steady, latency), "-only", "millrace", "-rate", strconv.Itoa(steadyRate), "-window", window, "-warm-up", settle)
	run("idle", into(ctx, &f.idle, idle), "-only", "millrace", "-files", "1", "-window", window, "-settle", settle)
	run("topology", into(ctx, &f.jobs, topologies), "-lines", lines, "-runs", runs, "-runner", o.runner, "-storm-lines", fmt.Sprint(o.stormLines))
	return f, failures
}

// into returns a function that runs a scenario, and keeps its results if it succeeds.
func into[T any](ctx context.Context, kept *T, scenario func(context.Context, []string) (T, error)) func([]string) error {
	return func(args []string) error {
		results, err := scenario(ctx, args)
		if err == nil {
			*kept = results
		}
		return err
	}
}
