package producer_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

var (
	// After the first two of these, the embedded broker has stored the batch all the same.
	passing = []*kerr.Error{
		kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.NotEnoughReplicas, kerr.NotLeaderForPartition,
		kerr.KafkaStorageError, kerr.TopicAuthorizationFailed,
	}
	renumbering = []*kerr.Error{kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.InvalidProducerEpoch}
)

// ship sends random shipments, with a call of fault before each. It returns the lines that each
// partition should hold, which are all but those of tooLarge bytes or more, and those that it does hold.
func (r *rig) ship(t *rapid.T, partitions int32, sizes []int, tooLarge int, fault func()) (want, got [][]string) {
	want, got = make([][]string, partitions), make([][]string, partitions)
	var checks []func()
	next := 0
	for range rapid.IntRange(2, 8).Draw(t, "shipments") {
		fault()
		partition := rapid.Int32Range(0, partitions-1).Draw(t, "partition")
		var lines []string
		var doomed []int
		for i, size := range rapid.SliceOfN(rapid.SampledFrom(sizes), 1, 12).Draw(t, "sizes") {
			lines = append(lines, padded(next, next+1, size)...)
			if next++; size >= tooLarge {
				doomed = append(doomed, i)
			} else {
				want[partition] = append(want[partition], lines[i])
			}
		}
		wait := r.send(partition, lines)
		check := func() {
			err := r.outcome(wait)
			rejected, _ := errors.AsType[component.Rejected](err)
			var indexes []int
			for _, f := range rejected {
				indexes = append(indexes, f.Index)
			}
			if !slices.Equal(indexes, doomed) || err != nil && rejected == nil {
				t.Fatalf("got %v, want the rejection of %v", err, doomed)
			}
		}
		if rapid.Bool().Draw(t, "wait") {
			check()
		} else {
			checks = append(checks, check)
		}
	}
	for _, check := range checks {
		check()
	}
	for _, record := range r.Read(r.topic) {
		got[record.Partition] = append(got[record.Partition], string(record.Value))
	}
	return want, got
}

func (r *rig) randomFault(t *rapid.T, partitions int32, refusals []*kerr.Error) {
	switch rapid.SampledFrom([]string{"none", "refusal", "lost answer", "new leader"}).Draw(t, "fault") {
	case "refusal":
		r.refuse(rapid.SampledFrom(refusals).Draw(t, "error"), 1)
	case "lost answer":
		r.AnswersToLose.Store(1)
	case "new leader":
		r.moveLeader(rapid.Int32Range(0, partitions-1).Draw(t, "moved"))
	}
}

func TestRandomOutagesLeaveOneCopyInOrder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, 2)
		want, got := r.ship(t, 2, []int{200 << 10, 0, 100}, 1<<20, func() { r.randomFault(t, 2, passing) })
		for partition := range want {
			kt.SameLines(t, got[partition], want[partition])
		}
	})
}

// A batch that may be stored, and is then refused its numbers, has to be sent again under new ones.
func TestRandomRenumberingLosesAndReordersNothing(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, 2, "max.message.bytes=4000")
		want, got := r.ship(t, 2, []int{1500, 0, 5000}, 4000, func() { r.randomFault(t, 2, slices.Concat(renumbering, passing)) })
		for partition := range want {
			var firstCopies []string
			for _, line := range got[partition] {
				if !slices.Contains(firstCopies, line) {
					firstCopies = append(firstCopies, line)
				}
			}
			kt.SameLines(t, firstCopies, want[partition])
		}
	})
}
