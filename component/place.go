package component

import "time"

// Place says where an instance of a bolt is in its topology. It is for reading only.
type Place struct {
	Topology string
	// Tick is the bolt's setting of that name, or 0 if it gets no ticks.
	Tick time.Duration
	// Worker counts from 0 in each runner. For a bolt with state it is the partition.
	Worker int
	// Workers has the number for each spout, bolt and sink. It is 1 for all but a bolt without state.
	Workers map[string]int
	// Inputs lead to this bolt, and Outputs from it.
	Inputs, Outputs []Wire
}

// Wire leads from one stream of a spout or a bolt to a bolt or a sink.
type Wire struct {
	From, Stream, To string
	// Grouping is shuffle, fields, all or global. GroupBy is for fields.
	Grouping string
	GroupBy  []string
	// Fields is what a bolt has declared for the stream, through any processors since, or nil.
	Fields []string
}
