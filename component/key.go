package component

import (
	"encoding/binary"
	"math"

	"github.com/millrace-io/millrace/event"
)

// ValueOf returns the value at p. Where the event has no such field, body, key and time are its own.
func ValueOf(e event.Event, p event.Path) event.Value {
	v := e.Get(p)
	if !v.IsNull() {
		return v
	}
	switch p.String() {
	case "body":
		return event.Bytes(e.Body())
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
// float is the same as its int. The bytes never change from release to release, so they may be stored.
func AppendKey(dst []byte, e event.Event, by []event.Path) []byte {
	for _, p := range by {
		v := ValueOf(e, p)
		if f := v.Float(); v.Kind() == event.KindFloat && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			v = event.Int(int64(f))
		}
		dst = v.AppendEncoded(dst)
	}
	return dst
}

// KeyValues appends the values that AppendKey made a key of. They refer to the key's bytes. It reports false if
// the bytes are no key.
func KeyValues(dst []event.Value, key []byte) (_ []event.Value, ok bool) {
	for len(key) > 0 {
		var v event.Value
		if v, key, ok = event.CutValue(key); !ok {
			return dst, false
		}
		dst = append(dst, v)
	}
	return dst, true
}

// AppendOrdered appends a number in eight bytes that sort as the numbers do, for the keys of a State.
func AppendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// Ordered reads the number that AppendOrdered put at the start of p.
func Ordered(p []byte) int64 { return int64(binary.BigEndian.Uint64(p) ^ 1<<63) }
