package kafka

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

type source struct {
	*Settings
	report  component.Reporter
	options consumer.Options
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	topics := map[string]consumer.Subscription{}
	for _, topic := range s.Topics {
		topics[topic] = consumer.Subscription{Start: s.Start}
	}
	return &source{s, env.Report, consumer.Options{Group: s.Group, Topics: topics, Once: env.Once, Part: part{env.Report}, Log: env.Log}}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	var reader *consumer.Consumer
	watched, _ := s.report.(kafka.LagWatcher)
	if watched != nil {
		defer watched.ForgetInputs()
	}
	export := func(topic string) {
		if watched != nil {
			watched.WatchLag(topic, func() int64 { return reader.Lag(topic) })
		}
	}
	if s.Pattern != nil {
		s.options.Match = func(topic string) (consumer.Subscription, bool) {
			matches := s.Pattern.Matches(topic)
			if matches {
				export(topic)
			}
			return consumer.Subscription{Start: s.Start}, matches
		}
	}
	reader = consumer.New(kafka.NewClient(&s.Kafka), consumer.Handled(receiver{in, s.Fields}), s.options)
	for _, topic := range s.Topics {
		export(topic)
	}
	return reader.Run(ctx)
}

// receiver implements consumer.Handler. The batches carry no positions: those are the group's offsets.
type receiver struct {
	component.Intake
	fields component.Mapping[string, recordPart]
}

func (r receiver) Receive(ctx context.Context, _ string, b *event.Batch, confirm func()) error {
	if len(r.fields) > 0 {
		replaceFields(b, r.fields)
	}
	return r.Send(ctx, b, confirm)
}

// part implements consumer.Part. The engine judges a source's progress by what it sends, and its
// readiness by the sinks.
type part struct{ component.Reporter }

func (part) Started() {}
func (part) Step()    {}
