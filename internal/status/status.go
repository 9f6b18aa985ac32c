// Package status describes a running daemon. The admin port serves the description at /status, and a daemon
// that reports writes it to a Kafka topic, as JSON with its ID as the key. Counts run from Started, so a
// report that is lost leaves no hole in them.
package status

import "time"

const (
	// Version is that of the format. A reader leaves out a report with a higher one, and ignores keys that it does not know.
	Version = 1
	// DefaultTopic is where daemons report, unless they are told otherwise.
	DefaultTopic = "millrace-reports"
	// Partition is the one that takes the reports, however many the topic has.
	Partition = 0
)

// The roles of a daemon.
const (
	Agent    = "agent"
	Topology = "topology"
)

// Report is one daemon at one moment.
type Report struct {
	Version int `json:"version"`
	// ID is the same after a restart for an agent. A topology's runner has a new one each time.
	ID   string `json:"id"`
	Role string `json:"role"`
	// Name is a topology's name, which its runners share, or an agent's host.
	Name  string `json:"name"`
	Host  string `json:"host"`
	Build string `json:"build"`

	Started time.Time `json:"started"`
	Time    time.Time `json:"time"`
	// IntervalSeconds is how soon the next report is due.
	IntervalSeconds float64 `json:"interval_seconds,omitempty"`
	// Stopped marks a daemon's last report.
	Stopped bool `json:"stopped,omitempty"`
	// NotReady says why events cannot flow.
	NotReady []string `json:"not_ready,omitempty"`
	// Troubles and Losses are those of what has no node, such as a topology's consumer group.
	Troubles []string `json:"troubles,omitempty"`
	Losses   int64    `json:"losses,omitempty"`

	Nodes       []Node      `json:"nodes"`
	Edges       []Edge      `json:"edges"`
	Inputs      []Input     `json:"inputs,omitempty"`
	DeadLetters DeadLetters `json:"dead_letters"`
}

// Node is a part of the wiring, known by its kind and name together. The kinds are package diagram's.
type Node struct {
	Kind  string   `json:"kind"`
	Name  string   `json:"name"`
	Notes []string `json:"notes,omitempty"`
	// Counts is nil for a node that counts nothing, such as a topic.
	Counts *Counts `json:"counts,omitempty"`
	// Troubles are the lasting problems that it has now.
	Troubles []string `json:"troubles,omitempty"`
	// BehindBytes is what a source knows of and has not read.
	BehindBytes int64 `json:"behind_bytes,omitempty"`
	// UsedBytes and CapacityBytes are the fill of a channel, or of a bolt's state.
	UsedBytes     int64 `json:"used_bytes,omitempty"`
	CapacityBytes int64 `json:"capacity_bytes,omitempty"`
	// Latency is a sink's: from when this daemon read an event until the sink confirmed it.
	Latency *Histogram `json:"latency,omitempty"`
}

// Counts are numbers of events, and of the bytes of their bodies.
type Counts struct {
	In           int64 `json:"in"`
	InBytes      int64 `json:"in_bytes"`
	Out          int64 `json:"out"`
	OutBytes     int64 `json:"out_bytes"`
	Dropped      int64 `json:"dropped"`
	Failed       int64 `json:"failed"`
	DeadLettered int64 `json:"dead_lettered"`
	// Losses counts the times that data was gone although no rule dropped it.
	Losses int64 `json:"losses"`
}

// Edge is a way that events take, or the tie between a bolt and its state.
type Edge struct {
	// From and To are indexes of nodes.
	From  int    `json:"from"`
	To    int    `json:"to"`
	Label string `json:"label,omitempty"`
}

// Input is the reading of one topic by a spout, or by an agent's kafka source, in this daemon.
type Input struct {
	Spout string `json:"spout"`
	Topic string `json:"topic"`
	// Lag is the offsets from what is confirmed to the end of this runner's partitions.
	Lag int64 `json:"lag"`
	// Latency is from end to end: from a record's timestamp, which an agent sets to when it read the line,
	// until the topology has done with the record. It is nil for a source.
	Latency *Histogram `json:"latency,omitempty"`
}

// DeadLetters says what a daemon has set aside.
type DeadLetters struct {
	// Place is an agent's folder, or a topology's topic.
	Place string `json:"place"`
	Total int64  `json:"total"`
	// Recent are the latest, oldest first.
	Recent []Letter `json:"recent,omitempty"`
}

// Letter is a dead letter without its event, which may hold what a mask has failed to hide.
type Letter struct {
	Time      time.Time `json:"time"`
	Component string    `json:"component"`
	Reason    string    `json:"reason"`
	Log       string    `json:"log"`
	Start     int64     `json:"start"`
	End       int64     `json:"end"`
}
