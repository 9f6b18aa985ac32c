package event

import (
	"math"
	"strconv"
	"time"
)

// Kind is the type of a Value. The numbers are part of stored formats and never change.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindTime
	KindString
	KindList
	KindObject
)

func (k Kind) String() string {
	names := [...]string{"null", "bool", "int", "float", "time", "string", "list", "object"}
	if int(k) >= len(names) {
		return "kind " + strconv.Itoa(int(k))
	}
	return names[k]
}

func (k Kind) hasData() bool { return k >= KindString && k <= KindObject }

// Value is null, a bool, an int64, a float, a time, a string, a list or an object. The zero Value is
// null. Strings, lists and objects refer to bytes elsewhere, and are valid as long as those are.
type Value struct {
	data string // not a slice, so that a Value is four words and stays in registers
	num  uint64
	kind Kind
}

// Bool returns a bool value.
func Bool(v bool) Value {
	if v {
		return Value{kind: KindBool, num: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an int value.
func Int(v int64) Value { return Value{kind: KindInt, num: uint64(v)} }

// Float returns a float value.
func Float(v float64) Value { return Value{kind: KindFloat, num: math.Float64bits(v)} }

// Time returns a time value. A time that is not InRange becomes the nearest one that is.
func Time(v time.Time) Value { return Value{kind: KindTime, num: uint64(nanos(v))} }

// String returns a string value.
func String(v string) Value { return Value{kind: KindString, data: v} }

// Bytes returns a string value that refers to v. It need not be valid UTF-8.
func Bytes(v []byte) Value { return Value{kind: KindString, data: view(v)} }

// InRange reports whether an event can hold t: nanoseconds in 64 bits span the years 1678 to 2261.
func InRange(t time.Time) bool {
	const limit = math.MaxInt64 / int64(time.Second)
	s := t.Unix()
	return -limit < s && s < limit
}

func nanos(t time.Time) int64 {
	switch {
	case InRange(t):
		return t.UnixNano()
	case t.Unix() < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Bool returns a bool, and false for any other kind.
func (v Value) Bool() bool { return v.kind == KindBool && v.num != 0 }

// Int returns an int, and 0 for any other kind.
func (v Value) Int() int64 {
	if v.kind != KindInt {
		return 0
	}
	return int64(v.num)
}

// Float returns a float or an int as a float, and 0 for any other kind.
func (v Value) Float() float64 {
	if v.kind == KindFloat {
		return math.Float64frombits(v.num)
	}
	return float64(v.Int())
}

// Time returns a time in UTC, and the zero time for any other kind.
func (v Value) Time() time.Time {
	if v.kind != KindTime {
		return time.Time{}
	}
	return time.Unix(0, int64(v.num)).UTC()
}

// Bytes lends a string's bytes, and returns nil for any other kind.
func (v Value) Bytes() []byte {
	if v.kind != KindString {
		return nil
	}
	return viewBytes(v.data)
}

// AppendTo appends the value as text: a string as it is, null as nothing, a time in RFC 3339, and
// anything else as JSON.
func (v Value) AppendTo(dst []byte) []byte {
	switch v.kind {
	case KindNull:
		return dst
	case KindString:
		return append(dst, v.data...)
	case KindTime:
		return v.Time().AppendFormat(dst, time.RFC3339Nano)
	default:
		return v.AppendJSON(dst)
	}
}

// String returns a copy of the text that AppendTo gives.
func (v Value) String() string { return string(v.AppendTo(nil)) }
