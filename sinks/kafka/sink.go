package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/producer"
)

type sink struct {
	*Settings
	producer    *producer.Producer
	shipments   producer.Shipments
	partitioner partitioner
	fixedTopic  string // empty if the topic depends on the event
	headers     []header
	auditor     *auditor // nil without audit

	// Reused from event to event.
	record producer.Record
	name   []byte
	flume  flumeEncoder
	dated  event.Batch
}

func open(ctx context.Context, s *Settings, env component.Env) (component.Sink, error) {
	k := &sink{Settings: s, headers: s.allHeaders()}
	if name, whole := s.Topic.Literal(); whole {
		k.fixedTopic = name
	}
	if s.Audit {
		k.auditor = newAuditor(s, env)
	}
	options := producer.Options{
		BatchBytes: int(s.MaxBatchSize), Linger: s.Linger, InFlight: s.MaxInFlight, CreateTopics: s.CreateTopics, Report: env.Report,
	}
	if err := options.Codec.UnmarshalText([]byte(s.Compression)); err != nil {
		return nil, fmt.Errorf("compression: %w", err)
	}
	pins, err := loadPins(env.DataDir)
	if err != nil {
		return nil, err
	}
	k.partitioner = partitioner{options: &options, pins: pins, spread: s.Partitioning == spread}
	if shared := producer.Offered(ctx); shared != nil {
		shared.LimitInFlight(s.MaxInFlight)
		k.producer = shared.Producer
		return &guest{k, shared}, nil
	}
	if s.Delivery == exactlyOnce {
		return newTransactional(k, options, env)
	}
	if k.producer, err = producer.Open(ctx, kafka.NewClient(&s.Kafka), options); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *sink) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	shipment, err := k.pack(ctx, b)
	if err != nil {
		return nil, err
	}
	return k.ship(b, shipment), nil
}

func (k *sink) ship(b *event.Batch, shipment *producer.Shipment) component.Wait {
	wait := k.producer.Send(shipment)
	if k.auditor != nil {
		return k.auditor.notingRefusals(b, wait)
	}
	return wait
}

// pack makes the records of a batch.
func (k *sink) pack(ctx context.Context, b *event.Batch) (*producer.Shipment, error) {
	shipment := k.shipments.Get()
	shipment.Grow(b.Len())
	k.partitioner.begin(k.producer, b.Len())
	r := &k.record
	for i := range b.Len() {
		e := b.At(i)
		if err := k.fill(r, e, shipment); err != nil {
			shipment.Reject(i, err)
			continue
		}
		var err error
		if r.Partition, err = k.partitioner.choose(ctx, r, e); err != nil {
			if _, own := errors.AsType[noSuchPartition](err); !own {
				return nil, err
			}
			shipment.Reject(i, err)
			continue
		}
		shipment.Add(i, r)
	}
	return shipment, nil
}

// fill sets r, with anyPartition unless the settings name one. An error is the event's fault.
func (k *sink) fill(r *producer.Record, e event.Event, s *producer.Shipment) error {
	if err := k.fillTopic(r, e); err != nil {
		return err
	}
	if r.Key = e.Key(); k.Key != nil {
		grown, err := k.Key.Append(s.Scratch, e, k.Timezone.Location())
		if err != nil {
			return err
		}
		r.Key = keep(s, grown)
	} else if k.KeyField != nil {
		r.Key = textOf(s, e.Get(*k.KeyField))
	}
	if r.Partition = anyPartition; k.Partition != nil || k.PartitionField != nil {
		if err := k.fillPartition(r, e); err != nil {
			return err
		}
	}
	switch k.Encoding {
	case component.Raw:
		r.Value = e.Body()
	case flume:
		r.Value = keep(s, k.flume.append(s.Scratch, e))
	default:
		r.Value = keep(s, k.Encoding.Append(s.Scratch, e))
	}
	r.Headers = r.Headers[:0]
	for i := range k.headers {
		if text := textOf(s, e.Get(k.headers[i].field)); text != nil {
			r.Headers = append(r.Headers, sarama.RecordHeader{Key: k.headers[i].name, Value: text})
		}
	}
	if k.auditor != nil {
		k.auditor.stamp(r, e)
	}
	if k.Timestamp == eventTime {
		r.UnixMilli = e.Time().UnixMilli()
	} else {
		r.UnixMilli = e.ReadTime().UnixMilli()
	}
	if k.TimestampField != nil {
		return k.fillTimestamp(r, e)
	}
	return nil
}

func (k *sink) fillTopic(r *producer.Record, e event.Event) (err error) {
	var named event.Value
	if k.TopicField != nil {
		named = e.Get(*k.TopicField)
	}
	switch {
	case !named.IsNull():
		k.name = named.AppendTo(k.name[:0])
	case k.fixedTopic != "":
		r.Topic = k.fixedTopic
		return nil
	default:
		if k.DateField != nil {
			if e, err = k.withDate(e); err != nil {
				return err
			}
		}
		if k.name, err = k.Topic.Append(k.name[:0], e, k.Timezone.Location()); err != nil {
			return err
		}
	}
	if known := k.partitioner.topics[string(k.name)]; known != nil {
		r.Topic = known.name
		return nil
	}
	r.Topic = string(k.name)
	return kafka.CheckTopic(r.Topic)
}

// keep takes the shipment's scratch space after an append, and returns what was appended, never nil.
func keep(s *producer.Shipment, grown []byte) []byte {
	if grown == nil {
		return []byte{}
	}
	added := grown[len(s.Scratch):]
	s.Scratch = grown
	return added
}

// Render implements component.Renderer. It gives the record's value.
func (s *Settings) Render(dst []byte, e event.Event) ([]byte, error) {
	k := &sink{Settings: s, headers: s.allHeaders()}
	if err := k.fill(&k.record, e, new(producer.Shipment)); err != nil {
		return nil, err
	}
	return append(dst, k.record.Value...), nil
}

func (k *sink) Close(context.Context) error {
	k.producer.Close()
	k.auditor.close()
	return nil
}
