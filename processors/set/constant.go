package set

import (
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// constantFor converts a YAML value, and checks that the target can take it.
func constantFor(target event.Path, written any) (event.Value, error) {
	switch {
	case target.String() == "time":
		return event.Value{}, errors.New(`a constant is never a time: write time: date("2026-01-02T15:04:05Z") under fields`)
	case target.String() == "body" && written == nil:
		return event.Value{}, errors.New(`the body cannot be null: write "" for an empty one`)
	}
	// A builder takes single values only as items, so the constant is made as the one item of a list.
	var b event.Builder
	b.OpenList()
	if err := add(&b, written); err != nil {
		return event.Value{}, err
	}
	var v event.Value
	for _, item := range b.Close().Items() {
		v = item
	}
	return v, nil
}

func add(b *event.Builder, written any) error {
	switch x := written.(type) {
	case nil:
		b.Add(event.Value{})
	case bool:
		b.Add(event.Bool(x))
	case int64:
		b.Add(event.Int(x))
	case float64:
		b.Add(event.Float(x))
	case string:
		b.Add(event.String(x))
	case []any:
		b.OpenList()
		for _, item := range x {
			if err := add(b, item); err != nil {
				return err
			}
		}
		b.Close()
	case component.Mapping[string, any]:
		b.OpenObject()
		for _, entry := range x {
			b.Key([]byte(entry.Key))
			if err := add(b, entry.Value); err != nil {
				return err
			}
		}
		b.Close()
	default:
		return fmt.Errorf("a field cannot hold a %T", written)
	}
	return nil
}
