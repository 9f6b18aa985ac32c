package config

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Agent is a valid agent configuration, with its defaults filled in and its wiring spelled out.
type Agent struct {
	// DataDir is an absolute path.
	DataDir string
	// Admin is nil when the admin port is off.
	Admin *Admin
	// Reporting is nil when the agent does not report.
	Reporting *Report
	Sources   []Source
	Channels  []Channel
	Sinks     []Sink
}

// DeadLetterDir returns the folder that takes the agent's dead letters.
func (a *Agent) DeadLetterDir() string { return filepath.Join(a.DataDir, "dead-letters") }

// ChannelDir returns the folder of a disk channel, or with no name the one that holds them all.
func (a *Agent) ChannelDir(name string) string { return filepath.Join(a.DataDir, "channels", name) }

// SinksOn returns the sinks that drain a channel.
func (a *Agent) SinksOn(channel string) []Sink {
	return slices.DeleteFunc(slices.Clone(a.Sinks), func(s Sink) bool { return s.Channel != channel })
}

// Source is a source of an agent, with its processors.
type Source struct {
	Name string
	component.Configured
	Digest Digest
	// RenamedFrom is the name under which its positions may still be stored, or empty.
	RenamedFrom string
	// Fields are added to each event. The values are nil, bool, int64, float64 or string.
	Fields component.Mapping[string, any]
	// Anonymous leaves out the fields host and source.
	Anonymous bool
	// Processors are named after the source, their place and their type: app.1.filter.
	Processors []Processor
	// Channels names each channel that gets all its events, those that sinks got for themselves too.
	Channels []string
	// Route, unless nil, chooses further channels for each event.
	Route *Route
}

// Channel is a buffer between sources and a sink, or a group of sinks.
type Channel struct {
	Name    string
	Type    string
	MaxSize component.Size
	// Memory is how much of it is held in memory: for a disk channel, what is on its way to the sink.
	Memory component.Size
	// These are for a disk channel.
	MinFree  component.Size
	WhenFull string
	// Optional says that it drops events rather than hold a source back.
	Optional bool
	// Group is nil for a channel with one sink.
	Group *Group
}

// Group says how several sinks share a channel.
type Group struct {
	Mode string
	// Field is for Hash.
	Field *event.Path
	// Timeout is how long a sink may confirm nothing before its events go to the others.
	Timeout time.Duration
}

// The modes of a group.
const (
	Failover   = "failover"
	RoundRobin = "round-robin"
	Hash       = "hash"
)

// Disk is the type of a disk channel.
const Disk = "disk"
