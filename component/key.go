package component

import (
	"encoding/binary"
	"math"

	"github.com/millrace-io/millrace/event"
)

// ValueOf returns the value at p. Where the event has no such field, body, key and time are its own, and
// message is the body unless that was parsed, as in the JSON encoding.
func ValueOf(e event.Event, p event.Path) event.Value {
	v := e.Get(p)
	if !v.IsNull() {
		return v
	}
	switch p.String() {
	case "body":
		return event.Bytes(e.Body())
	case "message":
		if _, isField := e.Lookup(p); !isField && !e.Parsed() {
			return event.Bytes(e.Body())
		}
	case "time":
		return event.Time(e.Time())
	case "key":
		if key := e.Key(); key != nil {
			return event.Bytes(key)
		}
	}
	return v
}

// AppendKey appends bytes that are the same for two events exactly when ValueOf is for each path. A whole
// float is the same as its int, and ints sort as numbers. The bytes never change from release to release, so they may be stored.
func AppendKey(dst []byte, e event.Event, by []event.Path) []byte {
	for _, p := range by {
		v := ValueOf(e, p)
		if f := v.Float(); v.Kind() == event.KindFloat && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			v = event.Int(int64(f))
		}
		if v.Kind() == event.KindInt {
			dst = AppendOrdered(append(dst, byte(event.KindInt)), v.Int())
		} else {
			dst = v.AppendEncoded(dst)
		}
	}
	return dst
}

// KeyValues appends the values that AppendKey made a key of. They refer to the key's bytes. It reports false if
// the bytes are no key.
func KeyValues(dst []event.Value, key []byte) (_ []event.Value, ok bool) {
	for len(key) > 0 {
		var v event.Value
		var rest []byte
		if v, rest, ok = event.CutValue(key); !ok {
			return dst, false
		}
		if v.Kind() == event.KindInt {
			v = event.Int(Ordered(key[1:]))
		}
		dst, key = append(dst, v), rest
	}
	return dst, true
}

// AppendOrdered appends a number in eight bytes that sort as the numbers do, for the keys of a State.
func AppendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// Ordered reads the number that AppendOrdered put at the start of p.
func Ordered(p []byte) int64 { return int64(binary.BigEndian.Uint64(p) ^ 1<<63) }
