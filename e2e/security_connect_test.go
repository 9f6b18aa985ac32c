package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func (k *securedKafka) testMissingTopics(t *testing.T) {
	r := k.trial(t, "plaintext", "", "")
	missing := unique("missing")
	for _, file := range []string{"agent.yaml", "topology.yaml"} {
		r.write(file, strings.ReplaceAll(r.read(file), r.topic, missing))
	}
	wantText(t, r.connect("agent.yaml", 0), "ok topic "+missing+" does not exist yet, and will be created")
	// Which also shows that the first check has not created it.
	wantText(t, r.connect("topology.yaml", 1), "FAILED topic "+missing+" does not exist: create it")

	r.write("agent.yaml", strings.Replace(r.read("agent.yaml"), missing, missing+", create_topics: {replication: 3}", 1))
	wantText(t, r.connect("agent.yaml", 1), "does not exist, and cannot be created", "replication factor")
}

func (k *securedKafka) testAdvertisedAddress(t *testing.T) {
	r := k.trial(t, "astray", "", "")
	wantText(t, r.connect("agent.yaml", 1), "ok seed", "FAILED broker 1 connect to the broker at "+k.addresses["nowhere"], "advertised.listeners")
	r.write("app.log", numbered(1, 1))
	r.agent().start().awaitLog("advertised.listeners")
}

func (k *securedKafka) testSeveralClusters(t *testing.T) {
	r := k.trial(t, "plaintext", "", "")
	other := embeddedKafka(t)
	r.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '%[1]s,%[2]s'}
sources: {app: {type: file, paths: app.log}}
sinks:
  dated: {type: kafka, topic: 'logs-%%Y'}
  copy: {type: kafka, topic: %[3]s, kafka: {brokers: '%[2]s'}}
  dead: {type: kafka, topic: logs, kafka: {brokers: '%[4]s'}}
`, k.brokers, other.brokers, other.createTopic("copy", 2), k.addresses["nowhere"]))
	wantText(t, r.connect("agent.yaml", 1),
		"FAILED seed "+other.brokers+" belongs to another cluster", "unsure topic logs-* not tried",
		"ok topic copy 2 partition(s)", "FAILED seed "+k.addresses["nowhere"], "2 of the checks failed")
}

func TestConnectExplainsAClusterThatCannotDoWhatIsAsked(t *testing.T) {
	t.Parallel()
	kafka := ownKafka(t, nil, "--set", "auto.create.topics.enable=false",
		"--set", "transaction.state.log.replication.factor=3", "--set", "transaction.state.log.min.isr=2", "--set", "offsets.topic.replication.factor=3")
	r := newTrial(t, kafka, kafka.brokers, "", "delivery: exactly-once, checkpoint_topic: absent")
	r.write("agent.yaml", strings.Replace(r.read("agent.yaml"), r.topic, "missing", 1))
	wantText(t, r.connect("agent.yaml", 1),
		"FAILED topic missing does not exist, and auto.create.topics.enable is off", "FAILED topic absent does not exist",
		"offsets.topic.replication.factor is 3, with 1 broker(s) up",
		"transaction.state.log.replication.factor is 3 and transaction.state.log.min.isr is 2, with 1 broker(s) up")
}

func TestConnectPassesOnTheEmbeddedBroker(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	r := newTrial(t, kafka, kafka.brokers, "", "delivery: exactly-once")
	wantText(t, r.connect("agent.yaml", 0), "ok transactional id millrace-*")
	wantText(t, r.connect("topology.yaml", 0), "ok topic "+r.topic)
}
