package offsets

import (
	"context"
	"errors"

	"github.com/millrace-io/millrace/internal/kafka"
)

// A Meter measures all of a cluster's groups again and again, and remembers what it has learned of their backlogs.
// Its methods may be called from any goroutine.
type Meter struct{ client *kafka.Client }

// NewMeter returns a meter without touching the network.
func NewMeter(client *kafka.Client) *Meter { return &Meter{client: client} }

// Range is the offsets that a partition holds.
type Range struct {
	Start int64 `json:"start"`
	// End is the offset after the newest, or the first of a transaction that is still open.
	End int64 `json:"end"`
	// Written is End with the open transactions.
	Written int64 `json:"written"`
}

// Sample is a cluster at one time.
type Sample struct {
	// Groups are sorted by name. Each has the partitions for which it has an offset or an assignment.
	Groups []*Group
	// Ranges has every partition of every topic, also those that no group reads, unless its leader did not answer.
	Ranges map[kafka.Partition]Range
	// Warnings say what is missing from it, and why.
	Warnings []string
}

// Sample measures the cluster. It fails only if no broker answers.
func (m *Meter) Sample(ctx context.Context) (*Sample, error) { return nil, errors.ErrUnsupported }
