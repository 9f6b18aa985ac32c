package offsets

import (
	"testing"
	"time"

	"github.com/IBM/sarama"
)

var noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func TestTargetsAreReadInEverySpelling(t *testing.T) {
	ago := func(d time.Duration) Target { return Target{timestamp: noon.Add(-d).UnixMilli()} }
	for text, want := range map[string]Target{
		"earliest": {timestamp: sarama.OffsetOldest}, "Start": {timestamp: sarama.OffsetOldest},
		"latest": {timestamp: sarama.OffsetNewest}, " end\r": {timestamp: sarama.OffsetNewest},
		"0": {exact: true}, "1200": {exact: true, offset: 1200},
		"-1h30m": ago(90 * time.Minute), "-2d": ago(48 * time.Hour), "-65535d": {},
		"2026-12-25T12:00:00+01:00": ago(time.Hour), "2026-12-25 11:00:00": ago(time.Hour), "2026-12-25": ago(12 * time.Hour),
	} {
		if got, err := ParseTarget(text, noon); err != nil || got != want {
			t.Errorf("%q: got %+v and %v, want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "none", "-1", "-0", "1h", "2d", "--1h", "9223372036854775808", "1969-01-01", "yesterday"} {
		if got, err := ParseTarget(text, noon); err == nil {
			t.Errorf("%q is taken for %+v", text, got)
		}
	}
}

func FuzzOnlyAWordMeansAnEndOfThePartition(f *testing.F) {
	for _, text := range []string{"end", "12", "-1h", "-3d", "2026-12-25T10:00:00Z"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseTarget(text, noon)
		hasDigit := false
		for _, r := range text {
			hasDigit = hasDigit || '0' <= r && r <= '9'
		}
		if err == nil && (got.offset < 0 || hasDigit == (got.timestamp < 0)) {
			t.Errorf("%q is taken for %+v", text, got)
		}
	})
}
