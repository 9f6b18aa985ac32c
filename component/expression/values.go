package expression

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/millrace-io/millrace/event"
)

// toGo returns a value in the form that expr works with. It is a copy, because the virtual machine
// and its errors keep what they are given for longer than a batch is lent.
func toGo(v event.Value) any {
	switch v.Kind() {
	case event.KindBool:
		return v.Bool()
	case event.KindInt:
		if n := int(v.Int()); int64(n) == v.Int() {
			return n
		}
		return v.Int()
	case event.KindFloat:
		return v.Float()
	case event.KindTime:
		return v.Time()
	case event.KindString:
		return string(v.Bytes())
	case event.KindList:
		list := []any{}
		for _, item := range v.Items() {
			list = append(list, toGo(item))
		}
		return list
	case event.KindObject:
		object := map[string]any{}
		for key, item := range v.Members() {
			object[string(key)] = toGo(item)
		}
		return object
	default:
		return nil
	}
}

// toValue converts a result of expr. A list or an object is made in b, or in a new builder if b is nil.
func toValue(result any, b *event.Builder) (event.Value, error) {
	switch x := result.(type) {
	case nil:
		return event.Value{}, nil
	case bool:
		return event.Bool(x), nil
	case string:
		return event.String(x), nil
	case []byte:
		return event.Bytes(x), nil
	case time.Duration:
		return event.Float(x.Seconds()), nil
	case time.Time:
		if !event.InRange(x) {
			return event.Value{}, fmt.Errorf("a time in the year %d is outside the years 1678 to 2261", x.Year())
		}
		return event.Time(x), nil
	}
	switch v := reflect.ValueOf(result); {
	case v.CanInt():
		return event.Int(v.Int()), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return event.Int(int64(v.Uint())), nil
	case v.CanFloat():
		return event.Float(v.Float()), nil
	case isComposite(result):
		if b == nil {
			b = new(event.Builder)
		}
		return build(v, b)
	}
	return event.Value{}, fmt.Errorf("a field cannot hold a %T", result)
}

func isComposite(x any) bool {
	if _, isString := x.([]byte); isString {
		return false
	}
	kind := reflect.ValueOf(x).Kind()
	return kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map
}

// build makes a list or an object. Keys are sorted, so that a replay gives the same bytes.
func build(v reflect.Value, b *event.Builder) (event.Value, error) {
	if v.Kind() != reflect.Map {
		b.OpenList()
		for i := range v.Len() {
			if err := addItem(v.Index(i).Interface(), b); err != nil {
				return event.Value{}, err
			}
		}
		return b.Close(), nil
	}
	members := make(map[string]any, v.Len())
	for key, item := range v.Seq2() {
		members[fmt.Sprint(key.Interface())] = item.Interface()
	}
	b.OpenObject()
	for _, key := range slices.Sorted(maps.Keys(members)) {
		b.Key([]byte(key))
		if err := addItem(members[key], b); err != nil {
			return event.Value{}, err
		}
	}
	return b.Close(), nil
}

func addItem(item any, b *event.Builder) error {
	v, err := toValue(item, b)
	if err == nil && !isComposite(item) { // a list or an object was built in its place
		b.Add(v)
	}
	return err
}
