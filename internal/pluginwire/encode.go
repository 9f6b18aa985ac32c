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
	m.Bodies, m.Keys, m.Runs = m.Bodies[:0], m.Keys[:0], m.Runs[:0]
	all := len(events)
	m.BodySizes, m.KeySizes, m.FieldCounts, m.Flags = zeros(m.BodySizes, all), zeros(m.KeySizes, all), zeros(m.FieldCounts, all), zeros(m.Flags, all)
	m.Times, m.Gaps, m.Lengths = zeros(m.Times, all), zeros(m.Gaps, all), zeros(m.Lengths, all)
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
		end = enc.addRun(events[:n], all-len(events), end)
		enc.addFields(events[:n], all-len(events), shared)
		events = events[n:]
	}
	m.KeySizes, m.Times, m.Gaps, m.Flags, m.FieldCounts = orNone(m.KeySizes), orNone(m.Times), orNone(m.Gaps), orNone(m.Flags), orNone(m.FieldCounts)
	return m
}

// addRun fills the columns from the index first on. end is that of the event before, and then that of the last.
func (enc *Encoder) addRun(events []event.Event, first int, end int64) int64 {
	m, bodies, read := &enc.batch, enc.batch.Bodies, events[0].ReadTime().UnixNano()
	for i, e := range events {
		i += first
		body := e.Body()
		if e.IsRow() {
			m.Flags[i] = rowFlag
		}
		if e.Parsed() {
			if m.Flags[i] |= parsedFlag; enc.OmitParsed {
				body = nil
			}
		}
		bodies, m.BodySizes[i] = append(bodies, body...), uint32(len(body))
		if key := e.Key(); key != nil {
			m.Keys, m.KeySizes[i] = append(m.Keys, key...), uint32(len(key))+1
		}
		start := e.Origin().Start
		m.Times[i], m.Gaps[i] = e.Time().UnixNano()-read, start-end
		end = e.Origin().End
		m.Lengths[i] = end - start
	}
	m.Bodies = bodies
	return end
}

func (enc *Encoder) addFields(events []event.Event, first int, shared bool) {
	for i, e := range events {
		before := len(enc.fields.Kinds)
		if shared {
			for name, v := range e.OwnFields() {
				enc.fields.add(name, v)
			}
		} else {
			for name, v := range e.Fields() {
				enc.fields.add(name, v)
			}
		}
		enc.batch.FieldCounts[first+i] = uint32(len(enc.fields.Kinds) - before)
	}
}

func zeros[T any](column []T, n int) []T { return append(column[:0], make([]T, n)...) }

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
