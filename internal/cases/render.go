package cases

import (
	"reflect"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

// render returns what a sink would send of a batch, without opening it.
func render(sink config.Sink, b *event.Batch) (texts []string, rejected component.Rejected) {
	own, renders := sink.Settings.(component.Renderer)
	encoding := encodingOf(sink.Settings)
	for i := range b.Len() {
		if !renders {
			texts = append(texts, string(encoding.Append(nil, b.At(i))))
		} else if text, err := own.Render(nil, b.At(i)); err != nil {
			rejected = append(rejected, event.Failure{Index: i, Err: err})
		} else {
			texts = append(texts, string(text))
		}
	}
	return texts, rejected
}

// encodingOf returns a sink's setting of that type. One that has none is judged by what it reads.
func encodingOf(settings any) component.Encoding {
	for f, v := range reflect.ValueOf(settings).Elem().Fields() {
		if f.Type == reflect.TypeFor[component.Encoding]() {
			return component.Encoding(v.String())
		}
	}
	if user, says := settings.(component.FieldUser); says && !slices.Contains(user.FieldUse().Reads, component.AnyField) {
		return component.Raw
	}
	return component.JSON
}
