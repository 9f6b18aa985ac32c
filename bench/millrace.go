package main

import (
	"context"
	"os/exec"
	"slices"
)

// agentConfig ends inside the sink, so that a contender can add a setting to it.
const agentConfig = `data_dir: data
kafka:
  brokers: {{list .Brokers}}
sources:
  access:
{{- if .Port}}
    type: {{if .Syslog}}syslog{{else}}tcp{{end}}
    listen: {{.Port}}
{{- else}}
    type: file
    paths: [{{printf "%q" .File}}]
{{- end}}
{{- if .JSON}}
    processors: {type: parse, format: combined}
{{- else if .Keyed}}
    processors: {type: parse, format: delimiter, pattern: '%{client} %{}'}
{{- end}}
sinks:
  out:
    type: kafka
    topic: {{.Topic}}
    compression: {{.Codec}}
{{- if .JSON}}
    encoding: json
{{- else if .Keyed}}
    key_field: client
{{- end}}
    `

const noHeaders = "headers: []"

func setUpMillrace(sinkSetting string) func(context.Context, *options) (launcher, error) {
	return func(ctx context.Context, o *options) (_ launcher, err error) {
		o.millrace, err = o.binary(ctx, o.millrace, "millrace")
		return launchMillrace(o.millrace, sinkSetting), err
	}
}

// binary finds the one at path or, without a path, builds the command.
func (o *options) binary(ctx context.Context, path, command string) (string, error) {
	if path == "" {
		return build(ctx, command, o.dir)
	}
	return exec.LookPath(path)
}

// withBaseline adds another binary as a shipper, above the one named millrace and with its settings.
func withBaseline(contenders []contender, path string) []contender {
	setUp := func(context.Context, *options) (launcher, error) {
		binary, err := exec.LookPath(path)
		return launchMillrace(binary, noHeaders), err
	}
	at := max(0, slices.Index(namesOf(contenders), "millrace"))
	return slices.Insert(contenders, at, contender{name: "baseline", label: "Millrace baseline, " + noHeaders, setUp: setUp})
}

func launchMillrace(binary, sinkSetting string) launcher {
	return func(j job) ([]string, error) {
		config, err := j.configure("agent.yaml", agentConfig+sinkSetting+"\n")
		argv := []string{binary, "agent", "-c", config}
		if !j.Follow {
			argv = append(argv, "--once")
		}
		return argv, err
	}
}
