package pluginwire

import (
	"bytes"
	"iter"
	"slices"

	"github.com/millrace-io/millrace/event"
)

// The flags of an event.
const (
	parsedFlag = 1 << iota
	rowFlag
)

// Encoder makes messages of batches, one at a time. It copies only what the events show, never a batch's arena.
type Encoder struct {
	// OmitParsed leaves out the bodies of the events that were parsed.
	OmitParsed bool

	batch  Batch
	fields fieldsEncoder
	events []event.Event
}

// Encode lends the message for all of a batch, until the next call.
func (enc *Encoder) Encode(b *event.Batch) *Batch {
	enc.events = slices.Grow(enc.events[:0], b.Len())
	for i := range b.Len() {
		enc.events = append(enc.events, b.At(i))
	}
	return enc.EncodeEvents(enc.events)
}

// EncodeEvents is Encode for some events of one batch.
func (enc *Encoder) EncodeEvents(events []event.Event) *Batch {
	m := &enc.batch
	m.Bodies, m.BodySizes, m.Keys, m.KeySizes, m.Runs = m.Bodies[:0], m.BodySizes[:0], m.Keys[:0], m.KeySizes[:0], m.Runs[:0]
	m.Times, m.Gaps, m.Lengths, m.Flags, m.FieldCounts = m.Times[:0], m.Gaps[:0], m.Lengths[:0], m.Flags[:0], m.FieldCounts[:0]
	m.Fields = enc.fields.reset()
	var end int64
	for len(events) > 0 {
		n, shared := 0, true
		for ; n < len(events) && events[n].Follows(events[0]); n++ {
			shared = shared && !events[n].Overrides()
		}
		origin := events[0].Origin()
		run := &Run{Events: uint32(n), Log: []byte(origin.Log), Stream: []byte(origin.Stream), ReadTime: events[0].ReadTime().UnixNano()}
		if m.Runs = append(m.Runs, run); shared { // else a value that was masked or deleted would cross
			run.Fields = encodeAll(events[0].CommonFields())
		}
		for _, e := range events[:n] {
			end = enc.add(e, run.ReadTime, end, shared)
		}
		events = events[n:]
	}
	m.KeySizes, m.Times, m.Gaps, m.Flags, m.FieldCounts = orNone(m.KeySizes), orNone(m.Times), orNone(m.Gaps), orNone(m.Flags), orNone(m.FieldCounts)
	return m
}

func (enc *Encoder) add(e event.Event, read, after int64, shared bool) (end int64) {
	m, body, flags := &enc.batch, e.Body(), byte(0)
	if e.IsRow() {
		flags = rowFlag
	}
	if e.Parsed() {
		if flags |= parsedFlag; enc.OmitParsed {
			body = nil
		}
	}
	m.Bodies, m.BodySizes, m.Flags = append(m.Bodies, body...), append(m.BodySizes, uint32(len(body))), append(m.Flags, flags)
	if key := e.Key(); key == nil {
		m.KeySizes = append(m.KeySizes, 0)
	} else {
		m.Keys, m.KeySizes = append(m.Keys, key...), append(m.KeySizes, uint32(len(key))+1)
	}
	origin := e.Origin()
	m.Times, m.Gaps, m.Lengths = append(m.Times, e.Time().UnixNano()-read), append(m.Gaps, origin.Start-after), append(m.Lengths, origin.End-origin.Start)

	before := len(m.Fields.Kinds)
	if shared {
		for name, v := range e.OwnFields() {
			enc.fields.add(name, v)
		}
	} else {
		for name, v := range e.Fields() {
			enc.fields.add(name, v)
		}
	}
	m.FieldCounts = append(m.FieldCounts, uint32(len(m.Fields.Kinds)-before))
	return origin.End
}

// orNone empties a column that has only its default.
func orNone[T byte | uint32 | int64](column []T) []T {
	for _, v := range column {
		if v != 0 {
			return column
		}
	}
	return column[:0]
}

type fieldsEncoder struct {
	Fields
	indexes map[string]uint32
	latest  uint32
}

func (f *fieldsEncoder) reset() *Fields {
	clear(f.indexes)
	f.Names, f.NameIndexes, f.Kinds, f.Numbers = f.Names[:0], f.NameIndexes[:0], f.Kinds[:0], f.Numbers[:0]
	f.Floats, f.Texts, f.TextSizes, f.Nested = f.Floats[:0], f.Texts[:0], f.TextSizes[:0], f.Nested[:0]
	return &f.Fields
}

func encodeAll(members iter.Seq2[[]byte, event.Value]) *Fields {
	f := new(fieldsEncoder)
	for name, v := range members {
		f.add(name, v)
	}
	return &f.Fields
}

func (f *fieldsEncoder) add(name []byte, v event.Value) {
	// Events mostly have the same names in the same order.
	if f.latest++; int(f.latest) >= len(f.Names) || !bytes.Equal(f.Names[f.latest], name) {
		f.latest = f.indexOf(name)
	}
	f.NameIndexes = append(f.NameIndexes, f.latest)
	f.addValue(v)
}

func (f *fieldsEncoder) indexOf(name []byte) uint32 {
	i, known := f.indexes[string(name)]
	if !known {
		if f.indexes == nil {
			f.indexes = map[string]uint32{}
		}
		i = uint32(len(f.Names))
		f.indexes[string(name)], f.Names = i, append(f.Names, name)
	}
	return i
}

func (f *fieldsEncoder) addValue(v event.Value) {
	f.Kinds = append(f.Kinds, byte(v.Kind()))
	switch v.Kind() {
	case event.KindBool:
		if f.Numbers = append(f.Numbers, 0); v.Bool() {
			f.Numbers[len(f.Numbers)-1] = 1
		}
	case event.KindInt:
		f.Numbers = append(f.Numbers, v.Int())
	case event.KindTime:
		f.Numbers = append(f.Numbers, v.Time().UnixNano())
	case event.KindFloat:
		f.Floats = append(f.Floats, v.Float())
	case event.KindString:
		f.Texts, f.TextSizes = append(f.Texts, v.Bytes()...), append(f.TextSizes, uint32(len(v.Bytes())))
	case event.KindObject:
		f.Nested = append(f.Nested, encodeAll(v.Members()))
	case event.KindList:
		items := new(fieldsEncoder)
		for _, item := range v.Items() {
			items.addValue(item)
		}
		f.Nested = append(f.Nested, &items.Fields)
	}
}
