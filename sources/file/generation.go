package file

import (
	"container/list"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

// printSize is how many bytes a fingerprint covers at most.
const printSize = 4096

// fingerprint recognises some bytes.
type fingerprint struct {
	Len int    `json:"len"`
	Sum uint64 `json:"sum,string"`
}

func printOf(p []byte) fingerprint { return fingerprint{len(p), xxhash.Sum64(p)} }

// begins reports whether p begins with the bytes.
func (f fingerprint) begins(p []byte) bool {
	return f.Len == 0 || len(p) >= f.Len && printOf(p[:f.Len]) == f
}

// bytesBefore returns the printSize bytes before an offset, or fewer at the start or past the end.
func bytesBefore(r io.ReaderAt, offset int64) ([]byte, error) {
	n := min(offset, printSize)
	return readAt(r, make([]byte, n), offset-n)
}

// A generation is the text that was written to a log between two rotations, in whatever file it is now.
// It is present (in the file at Path, or in a deleted one that is held open), missing (until the next
// scan has looked for it), or gone.
type generation struct {
	record
	id  string // empty until it has its place in a log
	log *log

	missing    bool
	unreadable bool
	deleted    bool
	seenIn     int    // the latest scan that listed it
	foundIn    int    // the scan that found it, for as long as an older one may have escaped the scans
	opening    []byte // what Head is of, while it is open or missing

	content *content // nil while it is closed
	inOpen  *list.Element

	due       bool        // it may hold something to send
	pending   bool        // it ends in something that is not an event yet
	flushed   lines.Flush // the most that was asked of the decoder for that
	changedAt time.Time
	checked   int64 // its size when its content was last checked; a later one may be a successor's
	trusted   bool  // it was verified so long after its last change that the next will show in its stamp
	warned    bool
	puttingBy bool  // in a spool: it is waiting for delivery, to be put away
	stuck     error // why it could not be
}

func (g *generation) present() bool { return !g.missing && g.Gone == 0 }

// live reports whether it is where its log is written.
func (g *generation) live() bool { return !g.Rotated && !g.deleted }

// unread returns how many bytes it is known to have left. For a compressed file, that is a guess.
func (g *generation) unread() int64 {
	if !g.Compressed {
		return max(g.Size-g.Offset, 0)
	}
	if g.Whole {
		return 0
	}
	return max(g.Size-g.Offset, g.Size/8)
}

// isIn reports whether c has the generation's text: its head, and what comes before its position.
func (g *generation) isIn(c *content, opening []byte) (bool, error) {
	if !g.Head.begins(opening) {
		return false, nil
	}
	tail, err := bytesBefore(c, g.Offset)
	return len(tail) == g.Tail.Len && g.Tail.begins(tail), err
}

// noteOpening lets the head grow with a short file.
func (g *generation) noteOpening(opening []byte) {
	if len(opening) > g.Head.Len {
		g.Head = printOf(opening)
	}
	if len(opening) > len(g.opening) {
		g.opening = append(g.opening[:0], opening...)
	}
}

// moveTo sets the position, without sending what lies before it.
func (g *generation) moveTo(c *content, offset int64) error {
	tail, err := bytesBefore(c, offset)
	if err != nil {
		return err
	}
	if int64(len(tail)) < min(offset, printSize) {
		return errReplaced
	}
	g.Offset, g.Tail = offset, printOf(tail)
	return nil
}

// A log is the generations that are read in order, oldest first.
type log struct {
	name        string
	origin      string // with the host
	generations []*generation
	queued      bool
}
