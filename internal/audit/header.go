// Package audit makes and checks the chain that shows whether a topic has every record that was meant for it.
//
// The agent links events as they leave a source's processors (chains.go), a sink turns each link into a
// header (header.go), and a ledger adds the headers up (ledger.go, report.go).
//
// Invariants:
//   - A chain is the events of one stream that one source gives one channel for one topic. Each covers the
//     points after its predecessor's, up to its own. So a whole chain covers every point once.
//   - Links are made before the channels, so whatever a channel or a sink loses leaves a gap, and whatever
//     a sink sends again has the same header.
//   - Where a chain ends is stored with the position of the same batch, so a replay makes the same links.
//     If it is not known, the next link says so.
package audit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/event"
)

const (
	// HeaderName is the Kafka header. docs/audit.md has the format of its value.
	HeaderName = "millrace-audit"
	// RefusalsTopic has a record for each one that was refused for good, with its header as the key.
	RefusalsTopic = "millrace-audit"

	version = "1"
	// A link is a plan's mark, and then the header up to its chain.
	markSize = 4
)

// A point is a place in a chain: the furthest end of its events so far, and how many events have come since the
// one that reached it. Such events are parts with one origin, or a container's interleaved lines.
type point struct{ at, since int64 }

func (p point) compare(q point) int {
	return cmp.Or(cmp.Compare(p.at, q.at), cmp.Compare(p.since, q.since))
}

func (p point) before(q point) bool { return p.at < q.at || p.at == q.at && p.since < q.since }

// next returns the point of the event that follows p and has this end.
func (p point) next(end int64) point {
	if end > p.at {
		return point{end, 0}
	}
	return point{p.at, p.since + 1}
}

// appendLink appends all of a link but its chain.
func appendLink(dst []byte, mark [markSize]byte, start, end int64, previous point, first bool) []byte {
	dst = append(append(dst, mark[:]...), version+" "...)
	dst = append(strconv.AppendInt(dst, start, 10), ' ')
	dst = append(strconv.AppendInt(dst, end-start, 10), ' ')
	if first {
		return append(dst, "- 0 "...)
	}
	dst = append(strconv.AppendInt(dst, start-previous.at, 10), ' ')
	return append(strconv.AppendInt(dst, previous.since, 10), ' ')
}

// Stamper makes one sink's headers, on one goroutine.
type Stamper struct {
	mark [markSize]byte
	// Of the latest event:
	stream, escaped string
}

// NewStamper returns the Stamper of a sink.
func NewStamper(s Sink) *Stamper { return &Stamper{mark: markOf(s)} }

var escaper = strings.NewReplacer("%", "%25", " ", "%20")

// Append appends the header of an event, or nothing if it has no link. scattered says that the events of its
// stream may go to several partitions.
func (s *Stamper) Append(dst []byte, e event.Event, scattered bool) []byte {
	link, origin := e.Link(), e.Origin()
	if len(link) <= markSize {
		return dst
	}
	if origin.Stream != s.stream {
		s.stream, s.escaped = origin.Stream, escaper.Replace(origin.Stream)
	}
	dst = append(append(dst, link[markSize:]...), ' ')
	dst = append(append(dst, s.escaped...), ' ')
	switch shared := [markSize]byte(link) != s.mark; {
	case scattered && shared:
		dst = append(dst, "pt "...)
	case scattered:
		dst = append(dst, "p "...)
	case shared:
		dst = append(dst, "t "...)
	default:
		dst = append(dst, "- "...)
	}
	return append(dst, origin.Log...)
}

// A header is a header's value. Its bytes are those that it was parsed from.
type header struct {
	start int64
	// It covers the points after from, up to to.
	from, to point
	// first says that no predecessor is known.
	first bool
	// scattered and shared say that other records of the chain may be in other partitions, and in other topics.
	scattered, shared bool
	// key is the chain and the stream.
	key, stream, log []byte
}

var errMalformed = errors.New("it is malformed")

// parse reads a header's value. It allocates only for an error.
func (h *header) parse(value []byte) error {
	var words [8][]byte
	rest := value
	for i := range words {
		end := bytes.IndexByte(rest, ' ')
		if end <= 0 {
			return errMalformed
		}
		words[i], rest = rest[:end], rest[end+1:]
		if i == 0 && string(words[0]) != version {
			if n, ok := number(words[0]); ok && n > 1 {
				return fmt.Errorf("it has version %d: use the newer Millrace that wrote it", n)
			}
			return errMalformed
		}
	}
	start, hasStart := number(words[1])
	length, hasLength := number(words[2])
	back, hasBack := number(words[3])
	since, hasSince := number(words[4])
	first := string(words[3]) == "-"
	if !hasStart || !hasLength || !hasBack && !first || !hasSince || since < 0 {
		return errMalformed
	}
	keyEnd := len(value) - len(rest) - len(words[7]) - 2
	*h = header{
		start: start, from: point{start - back, since}, first: first,
		scattered: bytes.IndexByte(words[7], 'p') >= 0, shared: bytes.IndexByte(words[7], 't') >= 0,
		key: value[keyEnd-len(words[6])-1-len(words[5]) : keyEnd], stream: words[6], log: rest,
	}
	h.to = h.from.next(start + length)
	return nil
}

// number reads a decimal that is small enough for two to be added.
func number(text []byte) (n int64, ok bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	for _, c := range digits {
		if c < '0' || c > '9' || n >= math.MaxInt64/20 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if negative {
		n = -n
	}
	return n, len(digits) > 0
}
