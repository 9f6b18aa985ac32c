package conformance_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/conformance"
	"github.com/millrace-io/millrace/processors"
	filesink "github.com/millrace-io/millrace/sinks/file"
	"github.com/millrace-io/millrace/sinks/stdout"
	"github.com/millrace-io/millrace/sources/exec"
	"github.com/millrace-io/millrace/sources/file"
	"github.com/millrace-io/millrace/sources/pipe"
	"github.com/millrace-io/millrace/sources/tail"
	"github.com/millrace-io/millrace/sources/unix"
)

func appendText(dir, text string) error {
	f, err := os.OpenFile(filepath.Join(dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	_, err = f.WriteString(text)
	return err
}

func feedFile(_ context.Context, dir string, lines []string) error {
	return appendText(dir, strings.Join(lines, "\n")+"\n")
}

func readFile(_ context.Context, dir string) (string, error) {
	text, err := os.ReadFile(filepath.Join(dir, "log"))
	if os.IsNotExist(err) {
		err = nil
	}
	return string(text), err
}

func feedSocket(_ context.Context, dir string, lines []string) error {
	conn, err := net.Dial("unix", filepath.Join(dir, "s"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, err = conn.Write([]byte(strings.Join(lines, "\n") + "\n"))
	return err
}

func TestBuiltInComponentsKeepTheRules(t *testing.T) {
	t.Parallel()
	touch := func(dir string) error { return appendText(dir, "") }
	cases := []conformance.Case{
		{Definition: stdout.Definition()},
		{Definition: filesink.Definition(), Settings: "path: log", ReadBack: readFile},
		{Definition: file.Definition(), Settings: "paths: log", Prepare: touch, Feed: feedFile},
		{Definition: tail.Definition(), Settings: "{path: log, start: earliest}", Prepare: touch, Feed: feedFile},
		{Definition: unix.Definition(), Settings: "listen: s", Feed: feedSocket},
		{Definition: exec.Definition(), Settings: "command: [echo, hello]"},
		{Definition: pipe.Definition(), Settings: "path: fifo"},
	}
	for typ, settings := range map[string]string{
		"count": "by: value", "dedupe": "{by: body, within: 1m}", "delay": "for: 1s", "filter": "keep: value != 1",
		"lookup": "{file: table.csv, by: value}", "parse": "format: logfmt", "reorder": "", "repartition": "by: value",
		"replace": "mask: email", "route": "streams: {one: value == 1}", "sample": "one_in: 2",
		"select": "drop: value", "set": "values: {env: test}", "split": "by: lines",
		"throttle": "rate: 10000000", "unwrap": "format: flume", "window": "size: 1m",
	} {
		all := processors.All()
		def := all[slices.IndexFunc(all, func(d component.Definition) bool { return d.Type == typ })]
		cases = append(cases, conformance.Case{Definition: def, Settings: settings, Prepare: func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "table.csv"), []byte("value,name\n1,one\n"), 0o600)
		}})
	}
	for _, c := range cases {
		t.Run(c.Definition.Type+" "+string(c.Definition.Kind), func(t *testing.T) {
			t.Parallel()
			conformance.Test(t, c)
		})
	}
}
