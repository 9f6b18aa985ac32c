package framing

import (
	"io"

	"github.com/millrace-io/millrace/event"
)

const readSize = 128 << 10

// A Reader cuts what an io.Reader gives into events. Read blocks and Fill does not, so that a batch is
// begun only when there is something for it:
//
//	for {
//		err := r.Read()
//		b := in.NewBatch()
//		b.Begin(log, stream, time.Now())
//		r.Fill(b, err != nil)
//		// Report r.Warning() if there is one. Send b unless it is empty. Return after err.
//	}
type Reader struct {
	splitter Splitter
	from     io.Reader
	buf      []byte // read, and not used yet
}

// NewReader returns a Reader for bodies of at most limit bytes.
func NewReader(from io.Reader, mode Mode, limit int) *Reader {
	return &Reader{splitter: NewSplitter(mode, limit), from: from}
}

// Read reads once, and returns the io.Reader's error. Fill must follow, after an error too.
func (r *Reader) Read() error {
	if cap(r.buf)-len(r.buf) < readSize/2 {
		r.buf = append(make([]byte, 0, 2*len(r.buf)+readSize), r.buf...)
	}
	n, err := r.from.Read(r.buf[len(r.buf):min(cap(r.buf), len(r.buf)+readSize)])
	r.buf = r.buf[:len(r.buf)+n]
	return err
}

// Fill adds the messages that are complete to b's current run. With end, it adds an unfinished one too.
func (r *Reader) Fill(b *event.Batch, end bool) {
	if used := r.splitter.Split(b, r.buf, end); used > 0 {
		r.buf = r.buf[:copy(r.buf, r.buf[used:])]
	}
}

// Warning is Splitter.Warning.
func (r *Reader) Warning() error { return r.splitter.Warning() }
