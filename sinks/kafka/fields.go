package kafka

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/kafka/producer"
)

// anyPartition leaves the choice to the partitioner.
const anyPartition = -1

type header struct {
	field event.Path
	name  []byte
}

func (s *Settings) allHeaders() (all []header) {
	for _, h := range s.Headers {
		all = append(all, header{h, []byte(h.String())})
	}
	for _, h := range s.HeadersAs {
		all = append(all, header{h.Key, []byte(h.Value)})
	}
	return all
}

func (s *Settings) validateFields() error {
	switch {
	case s.Key != nil && s.KeyField != nil:
		return component.Invalid("key_field", "it takes the place of key: remove one of them")
	case s.Partition != nil && *s.Partition > math.MaxInt32:
		return component.Invalid("partition", "no topic has so many partitions")
	case s.DateField != nil && !slices.Contains(s.Topic.Reads(), "time"):
		return component.Invalid("date_field", "the topic has no date: remove it")
	case s.DateField != nil && s.Audit:
		return component.Invalid("date_field", "audit tells topics apart by the event's own time: set that with a processor instead")
	}
	for _, h := range s.HeadersAs {
		if s.Audit && h.Value == audit.HeaderName {
			return component.Invalid("headers_as", "audit writes the header %s itself: choose another name", audit.HeaderName)
		}
	}
	return nil
}

func (s *Settings) fieldsRead() (names []string) {
	for _, p := range []*event.Path{s.TopicField, s.KeyField, s.PartitionField, s.TimestampField, s.DateField} {
		if p != nil {
			names = append(names, p.Root())
		}
	}
	for _, h := range s.HeadersAs {
		names = append(names, h.Key.Root())
	}
	if s.Encoding == flume {
		names = append(names, component.AnyField)
	}
	return names
}

// textOf returns nil only for null.
func textOf(s *producer.Shipment, v event.Value) []byte {
	if text := v.Bytes(); text != nil || v.IsNull() {
		return text
	}
	return keep(s, v.AppendTo(s.Scratch))
}

// wholeNumber reads a number, or the text of one.
func wholeNumber(v event.Value) (int64, bool) {
	var room [32]byte
	n, err := strconv.ParseInt(string(v.AppendTo(room[:0])), 10, 64)
	return n, err == nil
}

func (k *sink) fillPartition(r *producer.Record, e event.Event) error {
	if k.Partition != nil {
		r.Partition = int32(*k.Partition)
	}
	if k.PartitionField == nil {
		return nil
	}
	if v := e.Get(*k.PartitionField); !v.IsNull() {
		n, whole := wholeNumber(v)
		if !whole || n < 0 || n > math.MaxInt32 {
			return fmt.Errorf("the field %s is %.40q, which is not a partition's number", k.PartitionField, v.String())
		}
		r.Partition = int32(n)
	}
	return nil
}

// noSuchPartition is an event's fault, unlike the partitioner's other errors.
type noSuchPartition struct {
	topic  string
	wanted int32
	count  int
}

func (n noSuchPartition) Error() string {
	return fmt.Sprintf("topic %s has no partition %d, only 0 to %d: add partitions, or name one of those", n.topic, n.wanted, n.count-1)
}

func (k *sink) fillTimestamp(r *producer.Record, e event.Event) error {
	v := e.Get(*k.TimestampField)
	if v.IsNull() {
		return nil
	}
	if n, whole := wholeNumber(v); whole && n < 0 {
		return fmt.Errorf("the field %s is %d, and Kafka has no timestamps before 1970", k.TimestampField, n)
	} else if whole {
		r.UnixMilli = n
	}
	return nil
}

// withDate lends a copy of the event with the time of date_field, as other sinks may be reading the event itself.
func (k *sink) withDate(e event.Event) (event.Event, error) {
	n, whole := wholeNumber(e.Get(*k.DateField))
	if !whole || !event.InRange(time.UnixMilli(n)) {
		return e, fmt.Errorf("the topic has a date, so the event needs the field %s, in milliseconds since 1970", k.DateField)
	}
	k.dated.Reset()
	e = k.dated.Append(e)
	e.SetTime(time.UnixMilli(n))
	return e, nil
}
