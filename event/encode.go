package event

import "encoding/binary"

// The binary form of a batch's events is a version byte, then runs to the end of the data. Numbers
// are varints, and a text is its length and its bytes.
//
//	run:    log, stream, read time, common fields, number of events, events
//	event:  flags, body, start less the previous end, end less start,
//	        then as the flags say: key, time less the read time, fields, link
//	fields: their number, and for each: name, kind, value
//	name:   0 for the name at this index in the previous event; else its length plus 1, and its bytes
const encodingVersion = 1

const (
	encodedKey = 1 << iota
	encodedParsed
	encodedTime
	encodedFields
	encodedRow
	encodedLink
	encodedFlags = 1<<iota - 1
)

// inBody is the kind of a string that is a part of its event's body: an offset and a length follow.
const inBody Kind = 0xfe

// AppendEvents appends the events in a binary form that DecodeEvents of this and later releases reads.
// It writes only what the events show: dropped events, bytes that were deleted or overwritten, and
// the positions stay behind. It also returns how many events it wrote.
func (b *Batch) AppendEvents(dst []byte) (_ []byte, events int) {
	dst = append(dst, encodingVersion)
	for rows := b.rows; len(rows) > 0; {
		n, kept := 0, 0
		for ; n < len(rows) && rows[n].run == rows[0].run; n++ {
			if rows[n].flags&dropped == 0 {
				kept++
			}
		}
		if kept > 0 {
			dst = b.appendRun(dst, rows[:n], b.links[min(len(b.rows)-len(rows), len(b.links)):], kept)
		}
		rows, events = rows[n:], events+kept
	}
	return dst, events
}

func (b *Batch) appendRun(dst []byte, rows []row, links []span, kept int) []byte {
	in := &b.runs[rows[0].run]
	dst = appendKey(appendKey(dst, viewBytes(in.log)), viewBytes(in.stream))
	dst = binary.AppendVarint(dst, in.read)

	var few [16]field
	shown := few[:0]
	for _, f := range b.table(in.fields) {
		if b.shows(rows, f) {
			shown = append(shown, f)
		}
	}
	dst = b.appendFields(dst, shown, nil, span{})

	dst = binary.AppendUvarint(dst, uint64(kept))
	previous := &row{}
	for i := range rows {
		if r := &rows[i]; r.flags&dropped == 0 {
			flagsAt := len(dst)
			dst, previous = b.appendRow(dst, r, previous, in.read), r
			if i < len(links) && links[i].n > 0 {
				dst[flagsAt] |= encodedLink
				dst = appendKey(dst, b.bytes(links[i]))
			}
		}
	}
	return dst
}

// shows reports whether any of the rows has neither deleted nor overwritten a common field.
func (b *Batch) shows(rows []row, f field) bool {
	for i := range rows {
		if rows[i].flags&dropped == 0 && b.index(rows[i].fields, view(b.bytes(f.name)), f.tag) < 0 {
			return true
		}
	}
	return false
}

func (b *Batch) appendRow(dst []byte, r, previous *row, read int64) []byte {
	flagsAt := len(dst)
	dst = appendKey(append(dst, 0), b.bytes(r.body))
	dst = binary.AppendVarint(binary.AppendVarint(dst, r.start-previous.end), r.end-r.start)
	if r.flags&parsed != 0 {
		dst[flagsAt] |= encodedParsed
	}
	if r.flags&isRow != 0 {
		dst[flagsAt] |= encodedRow
	}
	if r.flags&hasKey != 0 {
		dst[flagsAt] |= encodedKey
		dst = appendKey(dst, b.bytes(r.key))
	}
	if r.time != read {
		dst[flagsAt] |= encodedTime
		dst = binary.AppendVarint(dst, r.time-read)
	}
	if r.fields.n > 0 {
		dst[flagsAt] |= encodedFields
		dst = b.appendFields(dst, b.table(r.fields), b.table(previous.fields), r.body)
	}
	return dst
}

func (b *Batch) appendFields(dst []byte, fields, previous []field, body span) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(fields)))
	for i := range fields {
		f := &fields[i]
		if name := b.bytes(f.name); i < len(previous) && view(name) == view(b.bytes(previous[i].name)) {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(name))+1), name...)
		}
		data := span{uint32(f.num >> 32), uint32(f.num)}
		switch {
		case f.kind == KindNull || f.kind == hidden:
			dst = append(dst, byte(f.kind))
		case !f.kind.hasData():
			dst = binary.AppendVarint(append(dst, byte(f.kind)), int64(f.num))
		case f.kind == KindString && data.n > 0 && data.at >= body.at && data.at+data.n <= body.at+body.n:
			dst = binary.AppendUvarint(append(dst, byte(inBody)), uint64(data.at-body.at))
			dst = binary.AppendUvarint(dst, uint64(data.n))
		default:
			dst = appendKey(append(dst, byte(f.kind)), b.bytes(data))
		}
	}
	return dst
}
