package lines

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"
)

// Samples are small, because one is taken at every call.
const (
	byteOrderSample = 64
	textSample      = 1024
)

// checkCharset returns a warning if the text is plainly not in the charset that it is read in.
func (s *scan) checkCharset() error {
	at := s.at + leadingNULs(s.p[s.at:])
	text, c := s.p[at:], s.codec
	head, odd := text[:min(len(text), byteOrderSample)], int((s.offset+int64(at))%2)
	switch order := guessUTF16(head, odd); {
	case c.wide() && (s.st.BOM != "" || indexAligned(head[min(odd, len(head)):], c.lf) >= 0):
		return nil
	case order != "" && (c == nil || c.name != order):
		return fmt.Errorf("the text looks like UTF-16 without a byte order mark: set charset: %s", order)
	case c == nil:
		return nil
	case c.wide():
		sample := text[:wholeRunes(text, textSample)]
		if len(sample) >= 16 && bytes.IndexByte(sample, 0) < 0 && bytes.IndexByte(sample, '\n') >= 0 && utf8.Valid(sample) {
			return looksLikeUTF8(c)
		}
		return nil
	}
	text = text[leadingASCII(text):]
	sample := text[:wholeRunes(text, textSample)]
	if c.name != charsetUTF8 && plainlyUTF8(sample, c.singleByte) {
		return looksLikeUTF8(c)
	}
	if converted, _ := s.transcode(c, sample, 3*textSample); manyReplaced(converted) {
		return fmt.Errorf("much of the text is not valid %s, and is replaced with U+FFFD: set charset to what the writer uses, "+
			"or remove it to pass the bytes through unchanged", c.name)
	}
	return nil
}

func looksLikeUTF8(c *codec) error {
	return fmt.Errorf("the text looks like UTF-8, and is garbled when read as %s: remove charset, or set it to utf-8", c.name)
}

// guessUTF16 recognizes mostly Latin text in UTF-16, where every second byte is NUL. odd is 1 if the
// sample starts at an odd offset.
func guessUTF16(sample []byte, odd int) Charset {
	if len(sample) < 8 || bytes.IndexByte(sample, 0) < 0 {
		return ""
	}
	var nuls [2]int
	for i, c := range sample {
		if c == 0 {
			nuls[(odd+i)%2]++
		}
	}
	switch often := len(sample)/4 + 1; {
	case nuls[1] >= often && nuls[0] <= 1:
		return charsetUTF16LE
	case nuls[0] >= often && nuls[1] <= 1:
		return charsetUTF16BE
	}
	return ""
}

// plainlyUTF8 reports whether the sample is valid UTF-8 by more than chance. A character of a
// double-byte charset is often a valid sequence of two bytes, so those count for little there.
func plainlyUTF8(sample []byte, singleByte bool) bool {
	if !utf8.Valid(sample) {
		return false
	}
	evidence := 0
	for _, c := range sample {
		switch {
		case c >= 0xe0, c >= 0xc0 && singleByte:
			evidence += 4
		case c >= 0xc0:
			evidence++
		}
	}
	return evidence >= 8
}

// manyReplaced reports whether more than a few, and a tenth, of the characters outside ASCII are U+FFFD.
func manyReplaced(text []byte) bool {
	replaced, others := bytes.Count(text, []byte("\uFFFD")), 0
	for _, c := range text {
		if c >= 0xc0 {
			others++
		}
	}
	return replaced >= 4 && replaced*10 >= others
}

// checkEndings is for a line whose end was not found. It returns a warning if that is the file's first, and has CRs
// in it. They stay text all the same: a progress bar whose LF is yet to come looks no different.
func checkEndings(start int64, text []byte) error {
	if start > int64(len(bomUTF8)) || bytes.IndexByte(text, '\r') < 0 {
		return nil
	}
	return errors.New(`the lines seem to end with a lone CR, so they are read as one: have the writer end them with LF or CRLF, ` +
		`or add the processor {type: split, separator: "\r"}`)
}
