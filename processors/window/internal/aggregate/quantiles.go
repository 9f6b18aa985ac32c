package aggregate

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/millrace-io/millrace/event"
)

const (
	// accuracy leaves room to round a result, and stay within 1%. Stored bins depend on it.
	accuracy = 0.005
	// minNumber is the least magnitude that a sketch tells from zero.
	minNumber = 1e-15
)

var (
	bins, _         = mapping.NewLogarithmicMapping(accuracy) // it fails only outside 0 to 1
	lowBin, highBin = int64(bins.Index(minNumber)) - 1, int64(bins.Index(maxNumber)) + 1
)

// quantiles is a DDSketch. It is stored in a form of our own, because the library's decoder neither
// reports damage nor bounds what it allocates.
type quantiles struct {
	negative, positive *store.BufferedPaginatedStore
	zeros, fractions   count
	least, most        extreme
}

func newQuantiles() *quantiles {
	return &quantiles{
		negative: store.NewBufferedPaginatedStore(), positive: store.NewBufferedPaginatedStore(),
		least: extreme{sign: -1}, most: extreme{sign: 1},
	}
}

func (q *quantiles) reset() {
	q.negative.Clear()
	q.positive.Clear()
	q.least.reset()
	q.most.reset()
	q.zeros, q.fractions = 0, 0
}

func (q *quantiles) add(v event.Value) {
	switch f := v.Float(); {
	case f >= minNumber:
		q.positive.Add(bins.Index(f))
	case f <= -minNumber:
		q.negative.Add(bins.Index(-f))
	default:
		q.zeros++
	}
	if v.Kind() == event.KindFloat {
		q.fractions++
	}
	q.least.add(v)
	q.most.add(v)
}

func (q *quantiles) appendTo(dst []byte) []byte {
	dst = q.most.appendTo(q.least.appendTo(q.fractions.appendTo(q.zeros.appendTo(dst))))
	return appendBins(appendBins(dst, q.negative), q.positive)
}

// appendBins writes each bin's count and its distance from the one before, and then a count of zero.
func appendBins(dst []byte, s *store.BufferedPaginatedStore) []byte {
	last := 0
	s.ForEach(func(bin int, n float64) (stop bool) {
		if n > 0 {
			dst, last = binary.AppendVarint(binary.AppendUvarint(dst, uint64(n)), int64(bin-last)), bin
		}
		return false
	})
	return append(dst, 0)
}

func (q *quantiles) merge(r *reader) {
	q.zeros.merge(r)
	q.fractions.merge(r)
	q.least.merge(r)
	q.most.merge(r)
	mergeBins(r, q.negative)
	mergeBins(r, q.positive)
}

func mergeBins(r *reader, s *store.BufferedPaginatedStore) {
	var bin int64
	for n := r.upTo(maxCount); n > 0; n = r.upTo(maxCount) {
		if bin += r.signed(); r.require(lowBin <= bin && bin <= highBin) {
			s.AddWithCount(int(bin), float64(n))
		}
	}
}

// result is by nearest rank: the least value that so many percent of all are not above.
func (q *quantiles) result(c *Call, _ *event.Builder) event.Value {
	below, zeros := q.negative.TotalCount(), float64(q.zeros)
	n := below + zeros + q.positive.TotalCount()
	// The factor keeps a product that should be whole from being rounded up to the next rank.
	rank, f := math.Ceil(c.percent*n/100*(1-1e-15))-1, 0.0
	switch {
	case rank <= 0:
		return q.least.best
	case rank >= n-1:
		return q.most.best
	case rank < below:
		f = -bins.Value(q.negative.KeyAtRank(below - 1 - rank))
	case rank >= below+zeros:
		f = bins.Value(q.positive.KeyAtRank(rank - below - zeros))
	}
	if q.fractions == 0 {
		f = math.Round(f)
	} else {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', 3, 64), 64) // further digits would mean nothing
	}
	switch {
	case f <= q.least.best.Float():
		return q.least.best
	case f >= q.most.best.Float():
		return q.most.best
	}
	return whole(event.Float(f))
}
