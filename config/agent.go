package config

import (
	"path/filepath"

	"github.com/millrace-io/millrace/component"
)

// Agent is a valid agent configuration, with its defaults filled in and its wiring spelled out.
type Agent struct {
	// DataDir is an absolute path.
	DataDir string
	// Admin is nil when the admin port is off.
	Admin    *Admin
	Sources  []Source
	Channels []Channel
	Sinks    []Sink
}

// DeadLetterDir returns the folder that takes the agent's dead letters.
func (a *Agent) DeadLetterDir() string { return filepath.Join(a.DataDir, "dead-letters") }

// Source is a source of an agent, with its processors.
type Source struct {
	Name string
	component.Configured
	// RenamedFrom is the name under which its positions may still be stored, or empty.
	RenamedFrom string
	// Fields are added to each event. The values are nil, bool, int64, float64 or string.
	Fields component.Mapping[string, any]
	// Processors are named after the source, their place and their type: app.1.filter.
	Processors []Processor
	// Channels names each channel that it feeds, those that sinks got for themselves too.
	Channels []string
}

// Channel is a buffer between sources and one sink.
type Channel struct {
	Name    string
	Type    string
	MaxSize component.Size
	// Memory is how much of it is held in memory: for a disk channel, what is on its way to the sink.
	Memory component.Size
	// These are for a disk channel.
	MinFree  component.Size
	WhenFull string
}

// Disk is the type of a disk channel.
const Disk = "disk"
