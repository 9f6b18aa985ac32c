// Package browse reads pages of a topic's committed records for a person to look at. It joins no group, creates
// no topic, and keeps nothing between calls: a cursor holds all that the next page needs.
package browse

import (
	"errors"
	"time"
)

const (
	// DefaultLimit is the messages of a page, unless the query says otherwise.
	DefaultLimit = 50
	// MaxLimit is the most that it may say.
	MaxLimit = 500
	// MaxWait is the longest poll.
	MaxWait = 30 * time.Second
	// MaxSearch is the longest text to search for, in bytes.
	MaxSearch = 1024
	// MaxPartitions is how many partitions can be read as one.
	MaxPartitions = 2000
)

var (
	// ErrInvalid marks an error that is the query's fault.
	ErrInvalid = errors.New("invalid query")
	// ErrNotFound marks a topic, partition or message that does not exist.
	ErrNotFound = errors.New("not found")
)

// From says where a first page lies.
type From string

// Latest gives the last messages. The others give the first ones from that place on.
const (
	Latest   From = "latest"
	Earliest From = "earliest"
	AtOffset From = "offset"
	AtTime   From = "time"
)

// Query asks for a page.
type Query struct {
	Topic string
	// Partition is nil for all of them, merged by time.
	Partition *int32
	// Cursor is a page's Older or Newer, for the same topic and partition. With one, From does not count.
	Cursor string
	// From is Latest if it is empty. An Offset outside a partition stands for its nearer end.
	From   From
	Offset int64
	Time   time.Time
	// Search keeps the messages that have this text, in any case, in their key, value, or a header's name or value.
	// It is not a part of the cursor.
	Search string
	// Limit is DefaultLimit if it is 0.
	Limit int
	// Wait is how long a page that goes forwards waits at the end for a first message.
	Wait time.Duration
}

// Stop says what has ended a page.
type Stop string

// After any but StopEnd there may be more in the page's direction, even if the page is empty.
const (
	StopEnd     Stop = "end"     // of the topic, in the page's direction
	StopLimit   Stop = "limit"   // the page is full
	StopRecords Stop = "records" // it has looked at as many records as one call may
	StopBytes   Stop = "bytes"
	StopTime    Stop = "time"
)

// Page is a stretch of a topic.
type Page struct {
	// Messages are oldest first, whichever the direction. Those of one partition are in the order of their offsets.
	Messages []Message `json:"messages"`
	// Older is the cursor for what lies before the page, or empty if nothing does.
	Older string `json:"older"`
	// Newer is the cursor for what lies after it. It is never empty: to follow a topic, ask for it with a Wait.
	Newer string `json:"newer"`
	// AtEnd says that nothing lay after the page when it was read.
	AtEnd bool `json:"at_end"`
	// Backwards says that the page was read towards the past, so that a search goes on with Older, not Newer.
	Backwards bool `json:"backwards"`
	Stopped   Stop `json:"stopped"`
	// Scanned is how many records were looked at for it, and Remaining how many offsets are left in its direction.
	Scanned   int64 `json:"scanned"`
	Remaining int64 `json:"remaining"`
	// Reached is the time of the last record that was looked at.
	Reached time.Time `json:"reached,omitzero"`
	// Warnings name what the page has left out: a partition that is down, or a batch that cannot be read.
	Warnings []string `json:"warnings,omitempty"`
}

// Message is a record.
type Message struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
	// Time is zero for a record that has none.
	Time time.Time `json:"time,omitzero"`
	// Key and Value are nil for a null.
	Key     *Data    `json:"key"`
	Value   *Data    `json:"value"`
	Headers []Header `json:"headers"`
	// HeaderCount is more than len(Headers) if some are left out.
	HeaderCount int `json:"header_count"`
}

// Header is a record's header. Names may repeat.
type Header struct {
	Name Data `json:"name"`
	// Value is nil for a null.
	Value *Data `json:"value"`
}

// Data is a key, a value, or a part of a header.
type Data struct {
	// Encoding is "text" for UTF-8 with no control characters but tab, line feed, carriage return and escape.
	// Else it is "base64".
	Encoding string `json:"encoding"`
	Data     string `json:"data"`
	// Size is the bytes of the whole. With Cut, Data has only the first of them.
	Size int  `json:"size"`
	Cut  bool `json:"cut"`
}
