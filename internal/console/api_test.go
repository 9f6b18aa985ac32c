package console

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/status"
)

func TestTheDescriptionHasExactlyTheEndpoints(t *testing.T) {
	var spec struct{ Paths map[string]any }
	kafkatest.Check(t, json.Unmarshal(description, &spec))
	endpoints := new(api).endpoints()
	for path := range endpoints {
		if spec.Paths[path] == nil {
			t.Errorf("%s is not described", path)
		}
	}
	if len(spec.Paths) != len(endpoints) {
		t.Errorf("%d paths are described, and %d served", len(spec.Paths), len(endpoints))
	}
}

func TestShowsBrokersTopicsAndGroupsWithTheirHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, group := c.Topic(2, "retention.ms=86400001"), kafkatest.Name()+markup
		c.Write(topic, 0, kafkatest.Lines(0, 10))
		member := c.Peer(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.ClientID("reader"))
		read := func(n int) {
			for n > 0 {
				records := member.PollRecords(t.Context(), n).Records()
				kafkatest.Check(t, member.CommitRecords(t.Context(), records...))
				n -= len(records)
			}
		}
		read(4)
		r := newRig(t, c, kafkatest.Name())

		r.await("groups/"+url.PathEscape(group), func(v value) bool { return v.is("group.lag", "6") }).expect(t,
			"group.state", "Stable", "members.0.client", "reader", "members.0.assignments.0.partitions", "[0,1]",
			"partitions.0.committed", "4", "partitions.1.committed", "-1", "topics.0.topic", topic)
		r.get("groups").at("groups").with("name", group).expect(t, "members", "1", "topics.0", topic)
		r.get("topics").at("topics").with("name", topic).expect(t, "partitions", "2", "messages", "10", "groups", "1", "lag", "6", "offline", "0")
		detail := r.await("topics/"+topic, func(v value) bool { return v.number("topic.size_bytes") > 0 })
		id := detail.at("partitions.0.leader").String()
		detail.expect(t, "partitions.0.end", "10", "partitions.0.in_sync.0", id, "partitions.0.replicas.0", id, "groups.0.group", group)
		detail.at("settings").with("name", "retention.ms").expect(t, "value", "86400001", "source", "topic")

		if b := r.get("brokers").at("brokers").with("id", id); b.number("leaders") < 2 || b.number("size_bytes") == 0 {
			t.Errorf("the broker is %v", b)
		}
		settings := r.get("brokers/" + id).at("settings")
		if len(settings.list()) == 0 {
			t.Error("the broker has no settings")
		}
		settings.with("name", "ssl.keystore.password").expect(t, "value", "null")
		r.get("overview").expect(t, "connected", "true")
		r.get("openapi.json").expect(t, "openapi", "3.1.0")

		c.Write(topic, 0, kafkatest.Lines(10, 30))
		read(11)
		charted := func(v value) bool {
			return total(v.at("produced"), "produced") == 20 && total(v.at("groups.0.points"), "consumed") == 11
		}
		r.await("topics/"+topic+"/history", charted)
		r.await("topologies/"+url.PathEscape(group)+"/history", charted)
		r.await("topics/"+topic+"/history", func(v value) bool { return v.at("groups.0.points").with("mark", "under").is("lag", "15") })
	})
}

func TestTheLagOfAReaderWithNoOffsetIsAnUpperBound(t *testing.T) {
	onBoth(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, group := c.Topic(1), kafkatest.Name()
		c.Write(topic, 0, kafkatest.Lines(0, 10))
		c.Peer(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableAutoCommit(), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
		newRig(t, c, kafkatest.Name()).await("groups/"+group, func(v value) bool { return v.is("group.lag", "10") }).expect(t, "group.lag_at_most", "true")
	})
}

// total turns a chart's rates back into offsets.
func total(points value, field string) (sum float64) {
	for _, p := range points.list() {
		sum += p.number(field) * p.number("seconds")
	}
	return math.Round(sum)
}

func TestBrowsesSearchesAndFollowsMessages(t *testing.T) {
	onBoth(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, lines := c.Topic(1), kafkatest.Lines(0, 21)
		c.Write(topic, 0, lines[:19])
		c.Produce(c.Peer(), &kgo.Record{
			Topic: topic, Key: []byte(markup), Value: []byte{0, 0xff}, Timestamp: time.Now().Add(time.Minute),
			Headers: []kgo.RecordHeader{{Key: markup}},
		})
		r, path := newRig(t, c, kafkatest.Name()), "topics/"+topic+"/messages"

		latest := r.get(path + "?limit=2&partition=&search=")
		latest.expect(t, "messages.0.value.data", lines[18], "messages.0.key", "null", "at_end", "true")
		latest.at("messages.1").expect(t, "key.data", markup, "value.encoding", "base64", "value.data", "AP8=", "headers.0.name.data", markup)
		r.get(path+"?limit=1&cursor="+url.QueryEscape(latest.at("older").String())).expect(t, "messages.0.offset", "17")
		r.get(path+"?from=earliest&limit=1").expect(t, "messages.0.offset", "0", "older", "")
		r.get(path+"?partition=0&offset=7").expect(t, "messages.0.offset", "7")
		r.get(path+"?time="+time.Now().Add(30*time.Second).UTC().Format(time.RFC3339)).expect(t, "messages.0.offset", "19")
		r.get(path+"?search=ONERROR").expect(t, "messages.0.offset", "19", "messages.1", "null", "scanned", "20")
		r.get(path+"/0/3").expect(t, "value.data", lines[3])

		follow := path + "?cursor=" + url.QueryEscape(latest.at("newer").String())
		r.get(follow+"&wait=0.05").expect(t, "messages", "[]")
		c.Write(topic, 0, lines[20:])
		r.get(follow+"&wait=30").expect(t, "messages.0.value.data", lines[20])

		for _, query := range []string{
			"limit=0", "limit=501", "wait=31", "wait=NaN", "offset=-1", "partition=x", "partition=4294967296", "time=noon", "from=middle",
			"from=offset", "offset=1&time=2026-03-01T12:00:00Z", "cursor=x", "serach=x", "search=%zz", "search=" + strings.Repeat("x", 1025),
		} {
			r.want(path+"?"+query, http.StatusBadRequest)
		}
		r.want(path+"/x/1", http.StatusBadRequest)
		r.want(path+"/0/99", http.StatusNotFound)
		r.want(path+"?partition=1", http.StatusNotFound)
	})
}

func TestAskingForWhatIsMissingCreatesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, c *kafkatest.Cluster) {
		missing := kafkatest.Name()
		r := newRig(t, c, missing)
		r.await("overview", func(v value) bool { return len(v.at("history").list()) > 0 })
		for _, path := range []string{
			"topics/*", "topics/*/history", "topics/*/messages", "topics/*/messages/0/0", "topics/*%20/messages", "groups/*", "daemons/*",
			"topologies/*", "topologies/*/history", "brokers/*", "brokers/77", "*",
		} {
			r.want(strings.ReplaceAll(path, "*", missing), http.StatusNotFound)
		}
		r.get("fleet").expect(t, "topic_exists", "false", "warnings", "[]", "daemons", "[]")
		later := c.Topic(1) // topics are created in order
		topics := r.await("topics", func(v value) bool { return v.at("topics").with("name", later).any != nil })
		topics.at("topics").with("name", missing).expect(t, "name", "null")
	})
}

// reportAt is the report of a daemon that has handled 100 events a second, each within 10 ms.
func reportAt(role, id string, started time.Time, seconds int64, topic string) status.Report {
	counts, latency := &status.Counts{In: 100 * seconds, Out: 100 * seconds}, &status.Histogram{Counts: []int64{5: 100 * seconds}, MaxMillis: 9}
	r := status.Report{
		Version: status.Version, ID: id, Role: role, Name: role + markup, Started: started, Time: started.Add(time.Duration(seconds) * time.Second),
		IntervalSeconds: 60, Edges: []status.Edge{{From: 0, To: 1}, {From: 1, To: 2}},
		Nodes:       []status.Node{{Kind: "source", Name: "in", Counts: counts}, {Kind: "sink", Name: "out", Counts: counts, Latency: latency}, {Kind: "topic", Name: topic}},
		DeadLetters: status.DeadLetters{Total: 1, Recent: []status.Letter{{Time: started, Reason: markup}}},
	}
	if role == status.Topology {
		r.Nodes = []status.Node{{Kind: "topic", Name: topic}, {Kind: "spout", Name: "in", Counts: counts}, r.Nodes[1]}
		r.Inputs = []status.Input{{Spout: "in", Topic: topic, Lag: 3, Latency: latency}}
	}
	return r
}

func TestReadsTheLastHoursReportsAndFollowsThem(t *testing.T) {
	onBoth(t, func(t *testing.T, c *kafkatest.Cluster) {
		topic, reports, started := c.Topic(1), c.Topic(1), time.Now().Add(-30*time.Second)
		report(c, reports, reportAt(status.Agent, "ancient", started.Add(-2*time.Hour), 10, topic))
		report(c, reports, reportAt(status.Agent, "gone", started.Add(-time.Hour/2), 10, topic), reportAt(status.Agent, markup, started, 10, topic))
		report(c, reports, reportAt(status.Topology, "a", started, 10, topic), reportAt(status.Topology, "b", started, 10, topic))
		c.Write(reports, status.Partition, []string{"no report"})
		r, topology := newRig(t, c, reports), "topologies/"+url.PathEscape(status.Topology+markup)

		fleet := r.await("fleet", func(v value) bool { return v.is("topic_exists", "true") })
		fleet.expect(t, "daemons.0.state", "running", "daemons.1.id", "gone", "daemons.1.state", "silent", "daemons.4", "null",
			"topologies.0.runners", "2", "topologies.0.in_per_second", "200", "topologies.0.lag", "6")
		if !strings.Contains(fleet.at("warnings.0").String(), "not a report") {
			t.Errorf("the warnings are %v", fleet.at("warnings"))
		}
		r.get("daemons/"+url.PathEscape(markup)).expect(t, "nodes.1.rates.out", "100", "nodes.1.latency.max_ms", "9", "dead_letters.recent.0.reason", markup)
		r.get(topology).expect(t, "nodes.1.counts.out", "2000", "inputs.0.latency.p50_ms", "8", "dead_letters.total", "2", "runners.1.id", "b")
		r.await("topics/"+topic+"/history", func(value) bool { return true }).expect(t, "latency.0.count", "2000", "sink_latency.1.count", "1000")
		r.get(topology+"/history").expect(t, "latency.0.max_ms", "9")

		last := reportAt(status.Topology, "b", started, 20, topic)
		last.Stopped = true
		report(c, reports, last)
		r.await(topology, func(v value) bool { return v.is("runners.1.state", "stopped") }).expect(t, "topology.in_per_second", "100")
		r.get("overview").expect(t, "daemons", `{"running":2,"silent":1,"stopped":1,"trouble":0}`, "dead_letters", "4")

		c.Recreate(reports, 1)
		report(c, reports, reportAt(status.Agent, "new", started, 20, topic))
		r.await("daemons/new", func(value) bool { return true })
	})
}

func FuzzQuery(f *testing.F) {
	f.Add("from=time&time=2026-03-01T12:00:00%2B01:00&partition=1&limit=5&wait=0.5&search=x&cursor=y&offset=3")
	f.Fuzz(func(t *testing.T, raw string) {
		q, err := parseQuery("t", raw)
		if err == nil && (q.Offset < 0 || q.Limit < 0 || q.Wait < 0 || q.Wait > 30*time.Second || q.Partition != nil && *q.Partition < 0) {
			t.Errorf("%q is read as %+v", raw, q)
		}
	})
}
