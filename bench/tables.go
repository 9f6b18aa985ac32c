package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/parquet-go/parquet-go"
)

var tableWriters = []contender{
	tableWriter("none", "no sink", "  none: {type: filter, from: parse, keep: status < 0}\nsinks: {out: {type: stdout}}", 0),
	tableWriter("status", "table, by status", "sinks: {out: {type: table, path: table, partition_by: [status]}}", 1),
	tableWriter("folders", "table, 500 folders", `  shard: {type: set, from: parse, fields: {shard: kafka.offset % 500}}
sinks: {out: {type: table, path: table, partition_by: [shard]}}`, 500),
}

// tableWriter returns a topology that ends so, and writes at least so many folders.
func tableWriter(name, label, ending string, folders int) contender {
	c := contender{name: name, label: label, offline: true}
	c.setUp = func(ctx context.Context, o *options) (_ launcher, err error) {
		o.runner, err = o.binary(ctx, o.runner, "millrace-topology")
		return func(j job) ([]string, error) {
			config, err := j.configure("topology.yaml", parsingConfig+ending+"\n")
			return []string{o.runner, "-c", config, "--once"}, err
		}, err
	}
	if folders > 0 {
		c.verify = func(j job) error { return verifyTable(j, folders) }
	}
	return c
}

// verifyTable counts the table's rows and folders, and removes it.
func verifyTable(j job, folders int) error {
	paths, err := filepath.Glob(filepath.Join(j.Dir, "table", "*=*", "*.parquet"))
	rows, seen := int64(0), map[string]bool{}
	for _, path := range paths {
		n, failure := countRows(path)
		rows, seen[filepath.Dir(path)], err = rows+n, true, errors.Join(err, failure)
	}
	if err == nil && (rows != j.Lines || len(seen) < folders) {
		err = fmt.Errorf("the table has %d rows in %d folders, for %d lines", rows, len(seen), j.Lines)
	}
	return errors.Join(err, os.RemoveAll(filepath.Join(j.Dir, "table")))
}

func countRows(path string) (int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	file, err := parquet.OpenFile(f, info.Size(), parquet.SkipPageIndex(true))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return file.NumRows(), nil
}

// tables is the scenario that the package comment describes under Tables.
func tables(ctx context.Context, args []string) error {
	o := shipOptions{codec: defaultCodec}
	flags := flag.NewFlagSet("table", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender")
	flags.StringVar(&o.runner, "runner", "", "`path` of a millrace-topology binary (default: build ./cmd/millrace-topology)")
	if err := o.parse(flags, args, "Land an access log from Kafka in Parquet files, and compare that with only parsing it.", tableWriters); err != nil {
		return err
	}
	if o.lines < 2000 || o.runs < 1 {
		return fmt.Errorf("%w: -lines must be at least 2000, and -runs at least 1", errUsage)
	}
	return o.stage(ctx, func(kafka *cluster) error {
		return kafka.withTopic(ctx, func(input string) error {
			if err := o.fill(ctx, kafka, input, o.lines); err != nil {
				return err
			}
			results, err := o.takeTurns(ctx, kafka, job{Input: input, Lines: o.lines})
			if err == nil {
				fmt.Printf("%d lines, %d partitions; %d cores; medians of %d run(s)\n\n", o.lines, partitions, runtime.NumCPU(), o.runs)
				fmt.Print(table("Kafka to Parquet", results, "none"))
			}
			return err
		})
	})
}
