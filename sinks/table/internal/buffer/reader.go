package buffer

import (
	"encoding/binary"
	"io"
	"slices"
)

const readSize = 256 << 10

// Reader reads a folder's rows in order. Its buffer may spill meanwhile, but must not be added to. The zero Reader
// is ready for Start, and keeps its memory from one folder to the next.
type Reader struct {
	folder       *Folder
	data, unread []byte
	// at is how far the folder has been read. The extent of that index starts at extentAt, and the page, unless it is
	// noPage, at pageAt.
	at, extentAt, pageAt int64
	extent               int
	page                 int32
}

// Start goes to the first row of a folder.
func (r *Reader) Start(f *Folder) {
	if len(r.data) != readSize { // or else one huge row would be paid for from then on
		r.data = make([]byte, readSize)
	}
	*r = Reader{folder: f, data: r.data, page: noPage}
}

// Next lends the next row until it is called again. It returns io.EOF after the last.
func (r *Reader) Next() ([]byte, error) {
	for {
		size, n := binary.Uvarint(r.unread)
		end := n + int(size)
		if n > 0 && end <= len(r.unread) {
			row := r.unread[n:end]
			r.unread = r.unread[end:]
			return row, nil
		}
		if end > len(r.data) {
			r.data = slices.Grow(r.data, end-len(r.data))[:end]
		}
		kept := copy(r.data, r.unread)
		n, err := r.read(r.data[kept:])
		if err != nil {
			return nil, err
		}
		r.unread = r.data[:kept+n]
	}
}

func (r *Reader) read(to []byte) (n int, err error) {
	f, p := r.folder, r.folder.buffer.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.at == f.bytes {
		return 0, io.EOF
	}
	if r.at < f.spilled {
		for r.at >= r.extentAt+f.extents[r.extent].n {
			r.extentAt, r.extent = r.extentAt+f.extents[r.extent].n, r.extent+1
		}
		e, skip := f.extents[r.extent], r.at-r.extentAt
		to = to[:min(int64(len(to)), e.n-skip)]
		r.at += int64(len(to))
		return len(to), f.buffer.transfer(p.file.file.ReadAt, to, e.at+skip)
	}
	// A spill takes all pages, so if there are any, they are those that were there before.
	if r.page == noPage {
		r.page, r.pageAt = f.head, f.spilled
	}
	for n < len(to) && r.at < f.bytes {
		if r.at == r.pageAt+pageSize {
			r.page, r.pageAt = p.next[r.page], r.at
		}
		copied := copy(to[n:], f.filled(r.page)[r.at-r.pageAt:])
		n, r.at = n+copied, r.at+int64(copied)
	}
	return n, nil
}
