package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

// defaultBlock is how much is read at a time.
const defaultBlock = 256 << 10

// A block is the bytes at a generation's position, after those that its tail is of.
type block struct {
	bytes []byte
	atEnd bool
	cut   error // why a compressed file ends early
}

// read makes a batch of a generation's next block. It returns nil if that holds no whole event.
func (s *source) read(g *generation, flush lines.Flush, now time.Time) *delivery {
	if !s.open(g) {
		return nil
	}
	for size := s.blockSize; ; size = min(2*size, s.decoder.Window()) {
		blk, err := s.readBlock(g, size)
		if err != nil {
			s.stumble(g, err)
			return nil
		}
		asked := lines.Growing
		if blk.atEnd {
			if asked = flush; g.Compressed && blk.cut == nil {
				asked = lines.Finished
			}
		}
		if s.spare == nil {
			s.spare = s.in.NewBatch()
		}
		b, before := s.spare, g.State
		b.Reset()
		b.Begin(g.log.origin, g.id, now)
		b.SetCommon("file", event.String(string(g.Live)))
		s.decoder.SetPathFields(b, string(g.Live))
		if s.NameField != "" {
			b.SetCommon(s.NameField, event.String(filepath.Base(string(g.Live))))
		}
		text := blk.bytes[g.Tail.Len:]
		result := s.decoder.Decode(b, text, g.Offset, &g.State, asked)
		if result.Warning != nil && !g.warned {
			g.warned = true
			s.env.Log.Warn().Str("file", string(g.Path)).Msg(result.Warning.Error())
		}
		if result.Consumed == 0 && !blk.atEnd && size < s.decoder.Window() {
			continue
		}

		if s.OffsetField != "" {
			name := []byte(s.OffsetField)
			for i := range b.Len() {
				b.At(i).SetField(name, event.Int(b.At(i).Origin().Start))
			}
		}
		end := g.Tail.Len + result.Consumed
		g.Offset, g.Tail = g.Offset+int64(result.Consumed), printOf(blk.bytes[max(end-printSize, 0):end])
		if g.due = !blk.atEnd || result.More; !g.due {
			g.pending, g.flushed = result.Consumed < len(text), asked
			s.reachEnd(g, blk.cut, asked)
			s.closeIfIdle(g, now)
		} else if b.Len() == 0 && result.Consumed > 0 && text[result.Consumed-1] == 0 {
			s.skipHole(g)
		}
		if result.Consumed == 0 && g.State == before {
			return nil
		}
		s.behind = max(s.behind-int64(result.Consumed), 0)
		s.in.SetBehind(s.behind)
		s.touch(g)
		s.spare = nil
		return &delivery{batch: b}
	}
}

// readBlock reads at a generation's position, and checks that this is still the generation's text. The
// tail comes in the same read, and the head is read afterwards, so that no truncation can slip between.
func (s *source) readBlock(g *generation, size int) (blk block, err error) {
	if !g.Compressed {
		size = int(min(int64(size), g.Size-g.Offset))
	}
	want := g.Tail.Len + max(size, 0)
	if len(s.buffer) < want {
		s.buffer = make([]byte, max(want, printSize+s.blockSize))
	}
	blk.bytes, err = readAt(g.content, s.buffer[:want], g.Offset-int64(g.Tail.Len))
	if g.Compressed {
		if _, failed := errors.AsType[*fs.PathError](err); failed || s.ctx.Err() != nil {
			return blk, errors.Join(err, s.ctx.Err())
		}
		blk.atEnd, blk.cut = len(blk.bytes) < want, err
		if !g.Tail.begins(blk.bytes) {
			return blk, errReplaced
		}
		return blk, nil
	}

	var opening []byte
	if err == nil {
		opening, err = readAt(g.content, s.scratch[:], 0)
	}
	if err != nil {
		return blk, err
	}
	if len(blk.bytes) < want || !g.Tail.begins(blk.bytes) || !g.Head.begins(opening) {
		return blk, errReplaced
	}
	g.checked = g.Size
	g.noteOpening(opening)
	blk.atEnd = g.Offset+int64(size) >= g.Size
	return blk, nil
}

// reachEnd notes that a compressed file has been read. One that is cut short may still be being written.
func (s *source) reachEnd(g *generation, cut error, asked lines.Flush) {
	if !g.Compressed {
		return
	}
	g.content.rewind()
	if cut != nil && asked != lines.Finished {
		g.pending = true
		return
	}
	if cut != nil {
		if errors.Is(cut, io.ErrUnexpectedEOF) {
			cut = errors.New("it is cut short")
		}
		g.Damaged = true
		s.env.Report.Lost("damaged", fmt.Errorf("%s can be unpacked only up to byte %d: %w", g.Path, g.Offset, cut))
	}
	g.Whole = true
	s.touch(g)
}

// skipHole moves past a hole without reading it.
func (s *source) skipHole(g *generation) {
	if end := g.content.dataFrom(g.Offset); end > g.Offset && end <= g.Size {
		if err := g.moveTo(g.content, end); err != nil {
			s.stumble(g, err)
		}
	}
}
