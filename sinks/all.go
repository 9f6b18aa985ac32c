// Package sinks lists the built-in sinks.
package sinks

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sinks/discard"
	"github.com/millrace-io/millrace/sinks/file"
	"github.com/millrace-io/millrace/sinks/http"
	"github.com/millrace-io/millrace/sinks/kafka"
	"github.com/millrace-io/millrace/sinks/stdout"
	"github.com/millrace-io/millrace/sinks/table"
)

// All returns the built-in sinks.
func All() []component.Definition {
	return []component.Definition{
		discard.Definition(),
		file.Definition(),
		http.Definition(),
		kafka.Definition(),
		stdout.Definition(),
		table.Definition(),
	}
}
