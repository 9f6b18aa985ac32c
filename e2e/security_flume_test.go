package e2e

import (
	"strings"
	"testing"
)

// flumeSecured takes a file's lines to Kafka with one mechanism, and back into a file with another.
const flumeSecured = `a1.sources = tail back
a1.channels = up down
a1.sinks = kafka copy
a1.channels.up.type = memory
a1.channels.down.type = memory
a1.sources.tail.type = TAILDIR
a1.sources.tail.channels = up
a1.sources.tail.filegroups = g
a1.sources.tail.filegroups.g = ${env:DIR}/app.log
a1.sinks.kafka.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.kafka.channel = up
a1.sinks.kafka.kafka.bootstrap.servers = ${env:BROKERS}
a1.sinks.kafka.kafka.topic = ${env:TOPIC}
a1.sinks.kafka.kafka.producer.security.protocol = SASL_SSL
a1.sinks.kafka.kafka.producer.ssl.truststore.type = PEM
a1.sinks.kafka.kafka.producer.ssl.truststore.location = ${env:DIR}/ca.pem
a1.sinks.kafka.kafka.producer.sasl.mechanism = PLAIN
a1.sinks.kafka.kafka.producer.sasl.jaas.config = org.apache.kafka.common.security.plain.PlainLoginModule required \
    username="admin" password="${env:PASSWORD}";
a1.sources.back.type = org.apache.flume.source.kafka.KafkaSource
a1.sources.back.channels = down
a1.sources.back.batchSize = 100
a1.sources.back.kafka.bootstrap.servers = ${env:BROKERS}
a1.sources.back.kafka.topics = ${env:TOPIC}
a1.sources.back.kafka.consumer.group.id = ${env:TOPIC}
a1.sources.back.kafka.consumer.auto.offset.reset = earliest
a1.sources.back.kafka.consumer.security.protocol = SASL_SSL
a1.sources.back.kafka.consumer.ssl.truststore.type = PEM
a1.sources.back.kafka.consumer.ssl.truststore.location = ca.pem
a1.sources.back.kafka.consumer.sasl.mechanism = SCRAM-SHA-512
a1.sources.back.kafka.consumer.sasl.jaas.config = org.apache.kafka.common.security.scram.ScramLoginModule required \
    username="admin" password="${env:PASSWORD}";
a1.sinks.copy.type = file_roll
a1.sinks.copy.channel = down
a1.sinks.copy.sink.directory = ${env:DIR}/out
a1.sinks.copy.sink.rollInterval = 0
`

func (k *securedKafka) testFlumeLogin(t *testing.T) {
	r := k.trial(t, "sasl", "", "")
	for name, value := range map[string]string{"BROKERS": k.addresses["sasl"], "TOPIC": r.topic, "DIR": r.dir, "HOME": r.dir} {
		r.setenv(name, value)
	}
	r.write("flume.conf", flumeSecured)
	r.write("app.log", numbered(1, 1000))
	r.write("out/copy", "")
	start := func() *process {
		return r.command("millrace", "agent", "-c", "flume.conf", "--log-level", "debug").start()
	}

	r.setenv("PASSWORD", "not-s3cr3t")
	refused := start()
	for _, mechanism := range []string{"plain", "scram-sha-512"} {
		refused.awaitLog(`refused the password of \"admin\": check the username and password, and that the user exists for ` + mechanism)
	}
	refused.kill()

	r.setenv("PASSWORD", kafkaPassword)
	agent := start()
	agent.await("the lines to come back", func() bool { return strings.Count(r.read("out/copy"), "\n") >= 1000 })
	agent.terminate()
	wantExactly(t, r.kafka.lines(r.topic), 1, 1000)
	wantExactly(t, wholeLines(r.read("out/copy")), 1, 1000)
	wantNoSecret(t, refused.stderr.String()+agent.stderr.String()+agent.stdout.String())
}
