package event_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

func TestSetFieldsIsSetFieldForEachValue(t *testing.T) {
	list := []string{"status", "staXus", "sXatus", "", "host"}
	names := event.NewNames(list...)
	value := rapid.SampledFrom([]event.Value{{}, event.Int(7), event.String(""), event.String("text")})
	show := func(b *event.Batch) (text string) {
		for i := range b.Len() {
			for name, v := range b.At(i).Fields() {
				text += fmt.Sprintf("%d %s=%s\n", i, name, v.AppendJSON(nil))
			}
		}
		return text
	}
	rapid.Check(t, func(t *rapid.T) {
		var got, want event.Batch
		both := func(do func(*event.Batch)) { do(&got); do(&want) }
		start := func(b *event.Batch) {
			b.Reset()
			b.SetCommon("host", event.String("common"))
			b.Add([]byte("first"), 0, 1)
			b.Add([]byte("second"), 1, 2)
			b.Mark()
		}
		both(start)
		index := rapid.IntRange(0, 1)
		t.Repeat(map[string]func(*rapid.T){
			"reset":    func(*rapid.T) { both(start) },
			"mark":     func(*rapid.T) { both((*event.Batch).Mark) },
			"rollback": func(*rapid.T) { both((*event.Batch).Rollback) },
			"clear": func(t *rapid.T) {
				i := index.Draw(t, "event")
				both(func(b *event.Batch) { b.At(i).ClearFields() })
			},
			"one": func(t *rapid.T) {
				i, name, v := index.Draw(t, "event"), rapid.SampledFrom([]string{"status", "stYtus", "other"}).Draw(t, "name"), value.Draw(t, "value")
				both(func(b *event.Batch) { b.At(i).SetField([]byte(name), v) })
			},
			"many": func(t *rapid.T) {
				i, values := index.Draw(t, "event"), rapid.SliceOfN(value, 0, len(list)).Draw(t, "values")
				got.At(i).SetFields(names, values)
				for k, v := range values {
					if !v.IsNull() {
						want.At(i).SetField([]byte(list[k]), v)
					}
				}
			},
			"": func(t *rapid.T) {
				if show(&got) != show(&want) {
					t.Fatalf("got\n%swant\n%s", show(&got), show(&want))
				}
			},
		})
	})
}
