// Command postgres is a Millrace plugin: a sink that writes events to a PostgreSQL table.
package main

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/plugins"
)

func main() { plugins.Serve(definition()) }

func definition() component.Definition {
	return component.DefineSink("postgres", "Writes each event as a row of a PostgreSQL table.", open)
}
