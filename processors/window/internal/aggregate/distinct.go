package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/event"
)

const (
	precision = 14
	registers = 1 << precision
	maxRank   = 64 - precision + 1
	// exactValues hashes take as much room as the registers.
	exactValues = registers / 8
	// sketched is stored in place of the number of hashes.
	sketched = exactValues + 1
)

// A distinct keeps its values' hashes while they are few, and then a HyperLogLog of them.
type distinct struct {
	hashes  []uint64 // with repeats, until settle
	ranks   []byte   // empty while it is exact
	encoded []byte
}

func (d *distinct) reset() { d.hashes, d.ranks = d.hashes[:0], d.ranks[:0] }

func (d *distinct) add(v event.Value) {
	if v.Kind() == event.KindString {
		d.addHash(xxhash.Sum64(v.Bytes()))
		return
	}
	d.encoded = v.AppendEncoded(d.encoded[:0])
	d.addHash(^xxhash.Sum64(d.encoded)) // no string is taken for it
}

func (d *distinct) addHash(hash uint64) {
	if len(d.ranks) > 0 {
		rank := &d.ranks[hash>>(64-precision)]
		*rank = max(*rank, byte(min(bits.LeadingZeros64(hash<<precision)+1, maxRank)))
	} else if d.hashes = append(d.hashes, hash); len(d.hashes) > 2*exactValues {
		d.settle()
	}
}

func (d *distinct) settle() {
	slices.Sort(d.hashes)
	if d.hashes = slices.Compact(d.hashes); len(d.hashes) > exactValues {
		d.sketch()
	}
}

func (d *distinct) sketch() {
	d.ranks = append(d.ranks, make([]byte, registers-len(d.ranks))...)
	for _, hash := range d.hashes {
		d.addHash(hash)
	}
	d.hashes = d.hashes[:0]
}

func (d *distinct) appendTo(dst []byte) []byte {
	if d.settle(); len(d.ranks) > 0 {
		return append(binary.AppendUvarint(dst, sketched), d.ranks...)
	}
	dst = binary.AppendUvarint(dst, uint64(len(d.hashes)))
	for _, hash := range d.hashes {
		dst = binary.LittleEndian.AppendUint64(dst, hash)
	}
	return dst
}

func (d *distinct) merge(r *reader) {
	n := r.upTo(sketched)
	if n < sketched {
		for range n {
			d.addHash(r.word())
		}
		return
	}
	d.sketch()
	for i, rank := range r.bytes(registers) {
		d.ranks[i] = max(d.ranks[i], min(rank, maxRank))
	}
}

// result uses Ertl's estimator (arXiv:1702.01284), which needs no tables of bias. Its term for full
// registers is left out: that matters only near 2^64 values.
func (d *distinct) result(*Call, *event.Builder) event.Value {
	if d.settle(); len(d.ranks) == 0 {
		return event.Int(int64(len(d.hashes)))
	}
	var having [maxRank + 1]float64
	for _, rank := range d.ranks {
		having[rank]++
	}
	z := 0.0
	for rank := maxRank; rank > 0; rank-- {
		z = (z + having[rank]) / 2
	}
	empty := having[0] / registers
	sigma := empty
	for weight := 1.0; empty > 0 && empty < 1; weight *= 2 {
		empty *= empty
		sigma += empty * weight
	}
	estimate := registers * registers / (2 * math.Ln2) / (z + registers*sigma)
	return event.Int(int64(math.Round(min(max(estimate, exactValues+1), maxCount))))
}
