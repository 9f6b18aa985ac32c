package disk

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
)

// A segment is one file of frames. Its name holds all that is needed to place and to check them, so a
// listing of the folder is the sparse index, and a file has no header whose damage could cost all of it.
type segment struct {
	name       string
	salt       uint32
	start, end tally
	size       int64
}

const nameFormat = "%020d-%x-%x-%08x.v%d" // first sequence, running totals, salt, version

// unknownEnd is the end of the last segment until its frames have been read.
const unknownEnd = math.MaxUint64

func newSegment(start tally) segment {
	salt := rand.Uint32()
	name := fmt.Sprintf(nameFormat, start.seq+1, start.events, start.bytes, salt, version)
	return segment{name: name, salt: salt, start: start, end: start}
}

// parseSegments picks the segments out of a folder's files, oldest first.
func parseSegments(sizes map[string]int64) ([]segment, error) {
	var segments []segment
	for name, size := range sizes {
		var format int
		_, suffix, _ := strings.Cut(name, ".")
		if _, err := fmt.Sscanf(suffix, "v%d", &format); err == nil && format > version {
			return nil, fmt.Errorf("%s is in format %d, and this release reads format %d: "+
				"run the newer release until the channel is empty, then delete its folder", name, format, version)
		}
		s, first := segment{name: name, size: size, end: tally{seq: unknownEnd}}, uint64(0)
		_, err := fmt.Sscanf(name, nameFormat, &first, &s.start.events, &s.start.bytes, &s.salt, &format)
		if err == nil && first > 0 && name == fmt.Sprintf(nameFormat, first, s.start.events, s.start.bytes, s.salt, version) {
			s.start.seq = first - 1
			segments = append(segments, s)
		}
	}
	slices.SortFunc(segments, func(a, b segment) int {
		return cmp.Or(cmp.Compare(a.start.seq, b.start.seq), strings.Compare(a.name, b.name))
	})
	for i := 1; i < len(segments); i++ {
		segments[i-1].end = segments[i].start
	}
	return segments, nil
}

// above returns the segments that hold sequences above seq.
func above(segments []segment, seq uint64) []segment {
	return segments[sort.Search(len(segments), func(i int) bool { return segments[i].end.seq > seq }):]
}
