package fleet

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/status"
)

func TestSampleReportIsReadWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/agent.json")
	if err != nil {
		t.Fatal(err)
	}
	at := func(nanos int) time.Time { return time.Date(2026, 12, 25, 18, 49, 15, nanos, time.UTC) }
	sent := &status.Counts{In: 3, InBytes: 18, Out: 3, OutBytes: 18}
	memory, file := []string{"memory channel, 4.0 MiB"}, []string{"file sink"}
	want := &status.Report{
		Version: 1, ID: "agent-web-1-0065168e", Role: status.Agent, Name: "web-1", Host: "web-1", Build: "devel",
		Started: at(141168444), Time: at(148774376), IntervalSeconds: 10, Stopped: true,
		Nodes: []status.Node{
			{Kind: "source", Name: "app", Notes: []string{"file source"}, Counts: &status.Counts{In: 4, InBytes: 23, Out: 3, OutBytes: 18}},
			{Kind: "processor", Name: "app.1.parse", Counts: &status.Counts{In: 4, InBytes: 23, Out: 3, OutBytes: 18, Failed: 1, DeadLettered: 1}},
			{Kind: "channel", Name: "gzip", Notes: memory, CapacityBytes: 4 << 20},
			{Kind: "channel", Name: "zstd", Notes: memory, CapacityBytes: 4 << 20},
			{Kind: "sink", Name: "gzip", Notes: file, Counts: sent, Latency: &status.Histogram{Counts: []int64{0, 0, 3}, MaxMillis: 3}},
			{Kind: "sink", Name: "zstd", Notes: file, Counts: sent, Latency: &status.Histogram{Counts: []int64{0, 3}, MaxMillis: 2}},
		},
		Edges: []status.Edge{{From: 0, To: 1}, {From: 1, To: 2}, {From: 1, To: 3}, {From: 2, To: 4}, {From: 3, To: 5}},
		DeadLetters: status.DeadLetters{Place: "/srv/sealed/data/dead-letters", Total: 1, Recent: []status.Letter{{
			Time: at(143931385), Component: "app.1.parse", Reason: "the text does not match the regular expression",
			Log: "web-1:/srv/sealed/app.log", Start: 21, End: 27,
		}}},
	}
	if got, err := decode(data); err != nil || !reflect.DeepEqual(got, want) {
		text, _ := json.Marshal(got)
		t.Errorf("got %v and\n%s\nfrom\n%s", err, text, data)
	}

	newer := bytes.Replace(data, []byte(`"version":1`), []byte(`"version":2`), 1)
	if _, err := decode(newer); err == nil || !strings.Contains(err.Error(), "version 2: upgrade the console") {
		t.Errorf("a newer report gives %v", err)
	}
}

func TestSampleReportsBucketsKeepTheirMeaning(t *testing.T) {
	want := []int64{
		1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700,
		1e3, 1.5e3, 2e3, 3e3, 5e3, 7e3, 1e4, 1.5e4, 2e4, 3e4, 5e4, 7e4, 1e5, 1.5e5, 2e5, 3e5, 5e5, 7e5,
		1e6, 1.5e6, 2e6, 3e6, 5e6, 7e6, 1e7, 1.5e7, 2e7, 3e7, 5e7, 7e7, 1e8,
	}
	if !reflect.DeepEqual(status.Bounds[:], want) {
		t.Errorf("the bounds are %v, and a report of version 1 counts in %v", status.Bounds, want)
	}
}
