package demo

import (
	"fmt"
	"path/filepath"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/sources/file"
)

const agentText = `
kafka: {brokers: %q}
sources:
  demo: {type: file, paths: [set-below]}
sinks:
  out: {type: kafka, topic: logs}
`

const topologyText = `
name: demo
kafka: {brokers: %q}
spouts:
  logs: {topics: logs}
%s
sinks:
  show: {type: stdout, encoding: json}
`

const sampleBolts = `
bolts:
  parse: {type: parse, from: logs, format: combined}
  errors: {type: filter, from: parse, keep: status >= 500}
  brief: {type: select, from: errors, keep: [client, method, path, status]}
`

// boltsFor returns the bolts for the user's files, whose lines are all shown.
func boltsFor(format string) string {
	if format == "" {
		return "bolts:\n  brief: {type: select, from: logs, drop: kafka}"
	}
	return fmt.Sprintf(`
bolts:
  parse: {type: parse, from: logs, format: %s, on_error: pass}
  brief: {type: select, from: parse, drop: kafka}`, format)
}

func agentConfig(dir, brokers string, files []string) (*config.Agent, error) {
	parsed, err := config.Parse(filepath.Join(dir, "agent.yaml"), fmt.Appendf(nil, agentText, brokers), cli.Components())
	if err != nil {
		return nil, err
	}
	// The names are the user's text, so they stay out of the YAML, and mean nothing as patterns.
	source := parsed.Agent.Sources[0].Settings.(*file.Settings)
	source.Paths = nil
	for _, name := range files {
		path, err := filepath.Abs(name)
		if err != nil {
			return nil, err
		}
		source.Paths = append(source.Paths, settings.LiteralGlob(path))
	}
	return parsed.Agent, nil
}

func topologyConfig(brokers, bolts string) (*config.Topology, error) {
	parsed, err := config.Parse("topology.yaml", fmt.Appendf(nil, topologyText, brokers, bolts), cli.Components())
	if err != nil {
		return nil, err
	}
	return parsed.Topology, nil
}
