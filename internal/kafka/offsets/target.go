package offsets

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Target is where offsets are moved to.
type Target struct {
	exact  bool
	offset int64
	// timestamp is what to ask ListOffsets for, unless the target is exact.
	timestamp int64
}

// ParseTarget reads earliest or start, latest or end, an offset, a time, or a duration before now such as -1h.
func ParseTarget(text string, now time.Time) (Target, error) {
	word := strings.TrimSpace(text)
	switch strings.ToLower(word) {
	case "earliest", "start":
		word = "earliest"
	case "latest", "end":
		word = "latest"
	}
	if offset, err := strconv.ParseUint(word, 10, 63); err == nil {
		return Target{exact: true, offset: int64(offset)}, nil
	}
	if ago, ok := parseAgo(word); ok {
		// A negative timestamp would mean something else to a broker.
		return Target{timestamp: max(0, now.Add(-ago).UnixMilli())}, nil
	}
	var start kafka.Start
	if start.UnmarshalText([]byte(word)) != nil || start.IsNone() {
		return Target{}, fmt.Errorf("%q is not a place to move to: write earliest, latest, an offset, "+
			"a time like 2026-12-25T10:00:00Z, or a time ago like -1h or -2d", text)
	}
	return Target{timestamp: start.Timestamp()}, nil
}

func parseAgo(word string) (time.Duration, bool) {
	length, negative := strings.CutPrefix(word, "-")
	if number, inDays := strings.CutSuffix(length, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, negative && err == nil && days > 0
	}
	ago, err := time.ParseDuration(length)
	return ago, negative && err == nil && ago > 0
}
