package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const defaultCodec = "snappy"

var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

type shipOptions struct {
	options
	lines int64
	runs  int
	codec string
}

func parseShipOptions(args []string) (*shipOptions, error) {
	var o shipOptions
	flags := flag.NewFlagSet("ship", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log, of about 165 bytes each; it is written under $TMPDIR")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender")
	flags.StringVar(&o.codec, "codec", defaultCodec, "compression: "+strings.Join(codecs, ", "))
	baseline := flags.String("baseline", "", "`path` of another millrace binary, which gets a row of its own")
	const about = "Ship one access log to Kafka with Millrace and its peers, and compare the cost.\n" +
		"This is the default scenario; the others are idle, latency, outage, plugin, shapes, sockets, table, topology and workers.\n" +
		"all runs those that have a target."
	switch err := o.parse(flags, args, about, shippers); {
	case err != nil:
		return nil, err
	case o.lines < 1 || o.runs < 1:
		return nil, fmt.Errorf("%w: -lines and -runs must be at least 1", errUsage)
	case !slices.Contains(codecs, o.codec):
		return nil, fmt.Errorf("%w: unknown codec %q: choose from %s", errUsage, o.codec, strings.Join(codecs, ", "))
	case *baseline != "":
		o.contenders = withBaseline(o.contenders, *baseline)
	}
	return &o, nil
}

// ship is the scenario that the package comment describes under Shipping.
func ship(ctx context.Context, args []string) ([]result, error) {
	o, err := parseShipOptions(args)
	if err != nil {
		return nil, err
	}
	var results []result
	err = o.stage(ctx, func(kafka *cluster) error {
		j := job{File: filepath.Join(o.dir, "access.log"), Lines: o.lines, Codec: o.codec}
		log.Printf("writing %d lines to %s", j.Lines, j.File)
		size, err := writeAccessLog(j.File, j.Lines)
		if err != nil {
			return err
		}
		if results, err = o.takeTurns(ctx, kafka, j); err != nil {
			return err
		}
		fmt.Printf("%d lines of %.0f bytes, %s, acks=all, idempotent, %d partitions; %d cores; medians of %d run(s)\n\n",
			o.lines, float64(size)/float64(o.lines), o.codec, partitions, runtime.NumCPU(), o.runs)
		_, err = fmt.Print(table("File to Kafka", results, yardstick))
		return err
	})
	return results, err
}

func (o *shipOptions) takeTurns(ctx context.Context, kafka *cluster, j job) ([]result, error) {
	results := resultsOf(o.contenders)
	for round := range o.runs {
		if err := o.playRound(ctx, kafka, j, round, results); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func resultsOf(contenders []contender) []result {
	results := make([]result, len(contenders))
	for i, c := range contenders {
		results[i].contender = c
	}
	return results
}

// playRound adds a run to each of the results.
func (o *shipOptions) playRound(ctx context.Context, kafka *cluster, j job, round int, results []result) error {
	for turn := range results {
		r := &results[(round+turn)%len(results)]
		cost, err := o.takeTurn(ctx, kafka, r.contender, j)
		if err != nil && r.stalls && ctx.Err() == nil {
			log.Printf("%s gets another try: %v", r.name, err)
			cost, err = o.takeTurn(ctx, kafka, r.contender, j)
		}
		if err != nil {
			return fmt.Errorf("%s, run %d: %w", r.name, round+1, err)
		}
		log.Printf("run %d of %d: %-16s %6.2f s of CPU in %6.2f s, %4d MiB",
			round+1, o.runs, r.name, cost.cpu.Seconds(), cost.wall.Seconds(), cost.peak/mebibyte)
		r.runs = append(r.runs, cost)
	}
	return nil
}

func (o *shipOptions) takeTurn(ctx context.Context, kafka *cluster, c contender, j job) (_ usage, err error) {
	if c.lighter != nil {
		j = *c.lighter
	}
	if j.Dir, err = os.MkdirTemp(o.dir, c.name+"-"); err != nil {
		return usage{}, err
	}
	return trial(ctx, kafka, c, j)
}
