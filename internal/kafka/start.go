package kafka

import (
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// Start says where to read a partition for which the group has no offset: earliest, latest, none
// (which is an error), or a time. The zero Start is earliest.
type Start struct {
	latest, none bool
	at           time.Time
}

// UnmarshalText reads a Start.
func (s *Start) UnmarshalText(text []byte) error {
	word := string(text)
	*s = Start{latest: word == "latest", none: word == "none"}
	if s.latest || s.none || word == "earliest" {
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, word); err == nil && t.Unix() >= 0 {
			s.at = t
			return nil
		}
	}
	return fmt.Errorf("%q is not a place to start: write earliest, latest, none, or a time like 2026-12-25T10:00:00Z", word)
}

// IsNone reports whether a partition with no offset is an error.
func (s Start) IsNone() bool { return s.none }

// IsTime reports whether the start is a time.
func (s Start) IsTime() bool { return !s.at.IsZero() }

// Timestamp returns what to ask ListOffsets for.
func (s Start) Timestamp() int64 {
	switch {
	case s.latest:
		return sarama.OffsetNewest
	case s.IsTime():
		return s.at.UnixMilli()
	}
	return sarama.OffsetOldest
}
