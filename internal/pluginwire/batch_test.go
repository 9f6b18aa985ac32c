package pluginwire

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

func describe(b *event.Batch) string {
	var text strings.Builder
	for i := range b.Len() {
		e := b.At(i)
		fmt.Fprintf(&text, "%q %q %v %v %v %v %v %v", e.Body(), e.Key(), e.Key() == nil, e.Time(), e.ReadTime(), e.Origin(), e.Parsed(), e.IsRow())
		for name, v := range e.Fields() {
			fmt.Fprintf(&text, " %q=%x", name, v.AppendEncoded(nil))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

func drawValue(t *rapid.T, depth int) event.Value {
	switch kind := event.Kind(rapid.IntRange(0, 5+min(depth, 2)).Draw(t, "kind")); kind {
	case event.KindNull:
		return event.Value{}
	case event.KindBool:
		return event.Bool(rapid.Bool().Draw(t, "bool"))
	case event.KindInt:
		return event.Int(rapid.Int64().Draw(t, "int"))
	case event.KindFloat:
		return event.Float(rapid.Float64().Draw(t, "float"))
	case event.KindTime:
		return event.Time(time.Unix(0, rapid.Int64Range(-1<<62, 1<<62).Draw(t, "time")))
	case event.KindString:
		return event.Bytes(rapid.SliceOfN(rapid.Byte(), 0, 5).Draw(t, "text"))
	default:
		var b event.Builder
		if kind == event.KindList {
			b.OpenList()
		} else {
			b.OpenObject()
		}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			if kind == event.KindObject {
				b.Key([]byte(names.Draw(t, "key")))
			}
			b.Add(drawValue(t, depth-1))
		}
		return b.Close()
	}
}

var names = rapid.SampledFrom([]string{"", "a", "b", "host", "\xff"})

func drawBatch(t *rapid.T) *event.Batch {
	b := new(event.Batch)
	for range rapid.IntRange(0, 3).Draw(t, "runs") {
		b.Begin(names.Draw(t, "log"), names.Draw(t, "stream"), time.Unix(rapid.Int64Range(0, 4e9).Draw(t, "read"), 0))
		for range rapid.IntRange(0, 2).Draw(t, "common") {
			b.SetCommon(names.Draw(t, "name"), drawValue(t, 2))
		}
		for range rapid.IntRange(0, 4).Draw(t, "events") {
			e := b.Add([]byte(names.Draw(t, "body")), rapid.Int64().Draw(t, "start"), rapid.Int64().Draw(t, "end"))
			for range rapid.IntRange(0, 4).Draw(t, "edits") {
				[]func(){
					func() { e.SetKey([]byte(names.Draw(t, "key"))) }, func() { e.SetParsed(true) }, e.SetRow,
					func() { e.SetTime(time.Unix(rapid.Int64Range(-9e9, 9e9).Draw(t, "time"), 0)) },
					func() { e.Delete(event.Field(names.Draw(t, "name"))) },
					func() { e.SetField([]byte(names.Draw(t, "name")), drawValue(t, 3)) },
				}[rapid.IntRange(0, 5).Draw(t, "edit")]()
			}
		}
	}
	return b
}

func cross(m *Batch) (*event.Batch, []byte, error) {
	data, err := proto.Marshal(m)
	arrived, b := new(Batch), new(event.Batch)
	if err == nil {
		err = proto.Unmarshal(data, arrived)
	}
	if err == nil {
		err = arrived.AppendTo(b)
	}
	return b, data, err
}

func TestABatchCrossesWhole(t *testing.T) {
	var encoder Encoder
	rapid.Check(t, func(t *rapid.T) {
		sent := drawBatch(t)
		if got, _, err := cross(encoder.Encode(sent)); err != nil || describe(got) != describe(sent) {
			t.Fatalf("%v\ngot\n%swant\n%s", err, describe(got), describe(sent))
		}
	})
}

func TestWhatWasDroppedOrMaskedDoesNotCross(t *testing.T) {
	b := new(event.Batch)
	b.SetCommon("token", event.String("SECRET 1"))
	b.SetCommon("user", event.String("SECRET 2"))
	b.Add([]byte("SECRET 3"), 0, 1).Drop()
	masked, parsed := b.Add([]byte("SECRET 4"), 1, 2), b.Add([]byte("SECRET 5"), 2, 3)
	masked.SetBody([]byte("***"))
	masked.SetField([]byte("card"), event.String("SECRET 6"))
	parsed.SetParsed(true)
	for _, e := range []event.Event{masked, parsed} {
		e.Delete(event.Field("token"))
		e.SetField([]byte("user"), event.String("***"))
		e.SetField([]byte("card"), event.String("***"))
	}
	b.Sweep()
	if _, data, err := cross((&Encoder{OmitParsed: true}).Encode(b)); err != nil || bytes.Contains(data, []byte("SECRET")) {
		t.Errorf("%v: %q", err, data)
	}
}

func TestABatchThatContradictsItselfIsRefused(t *testing.T) {
	deep := new(Fields)
	for range maxDepth + 1 {
		deep = &Fields{Kinds: []byte{6}, Nested: []*Fields{deep}}
	}
	deep.Names, deep.NameIndexes = [][]byte{nil}, []uint32{0}
	one := []uint32{0}
	for want, m := range map[string]*Batch{
		"bodies or keys":     {BodySizes: []uint32{5}, Bodies: []byte("four")},
		"and 2 times":        {BodySizes: one, Times: []int64{1, 2}},
		"its runs have 7":    {BodySizes: one, Runs: []*Run{{Events: 7}}},
		"with the index 3":   {BodySizes: one, FieldCounts: []uint32{1}, Fields: &Fields{NameIndexes: []uint32{3}, Kinds: []byte{0}}},
		"unknown kind 9":     {BodySizes: one, FieldCounts: []uint32{1}, Fields: &Fields{Names: [][]byte{nil}, NameIndexes: one, Kinds: []byte{9}}},
		"do not have the le": {BodySizes: one, Fields: &Fields{Numbers: []int64{1}}},
		"nest more than":     {BodySizes: one, FieldCounts: []uint32{1}, Fields: deep},
	} {
		if err := m.AppendTo(new(event.Batch)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzBatch(f *testing.F) {
	for seed := range 8 {
		_, data, _ := cross(new(Encoder).Encode(rapid.Custom(drawBatch).Example(seed)))
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, b := new(Batch), new(event.Batch)
		if proto.Unmarshal(data, m) != nil || m.AppendTo(b) != nil {
			return
		}
		if again, _, err := cross(new(Encoder).Encode(b)); err != nil || describe(again) != describe(b) {
			t.Errorf("%v\ngot\n%swant\n%s", err, describe(again), describe(b))
		}
	})
}

func BenchmarkEncodeLines(b *testing.B) {
	lines, encoder := new(event.Batch), new(Encoder)
	for i := range int64(1500) {
		lines.Add(make([]byte, 164), 165*i, 165*(i+1))
	}
	for b.Loop() {
		encoder.Encode(lines)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*lines.Len()), "ns/line")
}
