package pluginwire

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/event"
)

// maxDepth bounds how deep lists and objects nest.
const maxDepth = 1000

// column reads a list from its start. A read past its end gives nothing, and leaves it short.
type column[T any] struct {
	rest  []T
	short bool
}

func (c *column[T]) take(n uint32) (some []T) {
	if uint64(n) > uint64(len(c.rest)) {
		c.short = true
		return nil
	}
	some, c.rest = c.rest[:n:n], c.rest[n:]
	return some
}

func (c *column[T]) next() (v T) {
	if one := c.take(1); one != nil {
		return one[0]
	}
	return v
}

func (c *column[T]) fits() bool { return !c.short && len(c.rest) == 0 }

// at reads a list that is for each event, or empty.
func at[T any](list []T, i int) (v T) {
	if i < len(list) {
		return list[i]
	}
	return v
}

// AppendTo appends the message's events to a batch, and checks all of it. After an error some may have been appended.
func (m *Batch) AppendTo(b *event.Batch) error {
	if m == nil {
		return nil
	}
	runs, err := m.checkedRuns()
	if err != nil {
		return err
	}
	bodies, keys, fields := column[byte]{rest: m.Bodies}, column[byte]{rest: m.Keys}, readFields(m.Fields)
	var builder event.Builder
	var end int64
	i := 0
	for _, run := range runs {
		b.Begin(string(run.Log), string(run.Stream), time.Unix(0, run.ReadTime))
		common := readFields(run.Fields)
		for range run.Fields.GetKinds() {
			b.SetCommon(string(common.name()), common.value(&builder))
		}
		if err := common.end(); err != nil {
			return err
		}
		for last := i + int(run.Events); i < last; i++ {
			start := end + at(m.Gaps, i)
			end = start + at(m.Lengths, i)
			e := b.Add(bodies.take(m.BodySizes[i]), start, end)
			m.describe(e, i, run, &keys)
			for n := at(m.FieldCounts, i); n > 0 && !fields.kinds.short; n-- {
				e.SetField(fields.name(), fields.value(&builder))
			}
		}
	}
	if !bodies.fits() || !keys.fits() {
		return errors.New("its bodies or keys do not have the sizes that are given for them")
	}
	return fields.end()
}

func (m *Batch) describe(e event.Event, i int, run *Run, keys *column[byte]) {
	if size := at(m.KeySizes, i); size == 1 {
		e.SetKey([]byte{})
	} else if size > 1 {
		e.SetKey(keys.take(size - 1))
	}
	if later := at(m.Times, i); later != 0 {
		e.SetTime(time.Unix(0, run.ReadTime+later))
	}
	if flags := at(m.Flags, i); flags&rowFlag != 0 {
		e.SetRow()
	} else if flags&parsedFlag != 0 {
		e.SetParsed(true)
	}
}

func (m *Batch) checkedRuns() ([]*Run, error) {
	events := len(m.BodySizes)
	for name, n := range map[string]int{
		"key_sizes": len(m.KeySizes), "times": len(m.Times), "gaps": len(m.Gaps), "lengths": len(m.Lengths), "flags": len(m.Flags), "field_counts": len(m.FieldCounts),
	} {
		if n != 0 && n != events {
			return nil, fmt.Errorf("it has %d events, and %d %s", events, n, name)
		}
	}
	if len(m.Runs) == 0 {
		return []*Run{{Events: uint32(events), ReadTime: time.Now().UnixNano()}}, nil
	}
	covered := 0
	for _, run := range m.Runs {
		covered += int(run.Events)
	}
	if covered != events {
		return nil, fmt.Errorf("it has %d events, and its runs have %d", events, covered)
	}
	return m.Runs, nil
}

type fieldsReader struct {
	names          [][]byte
	indexes, sizes column[uint32]
	kinds, texts   column[byte]
	numbers        column[int64]
	floats         column[float64]
	nested         column[*Fields]
	depth          int
	err            error
}

func readFields(f *Fields) *fieldsReader {
	r := &fieldsReader{names: f.GetNames()}
	r.indexes.rest, r.sizes.rest, r.kinds.rest, r.texts.rest = f.GetNameIndexes(), f.GetTextSizes(), f.GetKinds(), f.GetTexts()
	r.numbers.rest, r.floats.rest, r.nested.rest = f.GetNumbers(), f.GetFloats(), f.GetNested()
	return r
}

func (r *fieldsReader) end() error {
	if r.err == nil && (!r.indexes.fits() || !r.sizes.fits() || !r.kinds.fits() || !r.texts.fits() || !r.numbers.fits() || !r.floats.fits() || !r.nested.fits()) {
		return errors.New("the lists in its fields do not have the lengths that their kinds and counts call for")
	}
	return r.err
}

func (r *fieldsReader) name() []byte {
	i := r.indexes.next()
	if uint64(i) >= uint64(len(r.names)) {
		r.err = fmt.Errorf("a field has the name with the index %d, and there are %d", i, len(r.names))
		return nil
	}
	return r.names[i]
}

// value lends the next value until the builder is used again.
func (r *fieldsReader) value(b *event.Builder) event.Value {
	kind := event.Kind(r.kinds.next())
	if kind != event.KindList && kind != event.KindObject {
		return r.scalar(kind)
	}
	b.Reset()
	return r.composite(kind, b)
}

func (r *fieldsReader) scalar(kind event.Kind) event.Value {
	switch kind {
	case event.KindNull:
	case event.KindBool:
		return event.Bool(r.numbers.next() != 0)
	case event.KindInt:
		return event.Int(r.numbers.next())
	case event.KindTime:
		return event.Time(time.Unix(0, r.numbers.next()))
	case event.KindFloat:
		return event.Float(r.floats.next())
	case event.KindString:
		return event.Bytes(r.texts.take(r.sizes.next()))
	default:
		r.err = fmt.Errorf("a field has the unknown kind %d", kind)
	}
	return event.Value{}
}

func (r *fieldsReader) composite(kind event.Kind, b *event.Builder) event.Value {
	inner := readFields(r.nested.next())
	if inner.depth = r.depth + 1; inner.depth > maxDepth {
		inner.err = fmt.Errorf("its fields nest more than %d deep", maxDepth)
	}
	if kind == event.KindObject {
		b.OpenObject()
	} else {
		b.OpenList()
	}
	for len(inner.kinds.rest) > 0 && inner.err == nil {
		if kind == event.KindObject {
			b.Key(inner.name())
		}
		if item := event.Kind(inner.kinds.next()); item == event.KindList || item == event.KindObject {
			inner.composite(item, b)
		} else {
			b.Add(inner.scalar(item))
		}
	}
	if err := inner.end(); err != nil {
		r.err = err
	}
	return b.Close()
}
