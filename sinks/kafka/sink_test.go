package kafka

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestEveryCodecIsReadByAnotherClient(t *testing.T) {
	for id, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			r := onRealKafka(t)
			topic, lines := r.Topic(1), kt.Lines(0, 5000)
			r.deliver(r.open(topic, "compression: "+codec), batchOf("app", lines), nil)
			records := r.Read(topic)
			kt.SameLines(t, kt.Values(records), lines)
			if got := records[0].Attrs.CompressionType(); int(got) != id {
				t.Errorf("stored with codec %d, want %d", got, id)
			}
		})
	}
}

func TestAZoneWithNoDateIsRefused(t *testing.T) {
	s := Settings{Key: new(component.Template)}
	kt.Check(t, errors.Join(s.Topic.UnmarshalText([]byte("logs-%{app}")), s.Timezone.UnmarshalText([]byte("Japan"))))
	if err := s.Validate(); err == nil || !strings.Contains(err.Error(), "only for the dates") {
		t.Errorf("got %v", err)
	}
	kt.Check(t, s.Key.UnmarshalText([]byte("%F")))
	kt.Check(t, s.Validate())
}

func TestATopicTemplateRejectsOnlyTheEventsThatItCannotName(t *testing.T) {
	r := onRealKafka(t)
	prefix, lines := kt.Name(), kt.Lines(0, 6)
	r.Create(prefix+"-shop-20240301", 1)
	r.Create(prefix+"-mail-20240301", 1)
	b := batchOf("app", lines)
	for i, app := range []string{"shop", "", "mail", "no/good", strings.Repeat("x", 250), "shop"} {
		if b.At(i).SetTime(time.Date(2024, 2, 29, 20, 0, 0, 0, time.UTC)); app != "" {
			set(b, i, "app", event.String(app))
		}
	}
	r.deliver(r.open(prefix+"-%{app}-%Y%m%d", "timezone: '+08:00'"), b, map[int]string{1: "app", 3: "cannot be a topic's name", 4: "longer"})
	r.holds(prefix+"-shop-20240301", []string{lines[0], lines[5]})
	r.holds(prefix+"-mail-20240301", lines[2:3])
}

func TestAKeyTemplateRejectsOnlyTheEventThatLacksItsField(t *testing.T) {
	r := onRealKafka(t)
	topic, b := r.Topic(1), batchOf("app", kt.Lines(0, 3))
	set(b, 0, "user", event.String(""))
	set(b, 2, "user", event.Int(7))
	r.deliver(r.open(topic, "key: '%{user}'"), b, map[int]string{1: "user"})
	var keys []string
	for _, record := range r.Read(topic) {
		keys = append(keys, fmt.Sprintf("%#v", record.Key))
	}
	kt.SameLines(t, keys, []string{"[]byte{}", "[]byte{0x37}"})
}

func TestHeadersAreTheNamedFieldsThatAnEventHas(t *testing.T) {
	r := onRealKafka(t)
	topic, b := r.Topic(1), batchOf("app", kt.Lines(0, 4))
	b.SetCommon("host", event.String("web-1"))
	set(b, 1, "status", event.Int(200))
	set(b, 2, "status", event.String(""))
	set(b, 3, "other", event.Int(1))
	r.deliver(r.open(topic, "headers: [host, status]"), b, nil)
	r.deliver(r.open(topic), b, nil)
	r.deliver(r.open(topic, "headers: []"), b, nil)
	var got []string
	for _, record := range r.Read(topic) {
		got = append(got, fmt.Sprintf("%s", record.Headers))
	}
	const host = "[{host web-1}]"
	kt.SameLines(t, got, []string{
		host, "[{host web-1} {status 200}]", "[{host web-1} {status }]", host,
		host, host, host, host, "[]", "[]", "[]", "[]",
	})
}

func TestAnEmptyLineIsNoTombstone(t *testing.T) {
	r := onRealKafka(t)
	topic := r.Topic(1)
	r.deliver(r.open(topic), batchOf("app", []string{""}), nil)
	records := r.Read(topic)
	kt.SameLines(t, kt.Values(records), []string{""})
	if records[0].Value == nil || records[0].Key != nil {
		t.Errorf("got the value %#v and the key %#v", records[0].Value, records[0].Key)
	}
}

func TestJSONHasTheFieldsAndOnlyAnUnparsedBody(t *testing.T) {
	r := onRealKafka(t)
	topic, b := r.Topic(1), batchOf("app", []string{`a "b"`, "secret"})
	for i := range 2 {
		b.At(i).SetTime(time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC))
		set(b, i, "n", event.Int(int64(i)))
	}
	b.At(1).SetParsed(true)
	r.deliver(r.open(topic, "encoding: json", "key: 'k%{n}'"), b, nil)
	r.holds(topic, []string{`{"time":"2024-03-01T10:00:00Z","n":0,"message":"a \"b\""}`, `{"time":"2024-03-01T10:00:00Z","n":1}`})
}

func TestTimestampsAreTheReadTimeOrTheEventsOwn(t *testing.T) {
	r := onRealKafka(t)
	topic, b := r.Topic(1), batchOf("app", kt.Lines(0, 4))
	read := b.At(0).ReadTime()
	times := []time.Time{read.Add(-time.Minute), read.AddDate(1, 0, 0), time.Unix(-1, 0), read.Add(-time.Hour)}
	for i, at := range times {
		b.At(i).SetTime(at)
	}
	r.deliver(r.open(topic), b, nil)
	r.deliver(r.open(topic, "timestamp: event"), b, map[int]string{1: "imestamp", 2: "before 1970"})
	want := []time.Time{read, read, read, read, times[0], times[3]}
	records := r.Read(topic)
	kt.SameLines(t, kt.Values(records), slices.Concat(kt.Lines(0, 4), kt.Lines(0, 1), kt.Lines(3, 4)))
	for i, record := range records {
		if record.Timestamp.UnixMilli() != want[i].UnixMilli() {
			t.Errorf("record %d has the time %v, want %v", i, record.Timestamp, want[i])
		}
	}
}

func TestATooLargeBatchIsSplitAndATooLargeRecordRejectedAlone(t *testing.T) {
	r := onRealKafka(t)
	topic, lines := r.Topic(1, "max.message.bytes=10000"), kt.Lines(0, 3000)
	s := r.open(topic)
	r.deliver(s, batchOf("app", lines[:2000]), nil)
	var noise strings.Builder
	for noise.Len() < 20000 {
		noise.WriteString(rand.Text())
	}
	mixed := slices.Insert(slices.Clone(lines[2000:]), 700, noise.String())
	r.deliver(s, batchOf("app", mixed), map[int]string{700: "max.message.bytes"})
	r.holds(topic, lines)
}

func TestACompactedTopicRejectsOnlyTheRecordsWithNoKey(t *testing.T) {
	r := onRealKafka(t)
	topic, lines := r.Topic(1, "cleanup.policy=compact"), kt.Lines(0, 4)
	b := batchOf("app", lines)
	b.At(0).SetKey([]byte("a"))
	b.At(2).SetKey([]byte("b"))
	r.deliver(r.open(topic), b, map[int]string{1: "without key", 3: "without key"})
	r.holds(topic, []string{lines[0], lines[2]})
}

func TestSendAllocatesNothingPerEvent(t *testing.T) {
	r := newRig(t, kt.Embed(t, 1).Cluster)
	r.Create("logs-shop", 1)
	for _, yaml := range []string{"encoding: raw", "encoding: json\nkey: '%{host}'\nheaders: [host, n]"} {
		const events = 10000
		s, b := r.open("logs-%{app}", yaml), batchOf("app", kt.Lines(0, events))
		b.SetCommon("app", event.String("shop"))
		b.SetCommon("host", event.String("web-1"))
		b.SetCommon("n", event.Int(12345))
		// The count takes in the whole process: sarama's encoding, and the embedded broker too.
		if allocs := testing.AllocsPerRun(5, func() { r.deliver(s, b, nil) }); allocs > events/20 {
			t.Errorf("%q: %v allocations for %d events", yaml, allocs, events)
		}
	}
}
