package kafka

import (
	"context"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/delivery"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestLinesWaitForATopicThatIsCreatedLater(t *testing.T) {
	r := newRig(t, kt.Embed(t, 1).Cluster)
	s, done := r.open("later"), make(chan error, 1)
	go func() { done <- r.outcome(s, batchOf("app", kt.Lines(0, 100))) }()
	r.awaitTrouble("topic later does not exist: create it")
	r.Create("later", 1)
	kt.Check(t, <-done)
	r.holds("later", kt.Lines(0, 100))
	kt.SameLines(t, r.monitor.Troubles(), nil)
}

func TestCreateTopicsMakesAMissingTopic(t *testing.T) {
	r := onRealKafka(t)
	topic := kt.Name()
	r.deliver(r.open(topic, "create_topics: {partitions: 3, replication: 1}"), batchOf("app", kt.Lines(0, 100)), nil)
	r.holds(topic, kt.Lines(0, 100))
	layouts, err := r.Client().Layouts(t.Context(), []string{topic}, false)
	kt.Check(t, err)
	if got := len(layouts[topic].Leaders); got != 3 {
		t.Errorf("the topic has %d partitions, not 3", got)
	}
}

func TestLinesWaitForABrokerThatIsDownAtTheStart(t *testing.T) {
	cluster := kt.Embed(t, 1)
	r := newRig(t, cluster.Cluster)
	topic := r.Topic(1)
	cluster.Down.Store(true)
	outlet := &delivery.Outlet{
		Policy: delivery.Policy{Part: r.part}, Channel: delivery.NewChannel(1 << 20),
		Open: func(ctx context.Context) (component.Sink, error) { return r.tryOpen(ctx, topic) },
	}
	kt.Check(t, new(delivery.Pool).Dispatch(t.Context(), delivery.Sender{}, batchOf("app", kt.Lines(0, 100)), []*delivery.Channel{outlet.Channel}, func() {}))
	outlet.Channel.Close()
	done := make(chan error, 1)
	go func() { done <- outlet.Run(t.Context(), t.Context()) }()
	r.awaitTrouble("the broker at " + r.Brokers)
	cluster.Down.Store(false)
	kt.Check(t, <-done)
	r.holds(topic, kt.Lines(0, 100))
	kt.SameLines(t, r.monitor.Troubles(), nil)
}
