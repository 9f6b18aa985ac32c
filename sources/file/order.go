package file

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// placeNewcomers gives the new generations their places in their logs.
func (s *source) placeNewcomers() {
	slices.SortFunc(s.newcomers, func(a, b *generation) int {
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), compareNames(string(a.Path), string(b.Path)))
	})
	for _, g := range s.newcomers {
		lg := s.logNamed(logOf(string(g.Live)))
		at := len(lg.generations)
		for i, other := range slices.Backward(lg.generations) {
			if g.precedes(other) {
				at = i
			} else if other.present() && !other.deleted {
				break
			}
		}
		g.log, lg.generations = lg, slices.Insert(lg.generations, at, g)
		for i := max(at, 1); i < len(lg.generations); i++ {
			lg.generations[i].Sequence = lg.generations[i-1].Sequence + 1
			s.touch(lg.generations[i])
		}
		// The id is made of what a replay would find again, and what no other generation has.
		g.id = cmp.Or(g.id, strconv.FormatUint(xxhash.Sum64(fmt.Appendf(nil, "%s %d %d %d", lg.origin, g.Sequence, g.Ino, g.Born)), 16))
		s.byID[g.id] = g
		s.touch(g)
	}
	s.newcomers = nil
}

// precedes reports whether a new generation is older than one that has its place. A copy can be found
// after its successor, since a truncation does not show while all that is known of a file is its banner.
func (g *generation) precedes(other *generation) bool {
	if !g.Rotated || g.Live != other.Live || !other.present() {
		return false
	}
	return other.live() || g.Modified <= other.Modified && compareNames(string(g.Path), string(other.Path)) < 0
}

// displace takes a generation out of its log.
func (s *source) displace(g *generation) {
	lg := g.log
	if lg.generations = slices.DeleteFunc(lg.generations, func(other *generation) bool { return other == g }); len(lg.generations) == 0 {
		delete(s.logs, lg.name)
	}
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
