package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"
)

type socketsOptions struct {
	options
	lines             int64
	runs, connections int
}

// socketsResult is what the contenders cost under one load. One that always failed has no runs.
type socketsResult struct {
	load
	results []result
}

// sockets is the scenario that the package comment describes under Sockets.
func sockets(ctx context.Context, args []string) error {
	var o socketsOptions
	flags := flag.NewFlagSet("sockets", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 3_000_000, "lines in each run, of about 165 bytes each")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender under each load")
	flags.IntVar(&o.connections, "connections", 5000, "connections in the runs that have many")
	if err := o.parse(flags, args, "Take lines and syslog from TCP connections to Kafka, and compare the cost.", listeners); err != nil {
		return err
	}
	if o.runs < 1 || o.connections < 1 || o.lines < int64(o.connections)*smallWrite {
		return fmt.Errorf("%w: -runs and -connections must be at least 1, and -lines %d for each connection", errUsage, smallWrite)
	}
	if err := passOnDescriptorLimit(); err != nil {
		return err
	}
	return o.stage(ctx, func(kafka *cluster) error {
		var all []socketsResult
		for _, l := range []load{
			{false, fewConnections, largeWrite}, {true, fewConnections, largeWrite},
			{false, o.connections, smallWrite}, {true, o.connections, smallWrite},
		} {
			results, err := o.takeTurns(ctx, kafka, l)
			if err != nil {
				return err
			}
			all = append(all, socketsResult{l, results})
		}
		fmt.Printf("%d lines, %s, acks=all, idempotent, %d partitions; %d cores; medians of %d run(s)\n\n",
			o.lines, defaultCodec, partitions, runtime.NumCPU(), o.runs)
		_, err := fmt.Print(socketsTable(all, o.lines))
		return err
	})
}

func (o *socketsOptions) takeTurns(ctx context.Context, kafka *cluster, l load) ([]result, error) {
	results, text := make([]result, len(o.contenders)), l.text()
	for round := range o.runs {
		for turn := range o.contenders {
			i := (round + turn) % len(o.contenders)
			c := o.contenders[i]
			results[i].contender = c
			cost, err := o.trial(ctx, kafka, c, l, text)
			if err == nil {
				log.Printf("%s on %d connections, run %d of %d: %-8s %6.2f s of CPU in %6.2f s, %4d MiB",
					l.kind(), l.connections, round+1, o.runs, c.name, cost.cpu.Seconds(), cost.wall.Seconds(), cost.peak/mebibyte)
				results[i].runs = append(results[i].runs, cost)
			} else if err := c.excuse(ctx, err); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

func (o *socketsOptions) trial(ctx context.Context, kafka *cluster, c contender, l load, text [][]byte) (usage, error) {
	port, err := freePort()
	if err != nil {
		return usage{}, err
	}
	var daemon *process
	var wall time.Duration
	err = follow(ctx, kafka, c, job{Dir: o.dir, Lines: o.lines, Port: port, Syslog: l.syslog}, func(ctx context.Context, f follower) error {
		daemon = f.process
		conns, err := l.connect(ctx, port)
		defer closeAll(conns)
		if err != nil {
			return err
		}
		if err := l.send(ctx, conns, text, o.lines); err != nil {
			return err
		}
		err = f.awaitRecords(ctx, o.lines)
		wall = time.Since(f.started)
		return err
	})
	if err != nil {
		return usage{}, err
	}
	return usage{cpu: daemon.usage.cpu, wall: wall, peak: daemon.usage.peak}, nil
}

func socketsTable(all []socketsResult, lines int64) string {
	perCPUSecond := func(u usage) float64 { return float64(lines) / 1e6 / u.cpu.Seconds() }
	perSecond := func(u usage) float64 { return float64(lines) / 1e6 / u.wall.Seconds() }
	peak := func(u usage) float64 { return float64(u.peak) / mebibyte }

	var out strings.Builder
	out.WriteString("| TCP to Kafka    | Input  | Connections | M lines per CPU-second | Times rsyslog | M lines per second | Peak MiB |\n")
	out.WriteString("|-----------------|--------|------------:|-----------------------:|--------------:|-------------------:|---------:|\n")
	for _, l := range all {
		base := slices.IndexFunc(l.results, func(r result) bool { return r.name == "rsyslog" && len(r.runs) > 0 })
		for _, r := range l.results {
			fmt.Fprintf(&out, "| %-15s | %-6s | %11d ", r.label, l.kind(), l.connections)
			if len(r.runs) == 0 {
				fmt.Fprintf(&out, "| %22s | %13s | %18s | %8s |\n", "failed", "-", "-", "-")
				continue
			}
			ratio := "-"
			if base >= 0 {
				ratio = fmt.Sprintf("%.1f", r.median(perCPUSecond)/l.results[base].median(perCPUSecond))
			}
			fmt.Fprintf(&out, "| %22.2f | %13s | %18.2f | %8.0f |\n", r.median(perCPUSecond), ratio, r.median(perSecond), r.median(peak))
		}
	}
	return out.String()
}
