// Package framing cuts a stream of bytes into events, for every source that reads a socket or a pipe.
//
// A Reader does it for any io.Reader. A Splitter does it for a caller that owns the buffer, such as a
// server that shares one among its connections. Both keep these invariants:
//   - The events do not depend on where reads end.
//   - No text is dropped. A message over the size limit goes out in parts, cut between characters and
//     marked with the fields part (1, 2, 3...) and partial (true on all but the last).
//   - No more than the size limit and Slack is ever waiting for the rest of a message.
//   - An event's Start and End count the stream's bytes, with prefixes and line endings.
package framing

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Mode says where one message ends and the next begins.
type Mode string

// The modes.
const (
	// Newline ends a message with LF or CRLF. A byte order mark at the start of the stream is dropped,
	// and an empty line is an event.
	Newline Mode = "newline"
	// LF ends a message with LF alone, and keeps every other byte. An empty line is an event.
	LF Mode = "lf"
	// FilledLF is LF, where empty lines are skipped.
	FilledLF Mode = "filled-lf"
	// OctetCounting has the length in decimal and a space before each message, as in RFC 6587. Line
	// endings between messages are skipped.
	OctetCounting Mode = "octet-counting"
	// LengthPrefixed has the length in four bytes, big-endian, before each message.
	LengthPrefixed Mode = "length-prefixed"
	// Datagram takes the whole input as one message, without a byte order mark and one last line ending.
	Datagram Mode = "datagram"
	// Syslog is OctetCounting if the stream starts with a number, a space and "<". Otherwise it is
	// Newline, where NUL ends a message too, as it does for the C library and Python, and where
	// empty lines are skipped.
	Syslog Mode = "syslog"
)

// Slack is how many bytes beyond the size limit it may take to tell where a message ends.
const Slack = 16

// Limit is the size limit, for a source's settings to have inline.
type Limit struct {
	MaxEventSize component.Size `yaml:"max_event_size" default:"1000KB" min:"1KiB" max:"16MiB" help:"The largest body. A longer message goes out in parts, marked with the fields part and partial."`
}

var (
	partName, partialName = []byte("part"), []byte("partial")
	partPath, partialPath = event.Field("part"), event.Field("partial")
)

// Part returns which part of its message an event is, or 0 for a whole one, and whether more follows.
func Part(e event.Event) (part int64, partial bool) {
	return e.Get(partPath).Int(), e.Get(partialPath).Bool()
}
