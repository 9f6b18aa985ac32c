package e2e

import (
	"flag"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

var longChaos = flag.Bool("chaos.long", false, "run TestChaos with more kills, a rolling restart, and kills of a lone broker")

// The long run is: go test ./e2e -run TestChaos -v -timeout 40m -chaos.long
func TestChaos(t *testing.T) {
	t.Parallel()
	kafkatest.Program(t, "kcat")
	if *longChaos {
		t.Run("one broker", killTheOnlyBroker)
	}
	kafka := startBrokers(t, 3)
	spared := &victim{delivery: "exactly-once", channel: "memory", spared: true}
	victims := []*victim{
		spared,
		{delivery: "exactly-once", channel: "memory"},
		{delivery: "exactly-once", channel: "disk"},
		{delivery: "at-least-once", channel: "memory"},
		{delivery: "at-least-once", channel: "disk"},
	}
	for _, v := range victims {
		v.topic = kafka.createTopic(unique("chaos"), 3)
	}
	calm := make(chan struct{})
	var suffering sync.WaitGroup
	defer suffering.Wait()
	defer close(calm)
	for _, v := range victims {
		suffering.Go(func() { t.Run(v.String(), func(t *testing.T) { v.suffer(t, kafka.cluster, calm) }) })
	}
	in, outs := kafka.createTopic(unique("logs"), 6), [2]string{kafka.createTopic(unique("three"), 2), kafka.createTopic(unique("one"), 2)}
	suffering.Go(func() { t.Run("topology", func(t *testing.T) { countThroughChaos(t, kafka.in(t), in, outs) }) })
	awaitKills := func(n int64) {
		for _, v := range victims[1:] {
			for i := int64(1); i <= n && !t.Failed(); i++ {
				eventually(t, "a kill of "+v.String(), func() bool { return v.kills.Load() >= i || t.Failed() })
			}
		}
		if t.Failed() {
			t.FailNow()
		}
	}
	awaitProgress := func() {
		for _, v := range victims {
			before := kafka.count(v.topic)
			v.truce.Store(true) // on a busy machine, it would seldom live to see a commit
			eventually(t, "more lines from "+v.String(), func() bool { return kafka.count(v.topic) > before })
			v.truce.Store(false)
		}
	}
	eventually(t, "the agents' start", func() bool { return spared.running.Load() != nil })
	survivor := spared.running.Load()
	id := survivor.logged("transactional_id")
	awaitKills(2)

	kafka.kill(kafka.coordinator(transactionCoordinator, id))
	for _, v := range victims {
		kafka.requireInSync(v.topic, 3)
	}
	// The log has only the first cause of an outage, and /readyz only the latest. This one is named after
	// seconds of refusals in a row, which a cut would end with a cause of its own.
	spared.truce.Store(true)
	var said string
	eventually(t, "the agent to name the cause", func() bool {
		if _, reasons := survivor.get("/readyz"); reasons != said {
			said = reasons
			t.Logf("/readyz says: %s", said)
		}
		return strings.Contains(said, "fewer replicas in sync")
	})
	spared.truce.Store(false)
	for _, v := range victims {
		kafka.requireInSync(v.topic, 2)
	}
	kafka.revive()
	awaitProgress()

	kills := int64(10)
	if *longChaos {
		kills = 60
		for _, choose := range []func() int32{
			func() int32 { return kafka.coordinator(groupCoordinator, id) },
			func() int32 { return kafka.leader(victims[1].topic) },
			func() int32 { return kafka.coordinator(transactionCoordinator, id) },
		} {
			kafka.kill(choose())
			awaitProgress()
			kafka.revive()
		}
		for node := range int32(3) {
			kafka.shutDown(node + 1)
			kafka.revive()
			awaitProgress()
		}
	}
	awaitKills(kills)
	t.Logf("%d brokers were killed, and %d shut down in turn", kafka.kills, kafka.bounces)
}
