package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/audit"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// auditRig is an agent's folder on real Kafka. Its files have the topic as ${TOPIC}.
type auditRig struct {
	*folder
	kafka *kt.Cluster
	topic string
}

func newAuditRig(t *testing.T, config string, topicSettings ...string) *auditRig {
	t.Parallel()
	r := &auditRig{folder: realKafka(t).folder(), kafka: kt.Connect(t, kt.Real(t))}
	r.topic = r.kafka.Topic(3, topicSettings...)
	r.setenv("TOPIC", r.topic)
	r.write("agent.yaml", "kafka: {brokers: '${BROKERS}'}\n"+config)
	return r
}

func (r *auditRig) ship(text string) {
	r.t.Helper()
	r.append("app.log", text)
	r.agent("--once").run(0)
}

func (r *auditRig) audit(status int, topic string) *audit.Report {
	r.t.Helper()
	return auditRun(r.folder, status, "--brokers", r.kafka.Brokers, "--topic", topic)
}

// copyWith writes a new topic, with so many copies of each record.
func (r *auditRig) copyWith(copies func(*kgo.Record) int) string {
	topic := r.kafka.Topic(3)
	var records []*kgo.Record
	for _, record := range r.kafka.Read(r.topic) {
		for range copies(record) {
			records = append(records, &kgo.Record{Topic: topic, Partition: record.Partition, Value: record.Value, Headers: record.Headers})
		}
	}
	r.kafka.Produce(r.kafka.Peer(), records...)
	return topic
}

func auditRun(f *folder, status int, args ...string) (report *audit.Report) {
	f.t.Helper()
	must(f.t, json.Unmarshal([]byte(auditCommand(f, append(args, "--json")...).run(status).stdout.String()), &report))
	return report
}

func auditCommand(f *folder, args ...string) *process {
	return f.command("millrace", append([]string{"audit"}, args...)...)
}

// auditWantClean wants so many streams and records, and no finding but refusals.
func auditWantClean(t *testing.T, r *audit.Report, streams, records int) {
	t.Helper()
	unclean := func(s audit.Stream) bool { return !s.HeadKnown || len(s.Missing)+len(s.Twice)+len(s.Unknown) > 0 }
	if len(r.Streams) != streams || r.Records != int64(records) || r.Unmarked+r.Unreadable > 0 || slices.ContainsFunc(r.Streams, unclean) {
		t.Errorf("got %+v, want %d clean streams with %d records", r, streams, records)
	}
}

// auditLines returns the bytes that some lines take in a file of numbered ones.
func auditLines(first, last int) audit.Range {
	return audit.Range{Start: int64(len(numbered(1, first-1))), End: int64(len(numbered(1, last)))}
}

func auditWantRanges(t *testing.T, kind string, got []audit.Range, want ...audit.Range) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", kind, got, want)
	}
}
