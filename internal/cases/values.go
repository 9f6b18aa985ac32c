package cases

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/settings"
)

type object = component.Mapping[string, any]

// An item is an entry of a list in which text and mappings are mixed.
type item struct {
	*settings.Node
	value any
	// text is a scalar as it was written, so that 1.50 does not become 1.5.
	text   string
	isText bool
}

// items reads the list that a mapping has for key. One value will do for a list.
func (r *reader) items(n *settings.Node, s settings.Scope, key string) []item {
	var ignored settings.Decoder
	nodes, texts := member[[]*settings.Node](&ignored, n, s, key), member[[]settings.Name](&ignored, n, s, key)
	if len(nodes) == 0 {
		return nil
	}
	items := make([]item, len(nodes))
	for i, value := range member[[]any](&r.Decoder, n, s, key) {
		items[i] = item{nodes[i], value, texts[i].Text, texts[i].Line != 0}
	}
	return items
}

// member decodes one value of a mapping.
func member[T any](d *settings.Decoder, n *settings.Node, s settings.Scope, key string) T {
	field := reflect.StructField{Name: "Value", Type: reflect.TypeFor[T](), Tag: reflect.StructTag("yaml:" + strconv.Quote(key))}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{field}))
	d.DecodePart(n, s, holder.Interface())
	value, _ := holder.Elem().Field(0).Interface().(T) // a nil any is no T
	return value
}

// lines cuts a block of text. The end of its last line does not start another.
func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

// keyOf undoes the escape that parse puts in, which package settings takes out of values only.
func keyOf(written string) string { return strings.ReplaceAll(written, "$${", "${") }

func valueOf(written any) event.Value {
	var b event.Builder
	switch v := written.(type) {
	case []any:
		b.OpenList()
		for _, inner := range v {
			b.Add(valueOf(inner))
		}
		return b.Close()
	case object:
		b.OpenObject()
		for _, inner := range v {
			b.Key([]byte(keyOf(inner.Key)))
			b.Add(valueOf(inner.Value))
		}
		return b.Close()
	}
	return settings.ScalarValue(written)
}

func jsonOf(written any) string { return string(valueOf(written).AppendJSON(nil)) }

// An instant is a time in a file. Without a zone it is in UTC.
type instant struct{ time.Time }

// UnmarshalText reads it.
func (i *instant) UnmarshalText(text []byte) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if i.Time, err = time.Parse(layout, strings.Replace(string(text), " ", "T", 1)); err == nil && event.InRange(i.Time) {
			i.Time = i.UTC()
			return nil
		}
	}
	return fmt.Errorf("%q is not a time in the years 1678 to 2261: write it like 2026-12-25T10:00:00Z", text)
}
