package audit

import (
	"os"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

// The sample is the note of an agent that had linked a log up to byte 53.
func TestSampleNoteContinuesItsChain(t *testing.T) {
	note, err := os.ReadFile("testdata/v1/note.bin")
	if err != nil {
		t.Fatal(err)
	}
	later := append([]byte{2}, note[1:]...)
	for want, stored := range map[string][]byte{"1 60 7 7 0 260r6fvaxfbay": note, "1 60 7 - 0 260r6fvaxfbay": later} {
		chains, plan := NewChains(true), NewPlan(topicOf("logs"), "web-1", "data", "app", "queue")
		chains.Restore([]event.Position{{Key: "stream", Value: stored}})
		chains.Retain([]*Plan{plan})
		var b event.Batch
		b.Begin("web-1:/srv/agent/app.log", "stream", time.Time{})
		e := b.Add(nil, 60, 67)
		chains.Link(plan, &b)
		if got := string(e.Link()[markSize:]); got != want {
			t.Errorf("version %d: got the link %q, want %q", stored[0], got, want)
		}
	}
}
