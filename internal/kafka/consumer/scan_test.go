package consumer

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestAScanWaitsOutAQuota(t *testing.T) {
	t.Parallel()
	c := kt.Embed(t, 1)
	topic, want := c.Topic(1), kt.Lines(1, 10)
	c.Write(topic, 0, want)
	c.Fake.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.ThrottleMillis = 10
		return resp, nil, true
	})
	var got []string
	kt.Check(t, Scan(t.Context(), c.Client(), topic, func(value []byte) error {
		got = append(got, string(value))
		return nil
	}))
	kt.SameLines(t, got, want)
}

func TestAReplayEndsWhereItWasToldTo(t *testing.T) {
	t.Parallel()
	c := kt.Embed(t, 1)
	topic, seen := c.Topic(1), 0
	c.Write(topic, 0, kt.Lines(0, 6))
	next, err := Replay(t.Context(), c.Client(), partition{Topic: topic}, 0, 3, func(int64, []byte, []byte) error {
		seen++
		return nil
	})
	if kt.Check(t, err); seen != 3 || next != 3 {
		t.Errorf("it has shown %d records, and would go on from %d; want 3 for both", seen, next)
	}
}
