package kafka

import (
	"context"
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
	headerNames [][]byte
	auditor     *auditor // nil without audit

	// Reused from event to event.
	record producer.Record
	name   []byte
}

func open(ctx context.Context, s *Settings, env component.Env) (component.Sink, error) {
	k := &sink{Settings: s}
	if name, whole := s.Topic.Literal(); whole {
		k.fixedTopic = name
	}
	for _, h := range s.Headers {
		k.headerNames = append(k.headerNames, []byte(h.String()))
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
			return nil, err
		}
		shipment.Add(i, r)
	}
	return shipment, nil
}

// fill sets all of r but the partition. An error is the event's fault.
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
	}
	if r.Value = e.Body(); k.Encoding != component.Raw {
		r.Value = keep(s, k.Encoding.Append(s.Scratch, e))
	}
	r.Headers = r.Headers[:0]
	for i := range k.Headers {
		v := e.Get(k.Headers[i])
		if v.IsNull() {
			continue
		}
		text := v.Bytes()
		if text == nil {
			text = keep(s, v.AppendTo(s.Scratch))
		}
		r.Headers = append(r.Headers, sarama.RecordHeader{Key: k.headerNames[i], Value: text})
	}
	if k.auditor != nil {
		k.auditor.stamp(r, e)
	}
	if k.Timestamp == eventTime {
		r.UnixMilli = e.Time().UnixMilli()
	} else {
		r.UnixMilli = e.ReadTime().UnixMilli()
	}
	return nil
}

func (k *sink) fillTopic(r *producer.Record, e event.Event) (err error) {
	if k.fixedTopic != "" {
		r.Topic = k.fixedTopic
		return nil
	}
	if k.name, err = k.Topic.Append(k.name[:0], e, k.Timezone.Location()); err != nil {
		return err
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
	k := &sink{Settings: s, headerNames: make([][]byte, len(s.Headers))}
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
