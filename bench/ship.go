package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

type shipOptions struct {
	lines      int64
	runs       int
	codec      string
	brokers    string
	millrace   string
	contenders []contender
	dir        string // holds everything that the benchmark writes
}

func parseShipOptions(args []string) (*shipOptions, error) {
	var o shipOptions
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log, of about 165 bytes each; it is written under $TMPDIR")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender")
	flags.StringVar(&o.codec, "codec", "snappy", "compression: "+strings.Join(codecs, ", "))
	flags.StringVar(&o.brokers, "brokers", "", "comma-separated `addresses` of a running cluster (default: start one with scripts/kafka)")
	flags.StringVar(&o.millrace, "millrace", "", "`path` of a millrace binary (default: build ./cmd/millrace)")
	only := flags.String("only", strings.Join(contenderNames(), ","), "comma-separated `list` of the contenders to run")

	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Println("Ship one access log to Kafka with Millrace and its peers, and compare the cost.\n\nUsage: go run ./bench [flags]")
		flags.SetOutput(os.Stdout)
		flags.PrintDefaults()
		return nil, err
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.lines < 1 || o.runs < 1:
		err = errors.New("-lines and -runs must be at least 1")
	case !slices.Contains(codecs, o.codec):
		err = fmt.Errorf("unknown codec %q: choose from %s", o.codec, strings.Join(codecs, ", "))
	default:
		o.contenders, err = choose(*only)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUsage, err)
	}
	return &o, nil
}

// ship is the scenario that the package comment describes.
func ship(ctx context.Context, args []string) (err error) {
	o, err := parseShipOptions(args)
	if err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("measuring a process's memory needs Linux")
	}
	if o.dir, err = os.MkdirTemp("", "millrace-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.dir)) }()
	if err := o.setUp(ctx); err != nil {
		return err
	}

	j := job{File: filepath.Join(o.dir, "access.log"), Lines: o.lines, Codec: o.codec}
	log.Printf("writing %d lines to %s", j.Lines, j.File)
	size, err := writeAccessLog(j.File, j.Lines)
	if err != nil {
		return err
	}

	var kafka *cluster
	if o.brokers == "" {
		kafka, err = startCluster(ctx, filepath.Join(o.dir, "kafka"))
	} else {
		kafka, err = connect(o.brokers)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kafka.close(ctx)) }()

	results, err := o.takeTurns(ctx, kafka, j)
	if err != nil {
		return err
	}
	fmt.Printf("%d lines of %.0f bytes, %s, acks=all, idempotent, %d partitions; %d cores; medians of %d run(s)\n\n",
		o.lines, float64(size)/float64(o.lines), o.codec, partitions, runtime.NumCPU(), o.runs)
	_, err = fmt.Print(table(results, o.lines))
	return err
}

// setUp reports all the contenders that cannot run, not just the first.
func (o *shipOptions) setUp(ctx context.Context) error {
	var problems []error
	for i, c := range o.contenders {
		launch, err := c.setUp(ctx, o)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", c.name, err))
		}
		o.contenders[i].launch = launch
	}
	if len(problems) > 0 {
		return fmt.Errorf("cannot run these contenders (-only leaves some out):\n%w", errors.Join(problems...))
	}
	return nil
}

func (o *shipOptions) takeTurns(ctx context.Context, kafka *cluster, j job) ([]result, error) {
	results := make([]result, len(o.contenders))
	for round := range o.runs {
		for turn := range o.contenders {
			i := (round + turn) % len(o.contenders)
			c := o.contenders[i]
			j.Dir = filepath.Join(o.dir, fmt.Sprintf("%s-%d", c.name, round+1))
			if err := os.Mkdir(j.Dir, 0o700); err != nil {
				return nil, err
			}
			cost, err := trial(ctx, kafka, c, j)
			if err != nil {
				return nil, fmt.Errorf("%s, run %d: %w", c.name, round+1, err)
			}
			log.Printf("run %d of %d: %-13s %6.2f s of CPU in %6.2f s, %4d MiB",
				round+1, o.runs, c.name, cost.cpu.Seconds(), cost.wall.Seconds(), cost.peak/mebibyte)
			results[i] = result{contender: c, runs: append(results[i].runs, cost)}
		}
	}
	return results, nil
}
