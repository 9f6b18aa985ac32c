package producer_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

func TestABrokerGetsAsManyRequestsAtOnceAsInFlightAllows(t *testing.T) {
	for _, limit := range []int{1, 3} {
		r := newRig(t, 1)
		var err error
		r.producer, err = producer.Open(t.Context(), r.Client(), producer.Options{InFlight: limit, BatchBytes: 1, Report: r.monitor.Part(monitor.Sink, "limited")})
		kt.Check(t, err)
		t.Cleanup(r.producer.Close)
		r.deliver(kt.Lines(0, 1))

		release := make(chan struct{})
		r.Fake.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
			r.Fake.DropControl()
			r.Fake.SleepControl(func() { <-release })
			return nil, nil, false
		})
		var waits []component.Wait
		for n := 1; n < 20; n++ {
			waits = append(waits, r.send(0, kt.Lines(n, n+1)))
		}
		kt.Eventually(t, "the requests", func() bool { return r.producer.Requests() >= limit })
		_, err = r.Client().Layouts(t.Context(), []string{r.topic}, false) // a round trip, in which more could follow
		got := r.producer.Requests()
		close(release)
		if kt.Check(t, err); got != limit {
			t.Errorf("%d requests are unanswered, want %d", got, limit)
		}
		for _, wait := range waits {
			kt.Check(t, r.outcome(wait))
		}
		r.holds(kt.Lines(0, 20))
	}
}
