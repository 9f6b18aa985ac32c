// Package cases runs the cases of a YAML file against an agent or a topology, with no broker, no sources and no
// sinks, and says how what came out differs from what was expected.
package cases

import (
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flow"
)

// defaultStart is later than any log, since an event's time counts for no more than the time of day. It is
// fixed, so that a case gives the same result every day.
var defaultStart = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// deadLetters stands in the place of a sink's name.
const deadLetters = flow.DeadLetters

// File is a valid file of cases, with its configuration.
type File struct {
	Path  string
	Cases []*Case
}

// Case is one run of a configuration, from empty state.
type Case struct {
	Name string
	Line int

	path   string
	config *config.File
	start  time.Time
	steps  []step
}

type action int

const (
	feed action = iota
	advance
	restart
	flush
	expect
)

type step struct {
	action
	// line is the case's for the flush that is implied.
	line         int
	records      []record
	by           time.Duration
	expectations []expectation
}

// An inlet is a source, or a spout and one of its partitions.
type inlet struct {
	name      string
	partition flow.Partition
}

type record struct {
	inlet
	body   string
	key    *string
	time   *instant
	fields component.Mapping[string, any]
}

// An expectation is about what a sink has got since the former one for that sink.
type expectation struct {
	sink string
	line int
	// count, unless nil, takes the place of events.
	count    *int
	events   []wanted
	anyOrder bool
}
