package table

import (
	"context"
	"strconv"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
)

// A landing is the way in for one Kafka partition, whose offset is the position of its lane.
type landing struct {
	shaper *shaper
	lane   *ledger.Lane
	lot    *lot
}

// Land implements component.Lander.
func (t *table) Land(ctx context.Context, p component.Partition, from int64) (component.Landing, int64, error) {
	if err := t.schemas.refresh(ctx, nil); err != nil {
		return nil, 0, err
	}
	shaper, err := t.newShaper()
	if err != nil {
		return nil, 0, err
	}
	name := []string{p.Topology, t.env.Name, p.Topic, strconv.Itoa(int(p.ID))}
	lane, err := t.ledger.Open(ctx, name, ledger.Position{TopicID: p.TopicID, Next: from})
	if err != nil {
		return nil, 0, err
	}
	return &landing{shaper: shaper, lane: lane, lot: t.newLot()}, lane.Position().Next, nil
}

func (l *landing) Write(ctx context.Context, b *event.Batch) error {
	rejected, err := l.shaper.shape(ctx, b, l.lot.add)
	if err != nil {
		return err
	}
	return outcome(rejected)
}

func (l *landing) Advance(ctx context.Context, next int64, flush bool) (committed int64, err error) {
	if committed = l.lane.Position().Next; next <= committed {
		return committed, nil
	}
	if l.lot.begin(); !flush && !l.lot.due() {
		return committed, nil
	}
	if err := l.lot.publish(ctx, l.lane, next); err != nil {
		return committed, err
	}
	return next, nil
}

func (l *landing) Close() {
	l.lot.drop()
	l.lane.Close()
}
