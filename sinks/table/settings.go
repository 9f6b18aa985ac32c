// Package table is the sink that writes a Hive-partitioned table of Parquet files.
//
// Events come in by one of three ways: a landing takes one Kafka partition, the spooler an agent's batches, and
// the relay a topology's other batches. Each shapes them into rows, holds those in a lot, and has the table publish that.
//
// Invariants:
//   - A row is kept only once a stored schema covers it.
//   - A lot is published whole, in one commit of its lane, together with the position that it reaches.
//   - After an error, a lot is dropped, and its rows are read again from the lane's position or sent again.
package table

import (
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sinks/table/internal/columns"
	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// Settings configure the sink.
type Settings struct {
	Place     store.Settings   `yaml:",inline"`
	Shape     columns.Settings `yaml:",inline"`
	RollSize  component.Size   `yaml:"roll_size" default:"128MiB" min:"64KiB" max:"1GiB" help:"Files are published when the largest would have about this size."`
	RollRows  int64            `yaml:"roll_rows" min:"1" help:"Files are published when one would have this many rows, and none has more."`
	RollAge   time.Duration    `yaml:"roll_age" default:"5m" min:"100ms" max:"24h" help:"Files are published when the oldest row has waited this long."`
	MaxMemory component.Size   `yaml:"max_memory" default:"32MiB" min:"1MiB" max:"64GiB" help:"The memory for rows that wait, over all folders and partitions. The rest wait in a temporary file."`
	OnPublish *onPublish       `yaml:"on_publish" help:"A command to run for each new file or partition, at least once."`
}

type onPublish struct {
	Command []string      `yaml:"command" required:"true" help:"The program and its arguments, as a list. No shell reads them. Environment variables tell it what is new."`
	Each    string        `yaml:"each" default:"file" enum:"file,partition" help:"partition runs it only when a folder has got its first file."`
	Dir     string        `yaml:"dir" default:"." path:"file" help:"The program's working folder."`
	Timeout time.Duration `yaml:"timeout" default:"1m" min:"100ms" help:"How long it may take, after which it is killed and run again."`
}

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("table", "Writes a Hive-partitioned table of Parquet files, in a folder or an S3 bucket.", open)
}

// Validate checks what the parts cannot check alone.
func (s *Settings) Validate() error {
	if s.OnPublish != nil && s.OnPublish.Each == "partition" && len(s.Shape.PartitionBy) == 0 {
		return component.Invalid("on_publish", "the table has no partitions: add partition_by, or write each: file")
	}
	return nil
}

// Validate checks the command.
func (o *onPublish) Validate() error {
	switch program := o.Command[0]; {
	case program == "":
		return component.Invalid("command", "the program has no name")
	case len(o.Command) == 1 && strings.Contains(program, " ") && !strings.Contains(program, "/"):
		return component.Invalid("command", "no shell splits it: write a list, as in [python3, register.py]")
	}
	return nil
}

// Describe implements component.Describer.
func (s *Settings) Describe() component.Description {
	return component.Description{Guarantee: "at least once", OwnOffsets: true}
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse { return s.Shape.FieldUse() }
