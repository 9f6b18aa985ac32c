package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/millrace-io/millrace/plugins"
	filesink "github.com/millrace-io/millrace/sinks/file"
	kafkasink "github.com/millrace-io/millrace/sinks/kafka"
)

// sinkVariable tells this program that it is to be a plugin, and of which sink.
const sinkVariable = "BENCH_SINK"

func serveIfPlugin() {
	switch os.Getenv(sinkVariable) {
	case "file":
		plugins.Serve(filesink.Definition())
	case "kafka":
		plugins.Serve(kafkasink.Definition())
	}
}

const pluginConfig = `data_dir: data
kafka:
  brokers: {{list .Brokers}}
sources:
  access: {type: file, paths: [{{printf "%%q" .File}}]}
sinks:
  out: {%s, %s}
`

// bothWays returns a built-in sink, and the same as a plugin.
func bothWays(sink, settings string, verify func(job) error) []contender {
	way := func(name, label string, asPlugin bool) contender {
		setUp := func(ctx context.Context, o *options) (launcher, error) {
			self, err := os.Executable()
			if err == nil {
				o.millrace, err = o.binary(ctx, o.millrace, "millrace")
			}
			typ := "type: " + sink
			if asPlugin {
				typ = fmt.Sprintf("type: %q, plugin: {env: {%s: %s}}", self, sinkVariable, sink)
			}
			return func(j job) ([]string, error) {
				config, err := j.configure("agent.yaml", fmt.Sprintf(pluginConfig, typ, settings))
				return []string{o.millrace, "agent", "-c", config, "--once"}, err
			}, err
		}
		return contender{name: name, label: label, setUp: setUp, offline: verify != nil, verify: verify}
	}
	return []contender{way(sink, sink+" sink, built in", false), way(sink+"-plugin", sink+" sink, as a plugin", true)}
}

// verifyCopy checks that the file sink has written as many bytes as the log has, and removes them.
func verifyCopy(j job) error {
	path := filepath.Join(j.Dir, "copy.log")
	want, err := os.Stat(j.File)
	if err != nil {
		return err
	}
	if got, err := os.Stat(path); err != nil || got.Size() != want.Size() {
		return fmt.Errorf("%s does not have the log's %d bytes", path, want.Size())
	}
	return os.Remove(path)
}

// plugin is the scenario that the package comment describes under Plugins.
func plugin(ctx context.Context, args []string) error {
	o := shipOptions{codec: defaultCodec}
	flags := flag.NewFlagSet("plugin", flag.ContinueOnError)
	flags.Int64Var(&o.lines, "lines", 6_000_000, "lines in the log")
	flags.IntVar(&o.runs, "runs", 3, "runs of each contender")
	contenders := append(bothWays("kafka", "topic: {{.Topic}}", nil), bothWays("file", "path: copy.log", verifyCopy)...)
	if err := o.parse(flags, args, "Ship one access log through built-in sinks, and through the same sinks as plugins.", contenders); err != nil {
		return err
	}
	if o.lines < 1 || o.runs < 1 {
		return fmt.Errorf("%w: -lines and -runs must be at least 1", errUsage)
	}
	return o.stage(ctx, func(kafka *cluster) error {
		j := job{File: filepath.Join(o.dir, "access.log"), Lines: o.lines}
		if _, err := writeAccessLog(j.File, j.Lines); err != nil {
			return err
		}
		results, err := o.takeTurns(ctx, kafka, j)
		if err != nil {
			return err
		}
		fmt.Println(table("File to a sink", results, "built in"))
		wall := func(u usage) float64 { return u.wall.Seconds() }
		for i := 1; i < len(results); i++ {
			if results[i].name == results[i-1].name+"-plugin" {
				fmt.Printf("%s: %.2f times its lines per second built in\n", results[i].label, results[i-1].median(wall)/results[i].median(wall))
			}
		}
		return nil
	})
}
