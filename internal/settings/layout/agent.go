package layout

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
)

// Agent is the top level of an agent's file.
type Agent struct {
	DataDir  string          `yaml:"data_dir" path:"file" default:"./millrace-data" help:"The folder for positions, disk channels and dead letters."`
	Kafka    *kafka.Settings `yaml:"kafka" help:"The cluster of every Kafka component that does not name its own."`
	Watch    `yaml:",inline"`
	Sources  Named `yaml:"sources" required:"true" help:"The sources, by name."`
	Channels Named `yaml:"channels" help:"The channels, by name. A sink that names none gets one of its own."`
	Sinks    Named `yaml:"sinks" required:"true" help:"The sinks, by name."`
	Plugins  `yaml:",inline"`
}

// Source is what every source has.
type Source struct {
	Type        string                         `yaml:"type" required:"true" help:"Which source it is: a built-in's name, a plugin's, or a plugin's path."`
	Fields      component.Mapping[string, any] `yaml:"fields" help:"Fields to add to each event. Each is a string, a number or a bool."`
	Anonymous   bool                           `yaml:"anonymous" help:"Do not add the fields host and source."`
	Processors  []*settings.Node               `yaml:"processors" help:"The processors that its events pass through, in order."`
	Channels    []settings.Name                `yaml:"channels" help:"The channels that get a copy of each event."`
	Route       *Route                         `yaml:"route" help:"Chooses further channels for each event, after the processors."`
	RenamedFrom *settings.Name                 `yaml:"renamed_from" help:"The source's former name, whose stored positions it takes over."`
}

// Processor is what every processor on a source has.
type Processor struct {
	Type    string `yaml:"type" required:"true" help:"Which processor it is: a built-in's name, a plugin's, or a plugin's path."`
	OnError string `yaml:"on_error" enum:"dead-letter,skip,stop,retry,pass" default:"pass" help:"What becomes of an event that the processor cannot handle. For one that masks, the default is dead-letter."`
}

// Channel is a buffer between sources and a sink, or a group of sinks.
type Channel struct {
	Type     string          `yaml:"type" enum:"memory,disk" default:"memory" help:"Where the events are held. On disk they outlive the agent, and the files that they came from."`
	MaxSize  component.Size  `yaml:"max_size" min:"64KiB" help:"How much it holds before it is full. The default is 1GiB on disk, and in memory 4MiB, or 32MiB for an exactly-once sink."`
	MinFree  *component.Size `yaml:"min_free" help:"For a disk channel: it is full too when its file system has less than this free. The default is 256MiB."`
	WhenFull string          `yaml:"when_full" enum:"block,drop-oldest,drop-newest" help:"For a disk channel: hold the sources back, or drop events and count them. The default is block, or drop-newest for an optional one."`
	Optional bool            `yaml:"optional" help:"Never hold a source back: when full, drop events and count them."`
	Group    *Group          `yaml:"group" help:"Lets several sinks drain the channel, so that each event goes to one of them."`
}

// The defaults that only a disk channel has.
const (
	DefaultDiskSize = 1 << 30
	DefaultMinFree  = 256 << 20
)

// Validate refuses what does not go with the type.
func (c *Channel) Validate() error {
	switch {
	case c.Type == "disk" && c.MaxSize != 0 && c.MaxSize < 1<<20:
		return component.Invalid("max_size", "a disk channel has at least 1MiB")
	case c.Type != "disk" && c.MinFree != nil:
		return component.Invalid("min_free", "it is only for a disk channel")
	case c.Type != "disk" && c.WhenFull != "":
		return component.Invalid("when_full", "it is only for a disk channel; a full memory channel holds its sources back, unless it is optional")
	case c.Optional && c.WhenFull == "block":
		return component.Invalid("when_full", "an optional channel never blocks: choose drop-oldest or drop-newest")
	}
	return nil
}

// AgentSink is what every sink of an agent has.
type AgentSink struct {
	Type     string          `yaml:"type" required:"true" help:"Which sink it is: a built-in's name, a plugin's, or a plugin's path."`
	Channel  *settings.Name  `yaml:"channel" help:"The channel that it drains."`
	From     []settings.Name `yaml:"from" help:"The sources that it takes, through a memory channel of its own. With neither this nor channel, it takes every source."`
	Priority *int            `yaml:"priority" help:"In a failover group: the highest is preferred. The default is 0, and among equals the first in the file."`
	Sink     `yaml:",inline"`
}
