package flume_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/flume"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
)

// kafkaImport returns the YAML and the warnings, or the errors, for a Kafka source r and sink k with further keys.
func kafkaImport(keys string) string {
	conf := `a.sources = r
a.channels = c
a.sinks = k
a.channels.c.type = memory
a.sources.r.type = org.apache.flume.source.kafka.KafkaSource
a.sources.r.kafka.bootstrap.servers = 127.0.0.1:9092
a.sources.r.kafka.topics = b, a
a.sources.r.channels = c
a.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a.sinks.k.brokerList = 127.0.0.1:9092
a.sinks.k.channel = c
` + strings.NewReplacer("R.", "a.sources.r.", "K.", "a.sinks.k.", "P.", "a.sinks.k.kafka.producer.", " | ", "\n").Replace(keys)
	imported, err := flume.Import("flume.conf", []byte(conf), "", slices.Concat(sources.All(), processors.All(), sinks.All()))
	if err != nil {
		return "refused: " + err.Error()
	}
	return fmt.Sprint("runs: ", strings.Join(strings.Fields(imported.YAML), " "), imported.File.Warnings)
}

const kafkaLogin = "P.security.protocol=SASL_PLAINTEXT | P.sasl.mechanism=SCRAM-SHA-512 | P.sasl.jaas.config="

func TestKafkaAndOtherSinksAreTranslatedOrRefusedWithTheirAlternative(t *testing.T) {
	for keys, wanted := range map[string][]string{
		"": {"runs", "group: flume start: latest topics: [a, b]", "topic: default-flume-topic", "is a loop"},
		"K.brokerList=PLAINTEXT://a:1 , SASL_SSL://b:2,":                                                 {"runs", "brokers: 'a:1,b:2'"},
		"P.max.request.size=5242880 | R.type=exec | R.command=cat":                                       {"runs", "max_event_size: 5MiB"},
		"P.max.request.size=5242880 | R.type=exec | R.command=tail -F /a":                                {"runs", "max_event_size: 5MiB"},
		"P.max.request.size=2147483647 | R.type=TAILDIR | R.filegroups=f | R.filegroups.f=/a":            {"runs", "max_event_size: 16MiB"},
		"R.zookeeperConnect=z:2181":                                                                      {"runs", "not taken from ZooKeeper"},
		"R.kafka.topics.regex=a.*":                                                                       {"runs", "pattern: 'a.*'", "no effect beside"},
		"K.kafka.topic=t-%{a.b}-%Y":                                                                      {"runs", `t-%{["a.b"]:-}-%Y`, "date_field: timestamp"},
		"K.kafka.topic=t-%k":                                                                             {"refused", "%k is not carried over"},
		"K.kafka.topic=%{a} | K.allowTopicOverride=false":                                                {"refused", "does not fill in"},
		"K.millrace.audit=true | K.millrace.delivery=exactly-once":                                       {"runs", "audit: true"},
		"P.linger.ms=1 | P.compression.type=lz4":                                                         {"runs", "compression: lz4", "only tune Flume"},
		"P.partitioner.class=x.Y":                                                                        {"refused", "Java class"},
		"P.security.protocol=SSL":                                                                        {"runs", "tls: {}"},
		"P.security.protocol=SSL | P.ssl.truststore.location=t.jks":                                      {"refused", "keytool", "millrace.kafka.tls.ca_file"},
		"P.security.protocol=SSL | P.ssl.truststore.location=t.jks | K.millrace.kafka.tls.server_name=b": {"runs", "tls: server_name: b"},
		"P.security.protocol=SASL_SSL":                                                                   {"refused", "JAAS file"},
		kafkaLogin + `x.M required username="u" password="a b;\\"c=d";`:                                  {"runs", `mechanism: scram-sha-512 username: u password: 'a b;"c=d'`},
		"K.type=null":   {"runs", "type: discard"},
		"K.type=logger": {"runs", "type: stdout encoding: json"},
		"K.type=file_roll | K.sink.directory=/tmp/5% | K.sink.pathManager.extension=log": {"runs", "path: '/tmp/5%%/k.log' roll_every: 30s"},
		"K.type=file_roll | K.sink.directory=/tmp | K.sink.serializer=avro_event":        {"refused", "only TEXT"},
		"K.type=hdfs": {"refused", "table sink"},
	} {
		got := kafkaImport(keys)
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %q in %s", keys, want, got)
			}
		}
	}
}

func FuzzKafkaLoginIsNeverInAnError(f *testing.F) {
	f.Add(`x.M required username="u" `, `";`)
	f.Add(`x.M required `, ``)
	f.Fuzz(func(t *testing.T, before, after string) {
		if strings.ContainsAny(before+after, "\r\n|$") {
			t.Skip("that is another property, or a reference")
		}
		if got := kafkaImport(kafkaLogin + before + ` password="hunter2` + after); strings.HasPrefix(got, "refused") && strings.Contains(got, "hunter2") {
			t.Fatal(got)
		}
	})
}
