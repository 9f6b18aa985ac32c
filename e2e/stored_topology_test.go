package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// storedEvent is a line of the samples' input, some seconds after 2020-01-01T12:00:00Z.
func storedEvent(second int, user string, id int, ms float64, ok bool) string {
	return fmt.Sprintf(`{"at":"2020-01-01T12:%02d:%02dZ","user":%q,"id":%d,"ms":%v,"ok":%t}`, second/60, second%60, user, id, ms, ok)
}

// storedTopology makes the topics of a sample, for bolts with so many partitions. Each has an output of its name.
func storedTopology(t *testing.T, sample string, bolts map[string]int32) (*cluster, *folder) {
	kafka := embeddedKafka(t)
	kafka.restoreOffset(sample, storedOffset{Topic: kafka.createTopic("in", 1)})
	req := kmsg.NewPtrCreateTopicsRequest()
	for bolt, partitions := range bolts {
		kafka.createTopic(bolt, 1)
		shuffle := kafka.createTopic(sample+"-"+bolt+"-shuffle", partitions)
		for id := range partitions {
			kafka.restoreOffset(sample, storedOffset{Topic: shuffle, Partition: id})
		}
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{
			Topic: sample + "-" + bolt + "-state", NumPartitions: partitions, ReplicationFactor: -1,
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: kmsg.StringPtr("compact")}},
		})
	}
	resp, err := req.RequestWith(t.Context(), kafka.client)
	must(t, err)
	for _, topic := range resp.Topics {
		must(t, kerr.ErrorForCode(topic.ErrorCode))
	}
	return kafka, storedCopy(kafka.folder(), sample)
}

// storedTotals was written with the clock at 12:02 on the day of its events, so all its timers are due. Its state
// has the first four of storedTotalsInput, and from the topic many the ids 0 to 2999. Its shuffles have the last two.
func storedTotals(t *testing.T) (*cluster, *folder) {
	kafka, f := storedTopology(t, "totals", map[string]int32{"count": 3, "delay": 3, "window": 3, "sketch": 1})
	kafka.restoreOffset("totals", storedOffset{Topic: kafka.createTopic("many", 1)})
	return kafka, f
}

var storedTotalsInput = []string{
	storedEvent(1, "ann", 1, 10, true), storedEvent(2, "bob", 1, 0.5, true), storedEvent(3, "ann", 2, -4, false), storedEvent(61, "eve", 1, 0, true),
	storedEvent(62, "ann", 3, 30, true), storedEvent(4, "bob", 1, 2.5, true),
}

// storedWindow is the row of the window that starts some minutes after 12:00.
func storedWindow(minute int, user, totals string) string {
	start := time.Date(2020, 1, 1, 12, minute, 0, 0, time.UTC)
	return fmt.Sprintf(`{"window_start":%q,"window_end":%q,"user":%q,%s}`, start.Format(time.RFC3339), start.Add(2*time.Minute).Format(time.RFC3339), user, totals)
}

// storedSketch is the row for the 3,000 ids, of which 2,990 is the HyperLogLog's estimate.
func storedSketch(events int) string {
	return fmt.Sprintf(`{"window_start":"2020-01-01T12:00:00Z","window_end":"2020-01-01T12:01:00Z","all":%d,"ids":2990}`, events)
}

// storedWantRows wants rows in their sorted order, which for the samples' events is that of their times.
func storedWantRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got the rows\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// The new events repeat stored keys and values, so they add up only if they are placed and hashed as those were.
func TestStoredTotalsGoOnWithNewEvents(t *testing.T) {
	t.Parallel()
	kafka, f := storedTotals(t)
	kafka.restore(storedRecords(f, "state.jsonl", "shuffle.jsonl")...)
	more := []string{storedEvent(5, "ann", 1, 4, false), storedEvent(6, "bob", 2, 3, true), storedEvent(63, "eve", 1, 8, true)}
	kafka.produce("in", strings.Join(more, "\n")+"\n")
	var again strings.Builder
	for id := range 1000 {
		fmt.Fprintf(&again, `{"at":"2020-01-01T12:00:00Z","id":%d}`+"\n", id)
	}
	kafka.produce("many", again.String())
	f.topology("--once").run(0)

	last := map[string]string{}
	kafka.eachRecord("count", func(r *kgo.Record) { last[string(r.Key)] = string(r.Value) })
	storedWantRows(t, slices.Sorted(maps.Values(last)),
		`{"user":"ann","ok":true,"count":2}`, `{"user":"ann","ok":false,"count":2}`,
		`{"user":"bob","ok":true,"count":3}`, `{"user":"eve","ok":true,"count":2}`)
	storedWantRows(t, kafka.sortedLines("delay"), slices.Concat(storedTotalsInput, more)...)
	storedWantRows(t, kafka.sortedLines("window"),
		storedWindow(-1, "ann", `"all":3,"good":1,"sum":10,"min":-4,"max":10,"mean":3.3333333333333335,"ids":2,"median":4,"top":[{"value":false,"count":2},{"value":true,"count":1}]`),
		storedWindow(-1, "bob", `"all":3,"good":3,"sum":6,"min":0.5,"max":3,"mean":2,"ids":2,"median":2.497,"top":[{"value":true,"count":3}]`),
		storedWindow(0, "ann", `"all":4,"good":2,"sum":40,"min":-4,"max":30,"mean":10,"ids":3,"median":4,"top":[{"value":false,"count":2},{"value":true,"count":2}]`),
		storedWindow(0, "bob", `"all":3,"good":3,"sum":6,"min":0.5,"max":3,"mean":2,"ids":2,"median":2.497,"top":[{"value":true,"count":3}]`),
		storedWindow(0, "eve", `"all":2,"good":2,"sum":8,"min":0,"max":8,"mean":4,"ids":1,"median":0,"top":[{"value":true,"count":2}]`),
		storedWindow(1, "ann", `"all":1,"good":1,"sum":30,"min":30,"max":30,"mean":30,"ids":1,"median":30,"top":[{"value":true,"count":1}]`),
		storedWindow(1, "eve", `"all":2,"good":2,"sum":8,"min":0,"max":8,"mean":4,"ids":1,"median":0,"top":[{"value":true,"count":2}]`))
	storedWantRows(t, kafka.lines("sketch"), storedSketch(4000))
}

// Without the flush, no window would close within idle_after.
func TestAStoredFlushClosesTheStoredWindows(t *testing.T) {
	t.Parallel()
	kafka, f := storedTotals(t)
	kafka.restore(storedRecords(f, "state.jsonl", "shuffle.jsonl", "flush.jsonl")...)
	runner := f.topology().start()
	runner.await("the windows' rows", func() bool { return len(kafka.lines("window")) >= 7 && len(kafka.lines("sketch")) >= 1 })
	runner.terminate()
	storedWantRows(t, kafka.sortedLines("window"),
		storedWindow(-1, "ann", `"all":2,"good":1,"sum":6,"min":-4,"max":10,"mean":3,"ids":2,"median":-4,"top":[{"value":false,"count":1},{"value":true,"count":1}]`),
		storedWindow(-1, "bob", `"all":2,"good":2,"sum":3,"min":0.5,"max":2.5,"mean":1.5,"ids":1,"median":0.5,"top":[{"value":true,"count":2}]`),
		storedWindow(0, "ann", `"all":3,"good":2,"sum":36,"min":-4,"max":30,"mean":12,"ids":3,"median":10,"top":[{"value":true,"count":2},{"value":false,"count":1}]`),
		storedWindow(0, "bob", `"all":2,"good":2,"sum":3,"min":0.5,"max":2.5,"mean":1.5,"ids":1,"median":0.5,"top":[{"value":true,"count":2}]`),
		storedWindow(0, "eve", `"all":1,"good":1,"sum":0,"min":0,"max":0,"mean":0,"ids":1,"median":0,"top":[{"value":true,"count":1}]`),
		storedWindow(1, "ann", `"all":1,"good":1,"sum":30,"min":30,"max":30,"mean":30,"ids":1,"median":30,"top":[{"value":true,"count":1}]`),
		storedWindow(1, "eve", `"all":1,"good":1,"sum":0,"min":0,"max":0,"mean":0,"ids":1,"median":0,"top":[{"value":true,"count":1}]`))
	storedWantRows(t, kafka.lines("sketch"), storedSketch(3000))
}

// The sample was written with the clock in the year 2200, so nothing in it has expired or waited long enough.
func TestStoredKeysAreStillRepeatsAndHeldEventsComeInOrder(t *testing.T) {
	t.Parallel()
	kafka, f := storedTopology(t, "held", map[string]int32{"ids": 3, "bodies": 3, "numbers": 3, "times": 1})
	kafka.restore(storedRecords(f, "state.jsonl", "shuffle.jsonl")...)
	event := func(second int, user string, id int) string { return storedEvent(second, user, id, 1, true) }
	ann1, ann3, bob8 := event(1, "ann", 1), event(5, "ann", 3), event(6, "bob", 8) // in the state
	bob7, ann4 := event(3, "bob", 7), event(7, "ann", 4)                           // in the shuffles
	ann2 := event(2, "ann", 2)
	kafka.produce("in", ann2+"\n"+bob8+"\n")
	f.topology("--once").run(0)

	storedWantRows(t, kafka.sortedLines("ids"), ann2, bob7, ann4)
	storedWantRows(t, kafka.sortedLines("bodies"), ann2, bob7, ann4)
	storedWantRows(t, kafka.lines("times"), ann1, ann2, bob7, ann3, bob8, bob8, ann4)
	byUser := map[string][]string{}
	kafka.eachRecord("numbers", func(r *kgo.Record) { byUser[string(r.Key)] = append(byUser[string(r.Key)], string(r.Value)) })
	storedWantRows(t, byUser["ann"], ann1, ann2, ann3, ann4)
	storedWantRows(t, byUser["bob"], bob7, bob8, bob8)
}

// The group began at the end of two partitions, and has an offset only for the first.
func TestAStoredOffsetTellsWhichPartitionsAreNew(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	f, topic := storedCopy(kafka.folder(), "late"), kafka.createTopic("in", 3)
	record := func(partition int32, body string) *kgo.Record {
		return &kgo.Record{Topic: topic, Partition: partition, Value: []byte(body)}
	}
	kafka.restore(record(0, "before the offset"), record(0, "at the offset"), record(1, "before the start"), record(2, "in a new partition"))
	for _, offset := range storedLines[storedOffset](f, "offsets.jsonl") {
		kafka.restoreOffset("late", offset)
	}
	wantLines(t, slices.Sorted(slices.Values(f.topology("--once").run(0).stdout.lines())), "at the offset", "in a new partition")
}
