package disk

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const readAhead = 256 << 10

// A piece is a frame, a seal, or a stretch of a segment in which nothing valid was found.
type piece struct {
	header       header // zero if damaged
	body         []byte // lent until the scanner's next step
	damaged      bool
	offset, size int64
	start, end   tally
}

// placeAfter returns the place after the sequence seq, or the piece's start if that is later.
func (p *piece) placeAfter(seq uint64) tally {
	place := p.start
	if seq > place.seq {
		place.events = min(place.events+seq-place.seq, p.end.events)
		place.seq = seq
	}
	return place
}

// A scanner steps through one segment. Its segment's end and size may grow between steps.
type scanner struct {
	folder  folder
	segment segment
	offset  int64
	place   tally

	window   []byte
	windowAt int64
}

func (s *scanner) begin(f folder, seg segment) {
	*s = scanner{folder: f, segment: seg, place: seg.start, window: s.window[:0]}
}

// next returns the next piece, or io.EOF. After another error, it can be called again.
func (s *scanner) next() (piece, error) {
	end := s.segment.end
	if s.place.seq >= end.seq || end.seq == unknownEnd && s.offset >= s.segment.size {
		return piece{}, io.EOF
	}
	p := piece{offset: s.offset, start: s.place}
	h, body, at, err := s.search()
	switch {
	case err == nil && at == s.offset && h.start.seq == s.place.seq:
		p.header, p.body, p.size, p.end = h, body, headerSize+int64(h.size), h.end()
	case err == nil:
		p.damaged, p.size, p.end = true, at-s.offset, h.start
	case errors.Is(err, io.EOF):
		p.damaged, p.size, p.end = true, max(s.segment.size-s.offset, 0), end
	default:
		return piece{}, err
	}
	s.offset, s.place = s.offset+p.size, p.end
	return p, nil
}

// search finds the first whole frame or seal from the offset on that belongs after the current place.
func (s *scanner) search() (h header, body []byte, at int64, err error) {
	for at = s.offset; ; {
		p, err := s.peek(at, headerSize)
		if err != nil {
			return h, nil, at, err
		}
		if i := bytes.Index(p, []byte(magic)); i != 0 {
			if i < 0 {
				i = len(p) - len(magic) + 1
			}
			at += int64(i)
			continue
		}
		h, ok := parseHeader(p, s.segment.salt)
		if end := h.end().seq; ok && h.start.seq >= s.place.seq && end >= h.start.seq && end <= s.segment.end.seq {
			size := headerSize + int64(h.size)
			if p, err = s.peek(at, size); err == nil && checksum(0, p[headerSize:size]) == h.sum {
				return h, p[headerSize:size], at, nil
			}
			if err != nil && !errors.Is(err, io.EOF) {
				return h, nil, at, err
			}
		}
		at++
	}
}

// peek lends at least n bytes from an offset on, or returns io.EOF. A missing file counts as empty.
func (s *scanner) peek(at, n int64) ([]byte, error) {
	if at >= s.windowAt && at+n <= s.windowAt+int64(len(s.window)) {
		return s.window[at-s.windowAt:], nil
	}
	if at+n > s.segment.size {
		return nil, io.EOF
	}
	size := int(min(max(n, readAhead), s.segment.size-at))
	s.window = slices.Grow(s.window[:0], size)
	got, err := s.folder.readAt(s.segment.name, s.window[:size], at)
	if unlessMissing(err) != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	s.window, s.windowAt = s.window[:got], at
	if int64(got) < n {
		return nil, io.EOF
	}
	return s.window, nil
}

// walk visits the frames and the damage that cover sequences above after, until visit returns false.
func walk(f folder, segments []segment, after uint64, visit func(*segment, *piece) bool) error {
	var s scanner
	for _, seg := range above(segments, after) {
		for s.begin(f, seg); ; {
			p, err := s.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return err
			}
			if p.end.seq > max(after, p.start.seq) && !visit(&s.segment, &p) {
				return nil
			}
		}
	}
	return nil
}
