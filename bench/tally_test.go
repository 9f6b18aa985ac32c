package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/event"
)

func TestATopologyRunCountsOnlyWithTheRightTally(t *testing.T) {
	kafka, producer := fakeCluster(t)
	row := func(status, hits int) string {
		return fmt.Sprintf(`{"window_start":"1970-01-01T00:01:00Z","status":%d,"hits":%d}`, status, hits)
	}
	const line = `10.0.0.1 - - [01/Jan/1970:00:01:59 +0000] "GET / HTTP/1.1" 500 3 "-" "curl"`
	for _, c := range []struct {
		name           string
		output         []string
		count, updates bool
		wantErr        string
	}{
		{"lines", []string{line, line, line}, false, false, ""},
		{"a line missing", []string{line, line}, false, false, "has 2 requests with status 500"},
		{"rows add up", []string{row(500, 1), row(500, 2)}, true, false, ""},
		{"updates replace", []string{row(500, 1), row(500, 3)}, true, true, ""},
		{"a row too many", []string{row(500, 3), row(200, 1)}, true, false, "has 1 requests with status 200"},
	} {
		t.Run(c.name, func(t *testing.T) {
			launch := func(j job) ([]string, error) {
				for _, text := range c.output {
					if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: j.Topic, Value: sarama.StringEncoder(text)}); err != nil {
						return nil, err
					}
				}
				return []string{"true"}, nil
			}
			j := job{Dir: t.TempDir(), Input: "in", Count: c.count, want: tally{{minute: 60, status: 500}: 3}}
			_, err := trial(t.Context(), kafka, contender{launch: launch, updates: c.updates}, j)
			if (err != nil) != (c.wantErr != "") || !strings.Contains(fmt.Sprint(err), c.wantErr) {
				t.Errorf("got error %v, want %q", err, c.wantErr)
			}
		})
	}
}

func TestAWorkersRunCountsOnlyWithEachEventOnceAndInOrder(t *testing.T) {
	for bodies, right := range map[string]bool{"1 2": true, "2 1": false, "1": false, "1 2 2": false} {
		sink := orderedSink{due: map[string][]string{"k": {"1", "2"}}}
		var b event.Batch
		for body := range strings.FieldsSeq(bodies) {
			b.Add([]byte(body), 0, 0).SetKey([]byte("k"))
		}
		if got := sink.take(t.Context(), &b) == nil && sink.complete() == nil; got != right {
			t.Errorf("%s counts: %t", bodies, got)
		}
	}
}
