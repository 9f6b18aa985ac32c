package file

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// placeArrivals gives the new generations their places in their logs, and checks those of the ones that have moved.
func (s *source) placeArrivals() {
	slices.SortFunc(s.arrivals, func(a, b *generation) int {
		return compareAges(a.stamp, b.stamp, string(a.Path), string(b.Path))
	})
	logs := map[*log]bool{}
	for _, g := range s.arrivals {
		if g.log == nil {
			g.log = s.logNamed(logOf(string(g.Live)))
			g.log.generations = append(g.log.generations, g)
		}
		logs[g.log] = true
	}
	s.arrivals = nil
	for lg := range logs {
		lg.reorder()
		for i, g := range lg.generations {
			if i > 0 && g.Sequence <= lg.generations[i-1].Sequence {
				g.Sequence = lg.generations[i-1].Sequence + 1
				s.touch(g)
			}
			if g.id == "" {
				g.id = s.freeID(g)
				s.byID[g.id] = g
				s.touch(g)
			}
		}
	}
}

// freeID makes an id of what a replay would find again. Inodes and places are both used anew, so it may be taken.
func (s *source) freeID(g *generation) string {
	for sum := xxhash.Sum64(fmt.Appendf(nil, "%s %d %d %d", g.log.origin, g.Sequence, g.Ino, g.Born)); ; sum++ {
		if id := strconv.FormatUint(sum, 16); s.byID[id] == nil {
			return id
		}
	}
}

// reorder keeps the order in which the generations were found, unless their files plainly have another.
// That happens to one that is known only by a banner or a hole, as it fits its successors too.
func (lg *log) reorder() {
	for i, g := range lg.generations {
		if !g.present() {
			continue
		}
		to := i
		for j, other := range slices.Backward(lg.generations[:i]) {
			if other.present() && g.precedes(other) {
				to = j
			} else if other.present() {
				break
			}
		}
		copy(lg.generations[to+1:i+1], lg.generations[to:i])
		lg.generations[to] = g
	}
}

// precedes needs both time and name: a compressor may change the one, and some loggers count upwards.
func (g *generation) precedes(other *generation) bool {
	switch {
	case g.live() || g.Live != other.Live:
		return false
	case other.live():
		return true
	case g.deleted || other.deleted: // its name is out of date
		return g.Modified < other.Modified
	}
	return g.Modified <= other.Modified && compareNames(string(g.Path), string(other.Path)) < 0
}

// compareAges orders files from old to new, by their names where their times are the same.
func compareAges(a, b stamp, pathA, pathB string) int {
	if a.Modified != b.Modified {
		return cmp.Compare(a.Modified, b.Modified)
	}
	return compareNames(pathA, pathB)
}

func rank(last bool) int {
	if last {
		return 1
	}
	return 0
}

func (s *source) logNamed(name string) *log {
	if s.logs[name] == nil {
		s.logs[name] = &log{name: name, origin: s.env.Host + ":" + name}
	}
	return s.logs[name]
}
