package kafka

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka/producer"
)

// guest is the sink in an exactly-once topology. The producer and its transactions are the runner's.
type guest struct {
	*sink
	shared *producer.Shared
}

func (g *guest) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	shipment, err := g.pack(ctx, b)
	if err != nil {
		return nil, err
	}
	return g.shared.Send(ctx, shipment)
}

func (*guest) Close(context.Context) error { return nil }
