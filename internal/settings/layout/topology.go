package layout

import (
	"errors"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
)

// Topology is the top level of a topology's file.
type Topology struct {
	Name     settings.Name  `yaml:"name" required:"true" help:"The consumer group, and the prefix of the topology's own topics."`
	Kafka    kafka.Settings `yaml:"kafka" required:"true" help:"The cluster of the spouts, the dead letters, and every Kafka sink that does not name its own."`
	Admin    *Admin         `yaml:"admin" help:"The port for /metrics, /healthz and /readyz. It is off when this is absent."`
	Delivery Delivery       `yaml:"delivery" enum:"at-least-once" default:"at-least-once" help:"How often each record is processed."`
	Spouts   Named          `yaml:"spouts" required:"true" help:"The spouts, by name."`
	Bolts    Named          `yaml:"bolts" help:"The bolts, by name."`
	Sinks    Named          `yaml:"sinks" required:"true" help:"The sinks, by name."`
}

// Delivery is a topology's guarantee.
type Delivery string

// UnmarshalText tells a guarantee that this version cannot give from a misspelt one.
func (d *Delivery) UnmarshalText(text []byte) error {
	if *d = Delivery(text); *d == "exactly-once" {
		return errors.New("this version does not have exactly-once: write at-least-once")
	}
	return nil
}

// Spout reads topics.
type Spout struct {
	Topics []settings.Name `yaml:"topics" required:"true" help:"The topics to read. No other spout may read them."`
	Start  kafka.Start     `yaml:"start" default:"earliest" help:"Where to read a partition for which the group has no offset: earliest, latest, none (which is an error), or a time like 2026-12-25T10:00:00Z."`
}

// Bolt is what every bolt has.
type Bolt struct {
	Type    string          `yaml:"type" required:"true" help:"Which processor it is."`
	From    []settings.Name `yaml:"from" required:"true" help:"The spouts and bolts that feed it."`
	OnError string          `yaml:"on_error" enum:"dead-letter,skip,stop,retry,pass" default:"dead-letter" help:"What becomes of an event that the bolt cannot handle."`
}

// TopologySink is what every sink of a topology has.
type TopologySink struct {
	Type string          `yaml:"type" required:"true" help:"Which sink it is."`
	From []settings.Name `yaml:"from" help:"The spouts and bolts that feed it. It may be left out when exactly one of them feeds nothing else."`
	Sink `yaml:",inline"`
}
