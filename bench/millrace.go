package main

import (
	"context"
	"os/exec"
)

// agentConfig ends inside the sink, so that a contender can add a setting to it.
const agentConfig = `data_dir: data
kafka:
  brokers: {{list .Brokers}}
sources:
  access:
    type: file
    paths: [{{printf "%q" .File}}]
sinks:
  out:
    type: kafka
    topic: {{.Topic}}
    compression: {{.Codec}}
    `

func setUpMillrace(sinkSetting string) func(context.Context, *shipOptions) (launcher, error) {
	return func(ctx context.Context, o *shipOptions) (_ launcher, err error) {
		if o.millrace == "" {
			o.millrace, err = build(ctx, "millrace", o.dir)
		} else {
			o.millrace, err = exec.LookPath(o.millrace)
		}
		return func(j job) ([]string, error) {
			config, err := j.configure("agent.yaml", agentConfig+sinkSetting+"\n")
			return []string{o.millrace, "agent", "-c", config, "--once"}, err
		}, err
	}
}
