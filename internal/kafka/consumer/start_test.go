package consumer

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestStartAppliesOnlyWhileTheGroupHasNoOffset(t *testing.T) {
	first := time.Now().Add(-time.Hour).Truncate(time.Second)
	for name, c := range map[string]struct {
		start string
		from  int
	}{
		"earliest":         {"earliest", 0},
		"latest":           {"latest", 10},
		"a time":           {first.Add(4 * time.Minute).Format(time.RFC3339), 4},
		"after the newest": {first.Add(30 * time.Minute).Format(time.RFC3339), 10},
	} {
		t.Run(name, func(t *testing.T) {
			r := onRealKafka(t, 1)
			records := kt.Records(r.topic, 0, kt.Lines(0, 10))
			for i, record := range records {
				record.Timestamp = first.Add(time.Duration(i) * time.Minute)
			}
			r.Produce(r.Peer(), records...)
			kt.SameLines(t, r.readOnce(c.start).lines(), kt.Lines(c.from, 10))
			r.Write(r.topic, 0, kt.Lines(10, 20))
			kt.SameLines(t, r.readOnce(c.start).lines(), kt.Lines(10, 20))
		})
	}
}

func TestStartNoneNeedsAnOffsetThatThePartitionHolds(t *testing.T) {
	r := onRealKafka(t, 1)
	fails := func(words string) {
		t.Helper()
		if err := r.join(&reader{start: "none"}).result(); err == nil || !strings.Contains(err.Error(), words) {
			t.Fatalf("got %v, want %q", err, words)
		}
	}
	fails("has no offset")
	r.readOnce("earliest")
	r.Write(r.topic, 0, kt.Lines(0, 10))
	kt.SameLines(t, r.readOnce("none").lines(), kt.Lines(0, 10))
	r.Write(r.topic, 0, kt.Lines(10, 20))
	r.DeleteBefore(r.topic, 0, 15)
	fails("offset 10 is outside")
}

func TestRetentionThatOvertakesTheReaderIsReported(t *testing.T) {
	r := onRealKafka(t, 1)
	r.Write(r.topic, 0, kt.Lines(0, 1))
	m := r.join(&reader{gate: make(chan struct{})})
	m.awaitLines(kt.Lines(0, 1))
	r.Write(r.topic, 0, kt.Lines(1, 20))
	r.DeleteBefore(r.topic, 0, 15)
	close(m.gate)
	m.awaitLines(append(kt.Lines(0, 1), kt.Lines(15, 20)...))
	m.awaitLog("offsets 1 to 14 of partition 0")
	r.awaitCommit(0, 20)
}

func TestATopicThatIsCreatedLaterIsReadWhole(t *testing.T) {
	r := onRealKafka(t, 1)
	r.topic = kt.Name()
	m := r.join(&reader{start: "latest"})
	m.awaitLog("does not exist: create it")
	r.Create(r.topic, 2)
	r.Write(r.topic, 1, kt.Lines(0, 10))
	m.awaitLines(kt.Lines(0, 10))
	kt.Eventually(t, "the end of the trouble", func() bool { return len(m.monitor.Troubles()) == 0 })
}

func TestAnAddedPartitionIsReadWhole(t *testing.T) {
	r := onRealKafka(t, 1)
	r.readOnce("latest")
	r.Grow(r.topic, 2)
	r.Write(r.topic, 1, kt.Lines(0, 10))
	kt.SameLines(t, r.readOnce("latest").lines(), kt.Lines(0, 10))
}

func TestOnceLeavesWhatCameAfterItsStart(t *testing.T) {
	r := onRealKafka(t, 1)
	lines := []string{noise(600 << 10), "second fetch"}
	r.Write(r.topic, 0, lines[:1])
	r.Write(r.topic, 0, lines[1:])
	m := r.join(&reader{once: true, gate: make(chan struct{})})
	m.awaitLines(lines[:1])
	r.Write(r.topic, 0, []string{"late"})
	close(m.gate)
	kt.Check(t, m.result())
	kt.SameLines(t, m.lines(), lines)
	kt.SameLines(t, r.readOnce("earliest").lines(), []string{"late"})
}

func TestLatestHoldsForAPartitionThatAnotherMemberIsSlowToTake(t *testing.T) {
	r := onRealKafka(t, 2)
	r.Write(r.topic, 1, kt.Lines(0, 10))
	r.readOnce("latest")
	forget := kmsg.NewPtrOffsetDeleteRequest()
	forget.Group, forget.Topics = r.group, []kmsg.OffsetDeleteRequestTopic{{Topic: r.topic, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: 1}}}}
	_, err := forget.RequestWith(t.Context(), r.Peer())
	if kt.Check(t, err); r.committed(1) != unknown {
		t.Fatal("the second partition still has an offset")
	}
	r.Grow(r.topic, 3)
	r.Produce(r.Peer(), kt.Records(r.topic, 2, kt.Lines(10, 20))...)
	kt.SameLines(t, r.readOnce("latest").lines(), kt.Lines(10, 20))
}

func TestALaterVersionsNoteIsWarnedOfAndSkipsNothing(t *testing.T) {
	r := onRealKafka(t, 2)
	r.Write(r.topic, 1, kt.Lines(0, 10))
	commit := kmsg.NewPtrOffsetCommitRequest()
	commit.Group, commit.Topics = r.group, []kmsg.OffsetCommitRequestTopic{{
		Topic: r.topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1, Metadata: new("millrace 2: anything")}},
	}}
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.OffsetCommit), 9) // later ones name a topic by its id
	_, err := commit.RequestWith(t.Context(), r.Peer(kgo.MaxVersions(versions)))
	kt.Check(t, err)
	r.awaitCommit(0, 0)
	m := r.readOnce("latest")
	kt.SameLines(t, m.lines(), kt.Lines(0, 10))
	m.awaitLog("a later version of Millrace")
}

// unconfirmed is a receiver that confirms nothing, like a runner all of whose transactions fail.
type unconfirmed struct {
	Handler
	received chan int64
}

func (u unconfirmed) Open(*Claim) Reader { return u }
func (unconfirmed) Busy() bool           { return false }

func (u unconfirmed) Receive(ctx context.Context, _ *event.Batch, next int64) error {
	select {
	case u.received <- next:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestLatestIsCommittedBeforeAnythingIsRead(t *testing.T) {
	t.Run("with no offset", func(t *testing.T) {
		r := onRealKafka(t, 1)
		r.Write(r.topic, 0, kt.Lines(0, 3))
		r.wantPinnedAtThree()
	})
	t.Run("with one that retention has overtaken", func(t *testing.T) {
		r := onRealKafka(t, 1)
		r.readOnce("earliest")
		r.Write(r.topic, 0, kt.Lines(0, 3))
		r.DeleteBefore(r.topic, 0, 2)
		r.wantPinnedAtThree()
	})
}

func (r *rig) wantPinnedAtThree() {
	t := r.t
	m := &reader{start: "latest"}
	received := make(chan int64)
	m.instead = unconfirmed{m, received}
	r.join(m)
	if start, committed := <-received, r.committed(0); start != 3 || committed != 3 {
		t.Fatalf("it starts at %d with %d committed, want 3 for both", start, committed)
	}
	r.Write(r.topic, 0, kt.Lines(3, 6))
	for next := int64(0); next < 6; {
		next = <-received
	}
	m.Restart()
	if again := <-received; again != 3 {
		t.Errorf("after a restart it goes on from %d, want 3", again)
	}
}
