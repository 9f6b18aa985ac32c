package kafkatest

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// Patience is how long a test waits for something before it fails.
	Patience = time.Minute
	poll     = 5 * time.Millisecond
)

// T is what testing.T and rapid.T have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// Check ends the test if there is an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually waits until a condition holds.
func Eventually(t T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(poll) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// Lines returns the lines with the numbers from..to-1. They sort by their numbers.
func Lines(from, to int) []string {
	var lines []string
	for n := from; n < to; n++ {
		lines = append(lines, fmt.Sprintf("line %06d", n))
	}
	return lines
}

// SameLines ends the test if a line is missing, repeated or out of order.
func SameLines(t T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("at %d of %d lines: got %.80q, want %.80q", i, len(got), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d lines, want %d", len(got), len(want))
	}
}

// Records returns a record for each line.
func Records(topic string, partition int32, lines []string) []*kgo.Record {
	var records []*kgo.Record
	for _, line := range lines {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(line)})
	}
	return records
}

// Values returns the records' values.
func Values(records []*kgo.Record) []string {
	var lines []string
	for _, r := range records {
		lines = append(lines, string(r.Value))
	}
	return lines
}
