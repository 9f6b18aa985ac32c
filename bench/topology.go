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

// parsingConfig begins each topology, and ends among its bolts.
const parsingConfig = `name: {{.Topic}}
kafka:
  brokers: {{list .Brokers}}
spouts:
  logs: {topics: {{.Input}}}
bolts:
  parse: {type: parse, from: logs, format: combined}
`

// topologyConfig has defaults only.
const topologyConfig = parsingConfig + `{{- if .Count}}
  result: {type: window, from: parse, by: [status], size: 1m, aggregate: {hits: count}}
delivery: exactly-once
{{- else}}
  result: {type: filter, from: parse, keep: status >= 500}
{{- end}}
sinks:
  out: {type: kafka, from: result, topic: {{.Topic}}, compression: {{.Codec}}}
`

var topologyJobs = map[string]string{"filter": "Parse, filter and produce", "count": "Count, exactly once"}

func setUpRunner(ctx context.Context, o *options) (launcher, error) {
	binary, err := o.binary(ctx, o.runner, "millrace-topology")
	return func(j job) ([]string, error) {
		config, err := j.configure("topology.yaml", topologyConfig)
		return []string{binary, "-c", config, "--once"}, err
	}, err
}

type topologyOptions struct {
	shipOptions
	jobs       []string
	stormLines int64
}

const stormLinesHelp = "fewer lines for Storm, which is slow; its start-up then weighs more (default: as -lines)"

func parseTopologyOptions(args []string) (*topologyOptions, error) {
	o := topologyOptions{shipOptions: shipOptions{codec: defaultCodec}}
	flags := flag.NewFlagSet("topology", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log, of about 165 bytes each; it is written under $TMPDIR")
	flags.Int64Var(&o.stormLines, "storm-lines", 0, stormLinesHelp)
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender at each job")
	flags.StringVar(&o.runner, "runner", "", "`path` of a millrace-topology binary (default: build ./cmd/millrace-topology)")
	list := flags.String("jobs", "filter,count", "comma-separated `list` of the jobs to run")
	err := o.parse(flags, args, "Process an access log in Kafka with Millrace, Kafka Streams and Storm, and compare the cost.", processors)
	switch o.jobs = strings.Split(*list, ","); {
	case err != nil:
		return nil, err
	case o.lines < 1 || o.runs < 1 || o.stormLines < 0:
		return nil, fmt.Errorf("%w: -lines and -runs must be at least 1, and -storm-lines not negative", errUsage)
	case slices.ContainsFunc(o.jobs, func(name string) bool { return topologyJobs[name] == "" }):
		return nil, fmt.Errorf("%w: unknown job in %q: choose from filter, count", errUsage, *list)
	}
	if !slices.Contains(o.jobs, "filter") {
		o.contenders = without(o.contenders, stormName)
	}
	return &o, nil
}

// topologies is the scenario that the package comment describes under Topology. It returns the results of each job.
func topologies(ctx context.Context, args []string) (map[string][]result, error) {
	o, err := parseTopologyOptions(args)
	if err != nil {
		return nil, err
	}
	results := map[string][]result{}
	err = o.stage(ctx, func(kafka *cluster) error {
		return o.withInput(ctx, kafka, o.lines, func(j job) error {
			report := fmt.Sprintf("%d lines, %s, acks=all, idempotent, %d partitions; %d cores; medians of %d run(s)\n",
				o.lines, o.codec, partitions, runtime.NumCPU(), o.runs)
			for _, name := range o.jobs {
				log.Print(topologyJobs[name])
				measure, yardsticks := o.filter, []string{streamsName, stormName}
				if name == "count" {
					measure, yardsticks = o.count, []string{streamsName}
				}
				if results[name], err = measure(ctx, kafka, j); err != nil {
					return err
				}
				report += "\n" + table(topologyJobs[name], results[name], yardsticks...) + lighterNote(results[name])
			}
			_, err = fmt.Print(report)
			return err
		})
	})
	return results, err
}

func (o *topologyOptions) count(ctx context.Context, kafka *cluster, j job) ([]result, error) {
	turns := o.shipOptions
	turns.contenders, j.Count = without(o.contenders, stormName), true
	return turns.takeTurns(ctx, kafka, j)
}

func (o *topologyOptions) filter(ctx context.Context, kafka *cluster, j job) (results []result, err error) {
	j.want = j.want.failed()
	storm := slices.Index(namesOf(o.contenders), stormName)
	if storm < 0 || o.stormLines == 0 || o.stormLines >= o.lines {
		return o.takeTurns(ctx, kafka, j)
	}
	err = o.withInput(ctx, kafka, o.stormLines, func(lighter job) error {
		lighter.want = lighter.want.failed()
		o.contenders[storm].lighter = &lighter
		results, err = o.takeTurns(ctx, kafka, j)
		return err
	})
	return results, err
}

// lighterNote owns up to any contender that had fewer lines than the others.
func lighterNote(results []result) (note string) {
	for _, r := range results {
		if r.lighter != nil {
			note += fmt.Sprintf("\n%s ran on only %d lines, so its start-up weighs more, and the times against it are too high.\n", r.label, r.lighter.Lines)
		}
	}
	return note
}

// withInput calls use with a job whose input topic holds so many lines, and which wants the tally of them all.
func (o *topologyOptions) withInput(ctx context.Context, kafka *cluster, lines int64, use func(job) error) error {
	return kafka.withTopic(ctx, func(input string) error {
		if err := o.fill(ctx, kafka, input, lines); err != nil {
			return err
		}
		want, err := tallyAccessLog(lines)
		if err != nil {
			return err
		}
		return use(job{Input: input, Lines: lines, Codec: o.codec, want: want})
	})
}

// fill has the agent spread the access log over a topic.
func (o *shipOptions) fill(ctx context.Context, kafka *cluster, topic string, lines int64) error {
	launch, err := setUpMillrace("partitioning: spread")(ctx, &o.options)
	if err != nil {
		return err
	}
	j := job{Dir: o.dir, File: filepath.Join(o.dir, "access.log"), Lines: lines, Brokers: kafka.brokers, Topic: topic, Codec: o.codec}
	log.Printf("writing %d lines to %s", j.Lines, topic)
	if _, err := writeAccessLog(j.File, j.Lines); err != nil {
		return err
	}
	if _, err := attempt(ctx, kafka, contender{launch: launch}, j); err != nil {
		return fmt.Errorf("fill the input topic: %w", err)
	}
	return os.Remove(j.File)
}
