package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/tools"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/state"
)

// offsetsRig is a topology on real Kafka. Its topic has lines 0 to 9 in partition 0, one an hour until half an
// hour ago, and lines 10 to 14 in partition 1, from a day ago.
type offsetsRig struct {
	*folder
	kafka       *kafkatest.Cluster
	name, topic string
}

func newOffsetsRig(t *testing.T) *offsetsRig {
	t.Parallel()
	r := &offsetsRig{folder: newFolder(t), kafka: kafkatest.Connect(t, kafkatest.Real(t)), name: unique("offsets")}
	r.topic = r.name + "-logs"
	r.kafka.Create(r.topic, 2)
	records := kafkatest.Records(r.topic, 0, kafkatest.Lines(0, 15))
	for i, record := range records {
		if record.Timestamp = time.Now().Add(time.Duration(i-9)*time.Hour - 30*time.Minute); i >= 10 {
			record.Partition, record.Timestamp = 1, time.Now().Add(-24*time.Hour)
		}
	}
	r.kafka.Produce(r.kafka.Peer(), records...)
	r.configure("topics: "+r.topic, "")
	return r
}

func (r *offsetsRig) configure(spout, bolts string) {
	r.write("topology.yaml", fmt.Sprintf("name: %s\nkafka: {brokers: '%s'}\nspouts: {logs: {%s}}\n%ssinks: {out: {type: stdout}}\n", r.name, r.kafka.Brokers, spout, bolts))
}

// millrace runs a command on the topology's file, and returns all that it has printed, with single spaces.
func (r *offsetsRig) millrace(status int, args string) string {
	r.t.Helper()
	return r.bare(status, args+" -c topology.yaml")
}

func (r *offsetsRig) bare(status int, args string) string {
	r.t.Helper()
	p := r.command("millrace", strings.Fields(args)...).run(status)
	return strings.Join(strings.Fields(p.stdout.String()+p.stderr.String()), " ")
}

func (r *offsetsRig) byName() string { return " --brokers " + r.kafka.Brokers + " --group " + r.name }

func (r *offsetsRig) wantOffsets(first, second int64) {
	r.t.Helper()
	if a, b := r.kafka.Committed(r.name, r.topic, 0), r.kafka.Committed(r.name, r.topic, 1); a != first || b != second {
		r.t.Fatalf("the offsets are %d and %d, want %d and %d", a, b, first, second)
	}
}

func TestOffsetsShowsTheLagAndOwnersOfATopology(t *testing.T) {
	r := newOffsetsRig(t)
	r.kafka.Create(r.topic+"2", 1)
	r.configure("pattern: '"+r.topic+".*'", "")
	wantText(t, r.millrace(0, "offsets"), r.topic+" 0 - 0 10 10 -", r.topic+"2 0 - 0 0 0 -", "Total lag: 15")
	r.configure("start: latest, topics: ["+r.topic+", "+r.topic+"3]", "")
	wantText(t, r.millrace(0, "offsets"), r.topic+"3 does not exist", "Total lag: 0")

	r.configure("topics: "+r.topic, "")
	runner := r.topology().start()
	runner.await("the commits", func() bool {
		return r.kafka.Committed(r.name, r.topic, 0) == 10 && r.kafka.Committed(r.name, r.topic, 1) == 5
	})
	wantText(t, r.millrace(0, "offsets"), "Stable, 1 member.", r.topic+" 1 5 0 5 0 #1 127.0.0.1", "Total lag: 0")
	wantText(t, r.millrace(1, "offsets --to earliest"), "has members on 127.0.0.1: stop them")
	wantText(t, r.millrace(1, "state drop count"), "has members on 127.0.0.1: stop them")
	runner.terminate()

	r.kafka.Write(r.topic, 1, kafkatest.Lines(15, 18))
	var got struct {
		State      string
		Lag        int
		Partitions []struct{ Partition, Committed, End, Lag int }
	}
	must(t, json.Unmarshal([]byte(r.bare(0, "offsets --json"+r.byName())), &got))
	wantText(t, fmt.Sprint(got), "{Empty 3 [{0 10 10 0} {1 5 8 3}]}")
}

func TestOffsetsLagIsThatOfKafkasOwnToolLessTheMarkers(t *testing.T) {
	r := newOffsetsRig(t)
	kafkatest.Program(t, "java")
	classpath := shellScript(t, "mvn", "jars", "kafka", "org.apache.kafka:kafka_2.13:4.3.2", "org.apache.kafka:kafka-tools:4.3.2", "org.slf4j:slf4j-simple:1.7.36")
	transactional := r.kafka.Topic(1)
	peer := r.kafka.Peer(kgo.TransactionalID(r.name))
	for i := range 4 {
		must(t, peer.BeginTransaction())
		r.kafka.Produce(peer, kafkatest.Records(transactional, 0, kafkatest.Lines(5*i, 5*i+5))...)
		must(t, peer.EndTransaction(t.Context(), kgo.TryCommit))
	}
	r.bare(0, "offsets --to 2 --topic "+r.topic+","+transactional+r.byName())
	kafkatest.Eventually(t, "the last marker", func() bool { return strings.Contains(r.bare(0, "offsets"+r.byName()), transactional+" 0 2 0 24 ") })

	out, err := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classpath,
		"org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", "--bootstrap-server", r.kafka.Brokers, "--describe", "--group", r.name, "--timeout", "60000").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	theirs := strings.Join(strings.Fields(string(out)), " ")

	var shown offsets.Group
	must(t, json.Unmarshal([]byte(r.bare(0, "offsets --json"+r.byName())), &shown))
	sample, err := offsets.NewMeter(r.kafka.Client()).Sample(t.Context())
	must(t, err)
	sampled := sample.Groups[slices.IndexFunc(sample.Groups, func(g *offsets.Group) bool { return g.Name == r.name })]
	all := slices.Concat(shown.Partitions, sampled.Partitions)
	if len(all) != 6 {
		t.Fatalf("got %+v, want three partitions twice", all)
	}
	markers := map[string]int64{transactional: 4}
	for i, p := range all {
		row := fmt.Sprintf("%s %d %d %d ", p.Topic, p.ID, p.Committed, p.End)
		wantText(t, theirs, fmt.Sprint(row, p.Behind, " "))
		// The other tests' groups may use up a sample's budget.
		if i < len(shown.Partitions) || !p.AtMost {
			wantText(t, theirs, fmt.Sprint(row, p.Lag+markers[p.Topic], " "))
		}
	}
}

func TestOffsetsMovesWhereTheRunnerThenReads(t *testing.T) {
	r := newOffsetsRig(t)
	wantText(t, r.millrace(0, "offsets --to end --dry-run"), "Would move", r.topic+" 0 - 10")
	r.wantOffsets(-1, -1)
	r.millrace(0, "offsets --to end")
	r.wantOffsets(10, 5)
	wantText(t, r.millrace(1, "offsets --to 7"), "outside partition 1", "from 0 to 5")
	r.wantOffsets(10, 5)
	wantText(t, r.millrace(0, "offsets --to 4 --partition 0 --topic "+r.topic), "Moved", r.topic+" 0 10 4")
	r.wantOffsets(4, 5)
	wantText(t, r.bare(0, "offsets --to earliest --json"+r.byName()), `"partition":1,"old":5,"new":0`)
	r.wantOffsets(0, 0)
	r.millrace(0, "offsets --to -3h")
	r.wantOffsets(7, 5)
	wantLines(t, r.topology("--once").run(0).stdout.lines(), kafkatest.Lines(7, 10)...)
}

func TestOffsetsCoversEachGroupOfAnAgent(t *testing.T) {
	r := newOffsetsRig(t)
	r.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '%s'}
sources:
  a: {type: kafka, topics: %s, group: %s}
  b: {type: kafka, topics: %[2]s, group: %[3]s-b}
sinks: {out: {type: stdout}}`, r.kafka.Brokers, r.topic, r.name))
	r.bare(0, "offsets -c agent.yaml --to latest --group "+r.name)
	wantText(t, r.bare(0, "offsets -c agent.yaml"), "Total lag: 0 Group "+r.name+"-b", "Total lag: 15")
}

func TestOffsetsAndStateExplainWrongUsage(t *testing.T) {
	r := newOffsetsRig(t)
	r.write("agent.yaml", fileToStdout)
	for args, want := range map[string]string{
		"offsets":                                                   "either -c FILE",
		"offsets --brokers " + r.kafka.Brokers:                      "needs --group",
		"offsets -c agent.yaml":                                     "millrace positions",
		"offsets -c topology.yaml --dry-run":                        "add --to",
		"offsets -c topology.yaml --to 1h":                          "like -1h",
		"offsets -c topology.yaml --to=":                            "not a place",
		"offsets -c topology.yaml --to end --topic=":                "--topic",
		"offsets -c topology.yaml --to end --topic other":           "not one that the file reads",
		"offsets -c topology.yaml --to end --partition 0,2":         "a partition 2",
		"offsets -c topology.yaml --to end --group other":           "no group other",
		"offsets --to start --drop-state" + r.byName():              "needs the topology's file",
		"offsets -c topology.yaml --to 0 --keep-state --drop-state": "not both",
		"state -c agent.yaml":                                       "only a topology",
		"state drop -c topology.yaml":                               "name the bolts",
		"state drop -c topology.yaml cuont":                         "no state of a bolt cuont",
	} {
		wantText(t, r.bare(2, args), want)
	}
	r.wantOffsets(-1, -1)
}

// store makes a bolt's topics, with three shuffle records of which one is processed.
func (r *offsetsRig) store(bolt string, first *kgo.Record) {
	shuffle := r.name + "-" + bolt + "-shuffle"
	first.Topic = r.name + "-" + bolt + "-state"
	r.kafka.Create(shuffle, 2)
	r.kafka.Create(first.Topic, 2, "cleanup.policy=compact")
	r.kafka.Produce(r.kafka.Peer(), append(kafkatest.Records(shuffle, 1, kafkatest.Lines(0, 3)), first)...)
	r.kafka.Peer(kgo.ConsumerGroup(r.name)).CommitOffsetsSync(r.t.Context(), map[string]map[int32]kgo.EpochOffset{shuffle: {1: {Epoch: -1, Offset: 1}}}, nil)
	if offset := r.kafka.Committed(r.name, shuffle, 1); offset != 1 {
		r.t.Fatalf("the shuffle's offset is %d", offset)
	}
}

func offsetsHeader(topology, bolt string) *kgo.Record {
	key, value := state.Header{Topology: topology, Bolt: bolt, Partitions: 2, Layout: "tally by status"}.Record()
	return &kgo.Record{Key: key, Value: value}
}

// wantTopics checks which of the topology's topics exist, besides the spout's.
func (r *offsetsRig) wantTopics(want ...string) {
	r.t.Helper()
	all, err := r.kafka.Client().Topics(r.t.Context())
	must(r.t, err)
	var got []string
	for _, topic := range all {
		if rest, ours := strings.CutPrefix(topic, r.name+"-"); ours && topic != r.topic {
			got = append(got, rest)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the topics are %v, want %v", got, want)
	}
}

func TestStateDropDeletesOnlyWhatIsTheBoltsOwn(t *testing.T) {
	r := newOffsetsRig(t)
	wantText(t, r.millrace(0, "state"), "has no stored state")
	r.store("old", offsetsHeader(r.name, "old"))
	r.store("x-y", offsetsHeader(r.name+"-x", "y"))
	r.store("z", &kgo.Record{Key: []byte("user"), Value: []byte("someone's record")})
	r.kafka.Create(r.name+"-empty-state", 1)
	r.kafka.Create(r.name+"-half-state", 2)
	r.kafka.Write(r.name+"-half-state", 1, kafkatest.Lines(0, 1))
	wantLines(t, []string{r.millrace(0, "state")}, "BOLT PARTITIONS IN THE FILE LAYOUT old 2 no tally by status")

	for _, foreign := range []string{"x-y", "z", "half"} {
		wantText(t, r.millrace(1, "state drop old "+foreign), "someone else's")
	}
	wantText(t, r.millrace(0, "state drop old --dry-run"), "Would drop", "with 2 unprocessed shuffle records")
	wantText(t, r.millrace(0, "state drop old empty"), "Dropped the state of bolt empty", "with 2 unprocessed shuffle records")
	r.wantTopics("half-state", "x-y-shuffle", "x-y-state", "z-shuffle", "z-state")
}

// offsetsTally is the settings of a bolt with state, which is never run.
type offsetsTally struct{}

func (*offsetsTally) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{State: &component.StateDescription{}}
}

// withTally is millrace for a program that has that bolt compiled in. An error is returned as its text.
func (r *offsetsRig) withTally(args string) string {
	tally := component.DefineBolt("tally", "Keeps state.", func(context.Context, *offsetsTally, component.Env) (component.Bolt, error) {
		return nil, errors.ErrUnsupported
	})
	var out strings.Builder
	root := &cobra.Command{SilenceUsage: true}
	root.AddCommand(tools.Commands(append(cli.Components(), tally))...)
	root.SetArgs(append(strings.Fields(args), "-c", r.path("topology.yaml")))
	root.SetOut(&out)
	root.SetErr(&out)
	_ = root.ExecuteContext(r.t.Context()) // it is printed
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestOffsetsGoBackOverStateOnlyWhenToldWhatBecomesOfIt(t *testing.T) {
	r := newOffsetsRig(t)
	shuffle := r.name + "-count-shuffle"
	r.configure("topics: "+r.topic, "bolts: {count: {type: tally, from: logs}}\n")
	r.store("count", offsetsHeader(r.name, "count"))
	wantText(t, r.withTally("state"), "count 2 yes")
	wantText(t, r.withTally("offsets"), shuffle+" 1 1 0 3 2 -", "Total lag: 17")
	wantText(t, r.withTally("offsets --to earliest"), "count events twice") // the offsets may have expired
	wantText(t, r.withTally("offsets --to latest"), "Moved")
	wantText(t, r.withTally("offsets --to latest --topic "+shuffle), "never move")
	wantText(t, r.withTally("offsets --to 2"), "--keep-state", "--drop-state")
	wantText(t, r.bare(1, "offsets --to 2"+r.byName()), "--keep-state")
	wantText(t, r.withTally("offsets --to 2 --drop-state --dry-run"), "Would drop", "Would move")
	wantText(t, r.withTally("offsets --to 7 --drop-state"), "outside partition 1")
	r.wantOffsets(10, 5)

	r.bare(0, "offsets --to 3 --keep-state"+r.byName())
	r.wantOffsets(3, 3)
	wantText(t, r.withTally("offsets --to 2 --keep-state"), "Moved")
	wantText(t, r.withTally("offsets"), r.topic+" 0 2 0 10 8", shuffle+" 1 1 0 3 2")
	r.wantTopics("count-shuffle", "count-state")

	wantText(t, r.withTally("offsets --to 1 --drop-state"), "Dropped the state of bolt count", "2 unprocessed")
	r.wantOffsets(1, 1)
	r.wantTopics()
	wantText(t, r.withTally("offsets --to earliest"), "Moved")
}
