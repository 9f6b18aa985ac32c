package consumer

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestOffsetsAndLagFollowTheConfirmationsInOrder(t *testing.T) {
	r := onRealKafka(t, 1)
	m := r.join(&reader{hold: true})
	for n := range 4 {
		r.Write(r.topic, 0, kt.Lines(n, n+1))
		m.awaitLines(kt.Lines(0, n+1))
	}
	confirm := m.held()
	for _, step := range []struct {
		batches []int
		offset  int64
	}{{[]int{3}, 0}, {[]int{2, 0}, 1}, {[]int{1}, 4}} {
		for _, i := range step.batches {
			confirm[i]()
		}
		if lag := m.Lag(r.topic); lag != 4-step.offset {
			t.Errorf("after batches %v the lag is %d, want %d", step.batches, lag, 4-step.offset)
		}
		r.awaitCommit(0, step.offset)
	}
}

func TestStoppingCommitsWhatIsConfirmedMeanwhile(t *testing.T) {
	r := onRealKafka(t, 1)
	r.Write(r.topic, 0, kt.Lines(0, 1))
	m := r.join(&reader{hold: true})
	m.awaitLines(kt.Lines(0, 1))
	m.cancel()
	kt.Eventually(t, "a flush", func() bool { return m.flushed() > 0 })
	m.held()[0]()
	m.stop()
	if got := r.committed(0); got != 1 {
		t.Errorf("committed %d, want 1", got)
	}
}

func TestStoppingDoesNotWaitForABatchThatTheReceiverRefused(t *testing.T) {
	r := onRealKafka(t, 1)
	r.Write(r.topic, 0, kt.Lines(0, 1))
	m := r.join(&reader{gate: make(chan struct{})})
	m.awaitLines(kt.Lines(0, 1))
	m.stop()
	// A drain flushes again and again for as long as it waits.
	if n := m.flushed(); n > 8 {
		t.Errorf("flushed %d times", n)
	}
	kt.SameLines(t, r.readOnce("earliest").lines(), kt.Lines(0, 1))
}

func TestASecondMemberTakesHalfAndEveryLineIsReadOnce(t *testing.T) {
	r := onRealKafka(t, 4)
	written := 0
	write := func() {
		for p := range int32(4) {
			r.Write(r.topic, p, kt.Lines(written, written+5))
			written += 5
		}
	}
	first := r.join(&reader{})
	write()
	kt.Eventually(t, "the first lines", func() bool { return len(first.events()) == written })
	first.mu.Lock()
	before := maps.Clone(first.claims)
	first.mu.Unlock()

	second := r.join(&reader{})
	kt.Eventually(t, "the second member's lines", func() bool { write(); return len(second.events()) > 0 })
	first.mu.Lock()
	for p, cl := range first.claims {
		if cl != before[p] {
			t.Errorf("%v was given up and claimed again", p)
		}
	}
	first.mu.Unlock()
	if a, b := first.owned(), second.owned(); len(a) != 2 || len(b) != 2 {
		t.Errorf("the members own %v and %v", a, b)
	}

	second.stop()
	write()
	for p := range int32(4) {
		r.awaitCommit(p, int64(written/4))
	}
	kt.SameLines(t, slices.Sorted(slices.Values(append(first.lines(), second.lines()...))), kt.Lines(0, written))
}

func TestAConfirmationAfterTheRevocationIsIgnored(t *testing.T) {
	r := onRealKafka(t, 2)
	r.Write(r.topic, 0, kt.Lines(0, 1))
	r.Write(r.topic, 1, kt.Lines(1, 2))
	first := r.join(&reader{hold: true})
	kt.Eventually(t, "both lines", func() bool { return len(first.events()) == 2 })
	second := r.join(&reader{hold: true})
	kt.Eventually(t, "a line to be read again", func() bool { return len(second.events()) == 1 })
	moved := second.owned()[0].ID
	kt.SameLines(t, second.lines(), kt.Lines(int(moved), int(moved)+1))

	for _, confirm := range first.held() {
		confirm()
	}
	r.awaitCommit(1-moved, 1)
	first.stop()
	if got := r.committed(moved); got > 0 {
		t.Errorf("offset %d is committed, though the partition's owner has confirmed nothing", got)
	}
	second.held()[0]()
	r.awaitCommit(moved, 1)
}

// A member that did not answer for itself would be dropped before the second could get a partition.
func TestABlockedReceiverDoesNotCostTheMembership(t *testing.T) {
	r := onRealKafka(t, 2)
	r.Write(r.topic, 0, kt.Lines(0, 1))
	first := r.join(&reader{gate: make(chan struct{})})
	first.awaitLines(kt.Lines(0, 1))
	second := r.join(&reader{})
	kt.Eventually(t, "the second member's partition", func() bool { return len(second.owned()) > 0 })
	if a, b := first.owned(), second.owned(); len(a) != 1 || len(b) != 1 || a[0] == b[0] {
		t.Fatalf("the members own %v and %v", a, b)
	}
	close(first.gate)
	r.Write(r.topic, 1, kt.Lines(1, 2))
	r.awaitCommit(0, 1)
	r.awaitCommit(1, 1)
	if strings.Contains(first.logged(), "dropped") {
		t.Error("the first member was dropped")
	}
}

func TestADroppedMemberJoinsAgainAndRereadsWhatWasNotCommitted(t *testing.T) {
	t.Parallel()
	cluster := kt.Embed(t, 1)
	r := &rig{Cluster: cluster.Cluster, t: t, group: "g", topic: cluster.Topic(1)}
	r.Write(r.topic, 0, kt.Lines(0, 1))
	m := r.join(&reader{hold: true})
	m.awaitLines(kt.Lines(0, 1))
	id := cluster.Fake.GroupInfo(r.group).Members[0].MemberID
	cluster.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration})
	m.awaitLog("dropped this member")
	m.awaitLines(append(kt.Lines(0, 1), kt.Lines(0, 1)...))
	if got := cluster.Fake.GroupInfo(r.group).Members; len(got) != 1 || got[0].MemberID != id {
		t.Errorf("the member did not keep its id, so the group had to wait for that to time out: %+v", got)
	}
	m.held()[1]()
	r.awaitCommit(0, 1)
}
