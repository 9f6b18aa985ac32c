package agent_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-io/millrace/agent"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
)

const text = `
sources:
  app:
    type: file
    paths: app.log
    processors: [{type: filter, drop: body contains "DEBUG"}]
sinks:
  out: {type: stdout}
`

func ExampleRun() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	check(os.WriteFile(filepath.Join(dir, "app.log"), []byte("INFO one\nDEBUG two\nINFO three\n"), 0o600))

	file, err := config.Parse(filepath.Join(dir, "agent.yaml"), []byte(text), slices.Concat(sources.All(), processors.All(), sinks.All()))
	check(err)
	totals, err := agent.Run(context.Background(), file, agent.Options{Once: true})
	check(err)
	fmt.Printf("%+v\n", totals)
	// Output:
	// INFO one
	// INFO three
	// {Read:3 Delivered:2 Dropped:1 DeadLettered:0}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
