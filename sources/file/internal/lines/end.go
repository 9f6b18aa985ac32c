package lines

import (
	"fmt"
	"io"
)

// searchBlock is even, so that blocks keep the alignment of UTF-16.
const searchBlock = 16 << 10

// StateAtEnd returns the State for a reader that skips to the end of the file that starts with head.
func (d *Decoder) StateAtEnd(head []byte) State {
	bom, _ := cutBOM(head)
	return State{BOM: bom}
}

// LastLineEnd returns the offset after the last complete line of a file, and the State there. If the
// unfinished line after it is longer than Window, it returns size instead. A shorter file that has no
// complete line yet is to be read from 0.
func (d *Decoder) LastLineEnd(r io.ReaderAt, size int64) (int64, State, error) {
	block := make([]byte, min(size, searchBlock))
	head := block[:min(len(block), len(bomUTF8))]
	if n, err := r.ReadAt(head, 0); n < len(head) {
		return 0, State{}, fmt.Errorf("read the start of the file: %w", err)
	}
	st := d.StateAtEnd(head)
	newline := d.codecFor(st.BOM).newline()
	unit := int64(len(newline))
	floor := max(size-int64(d.window), 0) / unit * unit
	for end := size / unit * unit; end > floor; {
		start := max(end-searchBlock, floor)
		p := block[:end-start]
		if n, err := r.ReadAt(p, start); n < len(p) {
			return 0, State{}, fmt.Errorf("look for the last line ending: %w", err)
		}
		for ; end > start; end -= unit {
			if string(p[end-start-unit:end-start]) == newline {
				return end, st, nil
			}
		}
	}
	if floor == 0 {
		return 0, State{}, nil
	}
	st.File.Unterminated = true
	return size, st, nil
}
