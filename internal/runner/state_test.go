package runner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/state"
)

func TestStateOutlivesARunAndItsTopicsAreMadeAndTrimmed(t *testing.T) {
	r := onRealKafka(t, 3)
	for range 2 {
		r.send(500, 3)
		r.once(counting)
	}
	r.wantCounted()
	for topic, policy := range map[string]string{r.name + "-count-state": "compact", r.name + "-count-shuffle": "delete"} {
		settings, err := r.Client().TopicSettings(t.Context(), topic)
		if kt.Check(t, err); settings["cleanup.policy"] != policy || settings["retention.ms"] != "-1" {
			t.Errorf("%s has %v", topic, settings)
		}
	}
	from, until, err := consumer.Range(t.Context(), r.Client(), kafka.Partition{Topic: r.name + "-count-shuffle", ID: 2}, sarama.ReadCommitted)
	if err != nil || from == 0 || until-from > 1 { // a commit marker may have come since
		t.Errorf("the shuffle's third partition holds %d to %d: %v", from, until, err)
	}
}

func TestStateFollowsItsPartitionsAsRunnersComeAndGo(t *testing.T) {
	r := onRealKafka(t, 3)
	r.send(300, 3)
	first := r.start(counting, false)
	r.wantCounted()
	second := r.start(counting, false)
	kt.Eventually(t, "state on the second runner", func() bool {
		r.send(20, 3)
		return strings.Contains(second.logged(), "restored state")
	})
	r.send(300, 3)
	first.stop()
	r.send(300, 3)
	r.wantCounted()
	second.stop()
	if log := first.logged() + second.logged(); strings.Contains(log, "given up") {
		t.Error("a hand-over has aborted a transaction")
	}
}

func TestTwoRunsWithOnceShareTheWork(t *testing.T) {
	r := onRealKafka(t, 4)
	r.send(2000, 4)
	first, second := r.start(counting, true), r.start(counting, true)
	kt.Check(t, first.result())
	kt.Check(t, second.result())
	r.wantCounted()
}

func TestATopologyThatNoLongerFitsItsStateIsRefused(t *testing.T) {
	r := onRealKafka(t, 2)
	r.send(10, 2)
	const remedy = "millrace state drop -c FILE count"
	m := r.start("bolts: {count: {type: tally, from: in, layout: 'size: 1m'}}", false)
	r.wantCounted()
	refused := make(chan error)
	m.reloads <- daemon.Reload{Load: func() (*config.File, error) { return r.load(counting) }, Done: func(err error) { refused <- err }}
	wantMisconfigured(t, <-refused, remedy)
	m.stop()

	r.send(10, 2)
	for bolts, reason := range map[string]string{
		"{count: {type: tally, from: in, layout: 'size: 5m'}}":                "made with {type: tally, by: [key], size: 1m}, and the file has {type: tally, by: [key], size: 5m}",
		"{count: {type: tally, from: in, layout: 'size: 1m', partitions: 3}}": "has 2 partitions, and the bolt is to have 3",
		"{renamed: {type: tally, from: in, layout: 'size: 1m'}}":              "no bolt with state of that name",
		"{}": "no bolt with state of that name",
	} {
		wantMisconfigured(t, r.start("bolts: "+bolts, true).result(), reason, remedy)
	}
	r.once("bolts: {count: {type: tally, from: in, layout: 'size: 1m'}}")
	r.wantCounted()
	r.Grow(r.name+"-count-state", 3)
	wantMisconfigured(t, r.start("bolts: {count: {type: tally, from: in, layout: 'size: 1m'}}", true).result(), "spread over 2 partitions")
}

func TestTopicsThatWereMadeBeforehandWorkIfTheirSettingsDo(t *testing.T) {
	r := onRealKafka(t, 1)
	r.Create(r.name+"-count-state", 2, "cleanup.policy=compact")
	r.Create(r.name+"-count-shuffle", 2)
	r.Create(r.name+"-other-state", 1)
	r.Write(r.name+"-other-state", 0, []string{"somebody else's"})
	r.send(10, 1)
	r.once(counting).awaitLog("may delete events that wait in it")
	r.wantCounted()

	r.name = kt.Name()
	r.Create(r.name+"-count-state", 1)
	wantMisconfigured(t, r.start(counting, true).result(), "cleanup.policy=delete", "set it to compact")
}

func TestAMillionKeysAreRestoredWithProgressByAMemberThatStays(t *testing.T) {
	r := onRealKafka(t, 1)
	r.once(counting)
	store, peer := state.NewStore(&state.Quota{Soft: true}, 0), r.Peer()
	for thousand := range 1000 {
		for i := range 1000 {
			kt.Check(t, store.Put(fmt.Append(nil, "other ", thousand*1000+i), component.AppendOrdered(nil, 1)))
		}
		changes := store.TakeChanges()
		for key, value := range changes.Records() {
			peer.Produce(t.Context(), &kgo.Record{Topic: r.name + "-count-state", Key: key, Value: value}, nil)
		}
		store.Close()
	}
	kt.Check(t, peer.Flush(t.Context()))
	r.send(10, 1)
	log := r.once(counting).logged()
	if !strings.Contains(log, `"percent"`) || !strings.Contains(log, `"keys":1000000`) || strings.Contains(log, "dropped this member") {
		t.Error("the log does not show a million keys being restored by one member")
	}
	r.wantCounted()
}

func TestStateThatHasOutlivedTheGroupsOffsetsIsRefused(t *testing.T) {
	r := onRealKafka(t, 2)
	r.send(14, 2)
	r.once(counting)
	resp, err := (&kmsg.DeleteGroupsRequest{Groups: []string{r.name}}).RequestWith(t.Context(), r.Peer())
	kt.Check(t, err)
	kt.Check(t, kerr.ErrorForCode(resp.Groups[0].ErrorCode))
	wantMisconfigured(t, r.start(counting, true).result(), "has no offsets", "--keep-state")
	r.wantCounted()
}
