package demo

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/sources/file"
)

const agentText = `
kafka: {brokers: %q}
sinks:
  out: {type: kafka, topic: '%%{source}'}
sources:
`

const topologyText = `
name: demo
kafka: {brokers: %q}
spouts:
  logs: {topics: [%s]}
%s
`

// The window has one partition, so that its rows come in order.
const countingText = `
commit_interval: 100ms
idle_after: 2s
bolts:
  parse: {type: parse, from: logs, format: common}
  count: {type: window, from: parse, by: [status], size: 1m, grace: %s, aggregate: {requests: count}, partitions: 1}
sinks:
  show: {type: stdout}
`

const jsonText = `
bolts:
  parse: {type: parse, from: logs, format: json, on_error: pass}
  brief: {type: select, from: parse, drop: kafka}
sinks:
  show: {type: stdout, encoding: json}
`

const plainText = `
bolts:
  brief: {type: select, from: logs, drop: kafka}
sinks:
  show: {type: stdout, encoding: json}
`

// planFor returns the bolts and the sink for a format, and what they do in words.
func planFor(f format, once bool) (plan, shows string) {
	switch f {
	case accessLog:
		grace := "5s"
		if once {
			grace = "8784h" // the run's end flushes the windows, so no disorder need make a row late
		}
		return fmt.Sprintf(countingText, grace), "parse, and count the requests per minute by status"
	case jsonLines:
		return jsonText, "parse as JSON"
	default:
		return plainText, "every line as it is"
	}
}

// topicsFor names a topic for each of some files. On a shared partition, one file's backlog would make another's late.
func topicsFor(files []string) []string {
	topics := []string{"logs"}
	for len(topics) < len(files) {
		topics = append(topics, fmt.Sprint("logs-", len(topics)+1))
	}
	return topics
}

func agentConfig(dir, brokers string, files, topics []string) (*config.Agent, error) {
	text := fmt.Appendf(nil, agentText, brokers)
	for _, topic := range topics {
		text = fmt.Appendf(text, "  %s: {type: file, paths: [%[1]s.set-below]}\n", topic)
	}
	parsed, err := config.Parse(filepath.Join(dir, "agent.yaml"), text, cli.Components())
	if err != nil {
		return nil, err
	}
	// The names are the user's text, so they stay out of the YAML, and mean nothing as patterns.
	for i, name := range files {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		parsed.Agent.Sources[i].Settings.(*file.Settings).Paths[0] = settings.LiteralGlob(path)
	}
	return parsed.Agent, nil
}

func topologyConfig(brokers string, topics []string, plan string) (*config.Topology, error) {
	parsed, err := config.Parse("topology.yaml", fmt.Appendf(nil, topologyText, brokers, strings.Join(topics, ", "), plan), cli.Components())
	if err != nil {
		return nil, err
	}
	return parsed.Topology, nil
}
