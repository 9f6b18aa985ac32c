// Package diagram describes the wiring of an agent or a topology as nodes and edges, and draws that.
package diagram

import (
	"slices"

	"github.com/millrace-io/millrace/internal/config"
)

// Kind is what a node stands for.
type Kind string

// The kinds of node. Those of components are also their labels in the metrics.
const (
	Source    Kind = "source"
	Processor Kind = "processor"
	Route     Kind = "route"
	Channel   Kind = "channel"
	Group     Kind = "group"
	Topic     Kind = "topic"
	Pattern   Kind = "pattern"
	Spout     Kind = "spout"
	Bolt      Kind = "bolt"
	Shuffle   Kind = "shuffle"
	State     Kind = "state"
	Sink      Kind = "sink"
)

// Graph is a configuration's wiring. All its text is plain, and has yet to be escaped.
type Graph struct {
	Nodes []Node
	Edges []Edge
}

// Node is known by its kind and name together.
type Node struct {
	Kind Kind
	Name string
	// Notes are short phrases to show below the name.
	Notes []string
}

// Edge is a way that events take, or the tie between a bolt and its state.
type Edge struct {
	// From and To are indexes of nodes.
	From, To int
	Label    string
}

// Of returns the graph of a configuration.
func Of(file *config.File) *Graph {
	g := new(Graph)
	if file.Agent != nil {
		g.addAgent(file.Agent)
	} else {
		g.addTopology(file.Topology)
	}
	return g
}

// node returns the index of a node, which it adds if need be. It leaves out empty notes.
func (g *Graph) node(kind Kind, name string, notes ...string) int {
	i := slices.IndexFunc(g.Nodes, func(n Node) bool { return n.Kind == kind && n.Name == name })
	if i < 0 {
		i, g.Nodes = len(g.Nodes), append(g.Nodes, Node{Kind: kind, Name: name})
	}
	g.Nodes[i].Notes = append(g.Nodes[i].Notes, slices.DeleteFunc(notes, func(note string) bool { return note == "" })...)
	return i
}

// link returns to.
func (g *Graph) link(from, to int, label string) int {
	g.Edges = append(g.Edges, Edge{from, to, label})
	return to
}

func (g *Graph) addSink(s config.Sink) int {
	sink := g.node(Sink, s.Name, s.Definition.Type+" sink")
	for _, topic := range s.Describe().Topics {
		g.link(sink, g.node(Topic, topic), "")
	}
	return sink
}

func when(holds bool, note string) string {
	if holds {
		return note
	}
	return ""
}
