package buffer

import (
	"encoding/binary"
	"iter"
)

// Rows is a run of rows with their folders, as a batch gives them and as a spool stores them. Each is the folder's
// length, the folder, the row's length and the row. A length of a folder is one too high, and 0 for the same as before.
type Rows struct {
	Bytes []byte

	folder []byte // the latest, in Bytes
}

// Reset empties it, and keeps the memory.
func (r *Rows) Reset() { r.Bytes, r.folder = r.Bytes[:0], nil }

// Add appends a copy of a row.
func (r *Rows) Add(folder, row []byte) {
	if len(r.Bytes) > 0 && string(folder) == string(r.folder) {
		r.Bytes = append(r.Bytes, 0)
	} else {
		r.Bytes = append(binary.AppendUvarint(r.Bytes, uint64(len(folder))+1), folder...)
		r.folder = r.Bytes[len(r.Bytes)-len(folder):]
	}
	r.Bytes = append(binary.AppendUvarint(r.Bytes, uint64(len(row))), row...)
}

// each yields the folder of each row, or nil for the same as before, and the row with its length. It sets intact at the end.
func each(data []byte, intact *bool) iter.Seq2[[]byte, []byte] {
	return func(yield func(folder, framed []byte) bool) {
		for first := true; len(data) > 0; first = false {
			var folder []byte
			size, n := binary.Uvarint(data)
			if n <= 0 || size > uint64(len(data)-n) || first && size == 0 {
				return
			}
			if data = data[n:]; size > 0 {
				folder, data = data[:size-1], data[size-1:]
			}
			if size, n = binary.Uvarint(data); n <= 0 || size > uint64(len(data)-n) {
				return
			}
			if n += int(size); !yield(folder, data[:n]) {
				return
			}
			data = data[n:]
		}
		*intact = true
	}
}
