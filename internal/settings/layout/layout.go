// Package layout holds the settings that belong to a file, or to every component of a kind. Package
// config decodes them, and the reference is made from their tags.
package layout

import (
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

// Named is a section of things by name, each of which is decoded once its type is known.
type Named = component.Mapping[settings.Name, *settings.Node]

// Sink is what every sink has, in either kind of file.
type Sink struct {
	OnError string `yaml:"on_error" enum:"dead-letter,skip,stop,retry" default:"dead-letter" help:"What becomes of an event that the sink can never deliver. An outage is always retried."`
	Batch   Batch  `yaml:"batch" help:"The size of the batches that the sink gets. With none of it set, they come as they were read."`
}

// Batch sizes the batches that a sink gets.
type Batch struct {
	MaxEvents int            `yaml:"max_events" min:"1" help:"The most events in one batch."`
	MaxBytes  component.Size `yaml:"max_bytes" min:"1" help:"The most bytes of bodies in one batch. A larger event goes alone."`
	MaxWait   time.Duration  `yaml:"max_wait" min:"0s" max:"1m" help:"How long an event may wait for others to fill its batch."`
}
