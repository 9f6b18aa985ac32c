package columns

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/millrace-io/millrace/event"
)

const secondsPerDay = 24 * 60 * 60

// lend returns a string's text without a copy. It must not be kept.
func lend(v event.Value) string {
	text := v.Bytes()
	return unsafe.String(unsafe.SliceData(text), len(text))
}

// toNumber converts for the types that are stored as whole numbers.
func (s *Shaper) toNumber(b *binding, v event.Value) (n int64, ok bool) {
	if v.Kind() == event.KindString && !b.declared && b.Kind != kindTimestamp {
		return 0, false
	}
	switch b.Kind {
	case kindInt, kindLong:
		n, ok = toLong(v)
		return n, ok && (b.Kind == kindLong || n == int64(int32(n)))
	case kindBoolean:
		if v.Bool() || strings.EqualFold(lend(v), "true") {
			return 1, true
		}
		return 0, v.Kind() == event.KindBool || strings.EqualFold(lend(v), "false")
	case kindTimestamp:
		t, ok := toTime(v)
		return t.UnixMicro(), ok
	case kindDate:
		if text := lend(v); len(text) == len(time.DateOnly) {
			t, err := time.Parse(time.DateOnly, text)
			return t.Unix() / secondsPerDay, err == nil
		}
		t, ok := toTime(v)
		year, month, day := t.In(s.zone).Date()
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay, ok
	default:
		return 0, false
	}
}

func toLong(v event.Value) (int64, bool) {
	switch v.Kind() {
	case event.KindFloat:
		f := v.Float()
		return int64(f), f == math.Trunc(f) && math.Abs(f) <= 1<<53 // a larger one has probably lost digits
	case event.KindString:
		n, err := strconv.ParseInt(lend(v), 10, 64)
		return n, err == nil
	default:
		return v.Int(), v.Kind() == event.KindInt
	}
}

func toDouble(v event.Value, declared bool) (float64, bool) {
	switch v.Kind() {
	case event.KindInt:
		f := v.Float()
		return f, f < 1<<63 && int64(f) == v.Int()
	case event.KindString:
		f, err := strconv.ParseFloat(lend(v), 64)
		lostDigits := math.Abs(f) >= 1<<53 && !strings.ContainsAny(lend(v), ".eE")
		return f, declared && err == nil && !lostDigits
	default:
		return v.Float(), v.Kind() == event.KindFloat
	}
}

func toTime(v event.Value) (time.Time, bool) {
	if v.Kind() != event.KindString {
		return v.Time(), v.Kind() == event.KindTime
	}
	t, err := time.Parse(time.RFC3339Nano, lend(v))
	return t, err == nil
}

// fitsJSON reports whether AppendJSON keeps all of a value.
func fitsJSON(v event.Value) bool {
	for _, item := range v.Items() {
		if !fitsJSON(item) {
			return false
		}
	}
	for key, member := range v.Members() {
		if !utf8.Valid(key) || !fitsJSON(member) {
			return false
		}
	}
	return utf8.Valid(v.Bytes()) && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
}

func misfit(what string, b *binding, v event.Value) error {
	remedy := "convert or remove the field before the sink, or give it a new column of another type, with NAME=FIELD TYPE in columns"
	switch {
	case !utf8.Valid(v.Bytes()):
		remedy = "it is not UTF-8, so set the source's charset, or give the field a column of type binary"
	case what != "column":
		remedy = "convert the field before the sink, or write to a new path with the key declared as string"
	case b.Kind == kindTimestamp || b.Kind == kindDate:
		remedy = "parse it as a time before the sink, or write it like 2026-01-02T15:04:05Z"
	case v.Kind() == event.KindString && !b.declared && b.Kind <= kindDouble:
		remedy = "text is converted only if columns declares the type; or " + remedy
	}
	return fmt.Errorf("%s %q is of type %s, and cannot hold the %s %s: %s", what, b.label, b.Kind, v.Kind(), show(v), remedy)
}

// show gives the start of a value, on one line.
func show(v event.Value) string {
	text, more := v.String(), ""
	if v.Kind() == event.KindFloat {
		return fmt.Sprint(v.Float())
	}
	if len(text) > 60 {
		text, more = text[:60], "..."
	}
	if v.Kind() == event.KindString {
		return strconv.Quote(text) + more
	}
	return strings.ToValidUTF8(text, "") + more
}
