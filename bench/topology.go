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

func parseTopologyOptions(args []string) (_ *shipOptions, jobs []string, err error) {
	o := shipOptions{codec: defaultCodec}
	flags := flag.NewFlagSet("topology", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log, of about 165 bytes each; it is written under $TMPDIR")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender at each job")
	flags.StringVar(&o.runner, "runner", "", "`path` of a millrace-topology binary (default: build ./cmd/millrace-topology)")
	list := flags.String("jobs", "filter,count", "comma-separated `list` of the jobs to run")
	err = o.parse(flags, args, "Process an access log in Kafka with Millrace and Kafka Streams, and compare the cost.", processors)
	switch jobs = strings.Split(*list, ","); {
	case err != nil:
		return nil, nil, err
	case o.lines < 1 || o.runs < 1:
		return nil, nil, fmt.Errorf("%w: -lines and -runs must be at least 1", errUsage)
	case slices.ContainsFunc(jobs, func(name string) bool { return topologyJobs[name] == "" }):
		return nil, nil, fmt.Errorf("%w: unknown job in %q: choose from filter, count", errUsage, *list)
	}
	return &o, jobs, nil
}

// topologies is the scenario that the package comment describes under Topology.
func topologies(ctx context.Context, args []string) error {
	o, jobs, err := parseTopologyOptions(args)
	if err != nil {
		return err
	}
	return o.stage(ctx, func(kafka *cluster) error {
		return kafka.withTopic(ctx, func(input string) error {
			if err := o.fill(ctx, kafka, input); err != nil {
				return err
			}
			all, err := tallyAccessLog(o.lines)
			if err != nil {
				return err
			}
			report := fmt.Sprintf("%d lines, %s, acks=all, idempotent, %d partitions; %d cores; medians of %d run(s)\n",
				o.lines, o.codec, partitions, runtime.NumCPU(), o.runs)
			for _, name := range jobs {
				j := job{Input: input, Lines: o.lines, Codec: o.codec, Count: name == "count", want: all}
				if !j.Count {
					j.want = all.failed()
				}
				log.Print(topologyJobs[name])
				results, err := o.takeTurns(ctx, kafka, j)
				if err != nil {
					return err
				}
				report += "\n" + table(topologyJobs[name], results, o.lines, streamsName)
			}
			_, err = fmt.Print(report)
			return err
		})
	})
}

// fill has the agent spread the access log over a topic.
func (o *shipOptions) fill(ctx context.Context, kafka *cluster, topic string) error {
	launch, err := setUpMillrace("partitioning: spread")(ctx, &o.options)
	if err != nil {
		return err
	}
	j := job{Dir: o.dir, File: filepath.Join(o.dir, "access.log"), Lines: o.lines, Brokers: kafka.brokers, Topic: topic, Codec: o.codec}
	log.Printf("writing %d lines to %s", j.Lines, topic)
	if _, err := writeAccessLog(j.File, j.Lines); err != nil {
		return err
	}
	if _, err := attempt(ctx, kafka, contender{launch: launch}, j); err != nil {
		return fmt.Errorf("fill the input topic: %w", err)
	}
	return os.Remove(j.File)
}
