package kafka

import (
	"cmp"
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"github.com/millrace-io/millrace/event"
)

// flumeEncoder writes bare AvroFlumeEvents: a map of strings, then bytes. It orders the map as Java's HashMap
// does, so that the bytes are Flume's.
type flumeEncoder struct {
	headers []flumeHeader
	text    []byte
}

type flumeHeader struct {
	name  []byte
	value event.Value
	hash  uint32
}

func (f *flumeEncoder) append(dst []byte, e event.Event) []byte {
	f.headers = f.headers[:0]
	for name, v := range e.Fields() {
		if !v.IsNull() {
			f.headers = append(f.headers, flumeHeader{name, v, javaHash(name)})
		}
	}
	buckets := uint32(16)
	for len(f.headers) > int(buckets/4*3) {
		buckets *= 2
	}
	slices.SortStableFunc(f.headers, func(a, b flumeHeader) int { return cmp.Compare(a.hash&(buckets-1), b.hash&(buckets-1)) })
	if len(f.headers) > 0 {
		dst = binary.AppendVarint(dst, int64(len(f.headers)))
	}
	for _, h := range f.headers {
		f.text = h.value.AppendTo(f.text[:0])
		dst = appendAvroBytes(appendAvroBytes(dst, h.name), f.text)
	}
	return appendAvroBytes(append(dst, 0), e.Body())
}

func appendAvroBytes(dst, text []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// javaHash is String.hashCode, spread as HashMap spreads it.
func javaHash(name []byte) (h uint32) {
	for _, r := range string(name) {
		if r > 0xffff {
			high, low := utf16.EncodeRune(r)
			h, r = h*31+uint32(high), low
		}
		h = h*31 + uint32(r)
	}
	return h ^ h>>16
}
