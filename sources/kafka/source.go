package kafka

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/monitor"
)

type source struct {
	cluster *kafka.Settings
	report  component.Reporter
	options consumer.Options
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	topics := map[string]consumer.Subscription{}
	for _, topic := range s.Topics {
		topics[topic] = consumer.Subscription{Start: s.Start}
	}
	return &source{&s.Kafka, env.Report, consumer.Options{Group: s.Group, Topics: topics, Once: env.Once, Part: part{env.Report}, Log: env.Log}}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	reader := consumer.New(kafka.NewClient(s.cluster), consumer.Handled(receiver{in}), s.options)
	if watched, is := s.report.(*monitor.Part); is {
		defer watched.ForgetInputs()
		for topic := range s.options.Topics {
			watched.ExportInput(topic, func() int64 { return reader.Lag(topic) })
		}
	}
	return reader.Run(ctx)
}

// receiver implements consumer.Handler. The batches carry no positions: those are the group's offsets.
type receiver struct{ component.Intake }

func (r receiver) Receive(ctx context.Context, _ string, b *event.Batch, confirm func()) error {
	return r.Send(ctx, b, confirm)
}

// part implements consumer.Part. The engine judges a source's progress by what it sends, and its
// readiness by the sinks.
type part struct{ component.Reporter }

func (part) Started() {}
func (part) Step()    {}
