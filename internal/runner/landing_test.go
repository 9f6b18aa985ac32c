package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/delivery"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

type shelving struct{}

func (*shelving) Describe() component.Description { return component.Description{OwnOffsets: true} }

// shelf is a Lander of one partition, which commits only when it is told to flush.
type shelf struct {
	component.SinkFunc
	mu     sync.Mutex
	topic  string
	next   int64
	landed []string
	held   []string
	// forgets loses each commit, as a crash before it would. fails makes the next Advance an error.
	forgets, fails bool
}

func (s *shelf) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *shelf) Land(_ context.Context, p component.Partition, from int64) (component.Landing, int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.TopicID == "" || p.Topology == "" {
		return nil, 0, component.Fatal(errors.New("the partition is not named in full"))
	}
	if s.held = nil; s.topic != p.TopicID {
		s.topic, s.next = p.TopicID, from
	}
	return shelfLanding{s}, s.next, nil
}

type shelfLanding struct{ *shelf }

func (l shelfLanding) Write(_ context.Context, b *event.Batch) error {
	var rejected component.Rejected
	for i := range b.Len() {
		if line := string(b.At(i).Body()); line == "unfit" {
			rejected = append(rejected, event.Failure{Index: i, Err: errors.New("it does not fit")})
		} else {
			l.with(func() { l.held = append(l.held, line) })
		}
	}
	return rejected
}

func (l shelfLanding) Advance(_ context.Context, next int64, flush bool) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.fails:
		l.fails = false
		return 0, errors.New("another owner has come")
	case flush && l.forgets:
		return next, nil
	case flush:
		l.landed, l.held, l.next = append(l.landed, l.held...), nil, next
	}
	return l.next, nil
}

func (shelfLanding) Close() {}

func (r *rig) withShelf(delivery string) string {
	r.each = func(_ context.Context, e event.Event) {
		if string(e.Body()) == "bad" {
			e.Fail(errors.New("it is bad"))
		}
	}
	return "delivery: " + delivery + "\nbolts: {work: {type: each, from: in}}\nsinks: {out: {type: kafka, from: work, topic: " + r.out + "}, keep: {type: shelf, from: work}}"
}

func TestEachBranchSkipsWhatItHasCommitted(t *testing.T) {
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		t.Run(delivery, func(t *testing.T) {
			r := onRealKafka(t, 1)
			text := r.withShelf(delivery)
			r.Write(r.in, 0, kt.Lines(0, 10))
			r.once(text)
			r.shelf.forgets = true
			r.Write(r.in, 0, append(kt.Lines(10, 20), "bad"))
			r.once(text)

			r.shelf.forgets = false
			r.once(text) // with nothing new to read
			kt.SameLines(t, r.shelf.landed, kt.Lines(0, 20))

			r.Write(r.in, 0, append(kt.Lines(20, 30), "unfit"))
			r.shelf.landed, r.shelf.next = kt.Lines(0, 25), 26 // it is ahead of the group, in the middle of a batch
			r.once(text)
			kt.SameLines(t, r.shelf.landed, kt.Lines(0, 30))
			kt.SameLines(t, kt.Values(r.await(r.out, 31)), append(kt.Lines(0, 30), "unfit"))
			if letters := kt.Values(r.await(r.name+"-dead-letter", 2)); len(letters) != 2 || !strings.Contains(letters[1], "it does not fit") {
				t.Errorf("the dead letters are %q", letters)
			}
		})
	}
}

func TestALanderHoldsUpNothingAndIsFedAgainAfterAnError(t *testing.T) {
	r := onRealKafka(t, 1)
	m := r.start(r.withShelf("exactly-once"), false)
	r.Write(r.in, 0, kt.Lines(0, 10))
	holds := func(lines []string) func() bool {
		return func() (does bool) {
			r.shelf.with(func() { does = !r.shelf.fails && slices.Equal(r.shelf.held, lines) && r.shelf.landed == nil })
			return does
		}
	}
	kt.Eventually(t, "the group's offset", func() bool { return r.Committed(r.name, r.in, 0) == 10 })
	kt.Eventually(t, "the lines to be held", holds(kt.Lines(0, 10)))
	r.shelf.with(func() { r.shelf.fails, r.shelf.held = true, nil })
	kt.Eventually(t, "the lines again", holds(kt.Lines(0, 10)))
	r.Write(r.in, 0, kt.Lines(10, 20))
	kt.Eventually(t, "further lines", holds(kt.Lines(0, 20)))
	m.stop()
	kt.SameLines(t, r.shelf.landed, kt.Lines(0, 20))
	kt.Eventually(t, "the other sink", func() bool { return len(r.Read(r.out)) >= 20 })
	kt.SameLines(t, kt.Values(r.Read(r.out)), kt.Lines(0, 20))
}

func TestALanderKeepsBothTheRowsOfADeletedTopicAndThoseOfItsSuccessor(t *testing.T) {
	r := onRealKafka(t, 1)
	text := r.withShelf("at-least-once")
	old, paused, resume := kt.Lines(0, 20), make(chan struct{}), make(chan struct{})
	r.each = func(_ context.Context, e event.Event) { // so that no fetch finds the topic missing
		if string(e.Body()) == old[19] {
			close(paused)
			<-resume
		}
	}
	m := r.start(text, false)
	r.Write(r.in, 0, old)
	<-paused
	r.Recreate(r.in, 1)
	r.Write(r.in, 0, kt.Lines(20, 30))
	close(resume)
	kt.Eventually(t, "the second topic's lines", func() (held bool) {
		r.shelf.with(func() { held = slices.Equal(r.shelf.held, kt.Lines(20, 30)) })
		return held
	})
	m.stop()
	kt.SameLines(t, r.shelf.landed, kt.Lines(0, 30))
}

func TestALanderThatRetentionHasOvertakenGoesOnFromTheOldestRecord(t *testing.T) {
	r := onRealKafka(t, 1)
	text := r.withShelf("at-least-once")
	r.shelf.forgets = true
	r.Write(r.in, 0, kt.Lines(0, 10))
	r.once(text)
	r.DeleteBefore(r.in, 0, 4)
	r.shelf.forgets = false
	r.once("spouts: {in: {start: latest, topics: " + r.in + "}}\n" + text).awaitLog("offsets 0 to 3")
	kt.SameLines(t, r.shelf.landed, kt.Lines(4, 10))
}

func TestALanderHasRecoveredOnlyIfAnAttemptWorks(t *testing.T) {
	for _, works := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			m := monitor.New(zerolog.New(&log))
			l := &lander{Policy: delivery.Policy{Part: m.Part(monitor.Sink, "table")}}
			tenure, revoke := context.WithTimeout(t.Context(), time.Minute)
			defer revoke()
			attempts := 0
			err := l.insist(tenure, "landing", func() error {
				if attempts++; works && attempts > 1 {
					return nil
				}
				return errors.New("the store is away")
			})
			if (err == nil) != works || strings.Contains(log.String(), "recovered") != works || len(m.Troubles()) > 0 {
				t.Errorf("after %v, the troubles are %q, and the log is:\n%s", err, m.Troubles(), &log)
			}
		})
	}
}
