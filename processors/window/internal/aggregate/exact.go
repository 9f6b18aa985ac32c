package aggregate

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/millrace-io/millrace/event"
)

type count uint64

func (c *count) reset()                                   { *c = 0 }
func (c *count) add(event.Value)                          { *c++ }
func (c *count) appendTo(dst []byte) []byte               { return binary.AppendUvarint(dst, uint64(*c)) }
func (c *count) merge(r *reader)                          { *c += count(r.upTo(maxCount)) }
func (c *count) result(*Call, *event.Builder) event.Value { return event.Int(int64(*c)) }

// An extreme is a minimum or a maximum, of numbers or times: neither refers to a batch's memory.
type extreme struct {
	sign int
	best event.Value
}

func (x *extreme) reset()                                   { x.best = event.Value{} }
func (x *extreme) appendTo(dst []byte) []byte               { return x.best.AppendEncoded(dst) }
func (x *extreme) result(*Call, *event.Builder) event.Value { return x.best }

func (x *extreme) add(v event.Value) {
	if x.best.IsNull() || compare(v, x.best) == x.sign {
		x.best = v
	}
}

func (x *extreme) merge(r *reader) {
	if v := r.value(); !v.IsNull() && r.require(isNumber(v) || v.Kind() == event.KindTime) {
		x.add(v)
	}
}

// sumBits spans every bit that a sum of floats can have.
const sumBits = 1400

// A sum is exact, and is rounded once, for its result. So the order of its terms does not matter.
type sum struct {
	n         uint64
	high, low uint64    // the ints, in 128 bits
	parts     []float64 // the floats, as Shewchuk's expansion: rising, with no bits in common
}

func (s *sum) reset() { *s = sum{parts: s.parts[:0]} }

func (s *sum) add(v event.Value) {
	if s.n++; v.Kind() == event.KindInt {
		s.addWide(uint64(v.Int()>>63), uint64(v.Int()))
	} else {
		s.addFloat(v.Float())
	}
}

func (s *sum) addWide(high, low uint64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, low, 0)
	s.high += high + carry
}

func (s *sum) addFloat(x float64) {
	kept := s.parts[:0]
	for _, y := range s.parts {
		if math.Abs(x) < math.Abs(y) {
			x, y = y, x
		}
		rounded := x + y
		if lost := y - (rounded - x); lost != 0 {
			kept = append(kept, lost)
		}
		x = rounded
	}
	if s.parts = kept; x != 0 {
		s.parts = append(s.parts, x)
	}
}

func (s *sum) appendTo(dst []byte) []byte {
	dst = binary.AppendVarint(binary.AppendUvarint(dst, s.n), int64(s.high))
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, s.low), uint64(len(s.parts)))
	for _, part := range s.parts {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(part))
	}
	return dst
}

func (s *sum) merge(r *reader) {
	s.n += r.upTo(maxCount)
	s.addWide(uint64(r.signed()), r.upTo(math.MaxUint64))
	for range r.upTo(sumBits) {
		if part := math.Float64frombits(r.word()); r.require(math.Abs(part) <= maxNumber*maxCount) {
			s.addFloat(part)
		}
	}
}

func (s *sum) result(c *Call, _ *event.Builder) event.Value {
	switch fits := len(s.parts) == 0 && s.high == uint64(int64(s.low)>>63); {
	case c.mean && s.n == 0:
		return event.Value{}
	case fits && !c.mean:
		return event.Int(int64(s.low))
	case fits && -maxCount < int64(s.low) && int64(s.low) < maxCount:
		return event.Float(float64(int64(s.low)) / float64(s.n))
	}
	total := new(big.Float).SetPrec(sumBits).SetInt64(int64(s.high))
	total.SetMantExp(total, 64).Add(total, new(big.Float).SetUint64(s.low))
	for _, part := range s.parts {
		total.Add(total, big.NewFloat(part))
	}
	if c.mean {
		total.Quo(total, new(big.Float).SetUint64(s.n))
	} else if n, accuracy := total.Int64(); accuracy == big.Exact && total.IsInt() {
		return event.Int(n)
	}
	f, _ := total.Float64()
	return event.Float(f)
}
