package journald

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	// maxEntry is how many bytes of one entry's values are kept. A core dump in the journal has far more.
	maxEntry = 16 << 20
	// maxFields is above journald's own limit of 1,024 and the fields that it adds.
	maxFields = 2048
	maxName   = 256
	readSize  = 64 << 10
)

// An entry is one record of the journal. All of it is valid until the next is read.
type entry struct {
	data   []byte
	fields []field
	cut    int64 // bytes that were past a limit
	// unended says that journalctl has given up on it.
	unended bool
}

// incomplete reports whether journalctl could not read all of the entry. It then shows the cursor, the times and the boot.
func (e *entry) incomplete() bool {
	return e.unended || !slices.ContainsFunc(e.fields, func(f field) bool {
		return !bytes.HasPrefix(e.name(f), []byte("__")) && string(e.name(f)) != "_BOOT_ID"
	})
}

// A field's name is data[start:value], and its value data[value:end].
type field struct{ start, value, end int }

func (e *entry) name(f field) []byte  { return e.data[f.start:f.value] }
func (e *entry) value(f field) []byte { return e.data[f.value:f.end] }

// get returns the first value of a field, or nil.
func (e *entry) get(name string) []byte {
	for _, f := range e.fields {
		if f.value-f.start == len(name) && string(e.name(f)) == name {
			return e.value(f)
		}
	}
	return nil
}

// exportReader reads the Journal Export Format. A field is NAME=text, or its name, a newline, a length
// in 64 bits and any bytes. A newline follows each field, and an empty line each entry.
type exportReader struct {
	in *bufio.Reader
	// maxValue is the limit for each value but the message's.
	maxValue int
	entry    entry
}

func newExportReader(from io.Reader, maxValue int) *exportReader {
	return &exportReader{in: bufio.NewReaderSize(from, readSize), maxValue: maxValue}
}

// next returns the next whole entry. The error is io.EOF at the end, also if that is inside an entry.
func (r *exportReader) next() (*entry, error) {
	e := &r.entry
	if cap(e.data) > 16*readSize {
		e.data = nil
	}
	e.data, e.fields, e.cut, e.unended = e.data[:0], e.fields[:0], 0, false
	for {
		first, err := r.in.Peek(1)
		switch {
		case err != nil:
		case first[0] == '\n':
			if _, err = r.in.Discard(1); len(e.fields) > 0 {
				return e, nil
			}
		case first[0] == '_' && len(e.fields) > 0 && r.atCursor():
			e.unended = true
			return e, nil
		default:
			err = r.readField(e)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
		}
		if err != nil {
			return nil, err
		}
	}
}

func (r *exportReader) atCursor() bool {
	const start = "__CURSOR="
	// Looking further than the field is sure to reach would wait for an entry that may never come.
	for n := 2; n <= len(start); n++ {
		if ahead, _ := r.in.Peek(n); string(ahead) != start[:n] {
			return false
		}
	}
	return true
}

func (r *exportReader) readField(e *entry) error {
	line, err := r.in.ReadSlice('\n')
	if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	name, text, isText := bytes.Cut(line, []byte("="))
	if !isText {
		name = line[:len(line)-1]
	}
	if len(name) > maxName || len(name) == 0 {
		return fmt.Errorf("journalctl has printed %.40q, which is not its export format", line)
	}
	f := field{start: len(e.data), value: len(e.data) + len(name)}
	room := max(maxEntry-len(e.data), maxName) // the fields after a huge message are kept
	if string(name) != "MESSAGE" {
		room = min(room, r.maxValue)
	}
	e.data = append(e.data, name...)
	if isText {
		err = r.readText(e, text, err, room)
	} else {
		err = r.readBinary(e, room)
	}
	if f.end = len(e.data); len(e.fields) < maxFields {
		e.fields = append(e.fields, f)
	} else {
		e.data, e.cut = e.data[:f.start], e.cut+int64(f.end-f.start)
	}
	return err
}

// readText goes on from the text and the error of a ReadSlice.
func (r *exportReader) readText(e *entry, text []byte, err error, room int) error {
	for {
		if err == nil {
			text = text[:len(text)-1]
		}
		kept := min(len(text), room)
		e.data, e.cut, room = append(e.data, text[:kept]...), e.cut+int64(len(text)-kept), room-kept
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		text, err = r.in.ReadSlice('\n')
	}
}

func (r *exportReader) readBinary(e *entry, room int) error {
	prefix, err := r.in.Peek(8)
	if err != nil {
		return err
	}
	size := binary.LittleEndian.Uint64(prefix)
	if size > math.MaxUint32 {
		return errors.New("journalctl has printed a line that is not its export format")
	}
	_, _ = r.in.Discard(len(prefix)) // they are in the buffer
	for left := int64(size); left > 0; {
		chunk, err := r.in.Peek(int(min(left, readSize)))
		if err != nil {
			return err
		}
		kept := min(len(chunk), room)
		e.data, e.cut, room = append(e.data, chunk[:kept]...), e.cut+int64(len(chunk)-kept), room-kept
		_, _ = r.in.Discard(len(chunk))
		left -= int64(len(chunk))
	}
	end, err := r.in.ReadByte()
	if err == nil && end != '\n' {
		return errors.New("journalctl has printed a field that is longer than it says")
	}
	return err
}

// number reads a decimal number, and returns -1 for anything else.
func number(text []byte) (n int64) {
	if len(text) == 0 || len(text) > 18 {
		return -1
	}
	for _, c := range text {
		if c < '0' || c > '9' {
			return -1
		}
		n = n*10 + int64(c-'0')
	}
	return n
}
