package lines

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// Charset is the name of a character set. The zero Charset is none.
type Charset string

const (
	charsetUTF8    Charset = "utf-8"
	charsetUTF16LE Charset = "utf-16le"
	charsetUTF16BE Charset = "utf-16be"
)

// UnmarshalText reads a name, and keeps the charset's usual one.
func (c *Charset) UnmarshalText(text []byte) error {
	name, enc := lookup(Charset(text))
	if enc == nil {
		return fmt.Errorf("%q is not a supported charset: use utf-8, utf-16le, utf-16be, gbk, gb18030, big5, shift_jis, "+
			"euc-jp, euc-kr, latin1, iso-8859-2 to -16, windows-1250 to -1258, or koi8-r", text)
	}
	*c = name
	return nil
}

// lookup knows the labels of the WHATWG Encoding Standard, and the spellings of Java, Python and iconv.
func lookup(c Charset) (Charset, encoding.Encoding) {
	label := strings.ToLower(string(c))
	bare := strings.NewReplacer("-", "", "_", "").Replace(label)
	switch bare {
	case "utf16", "utf16le":
		return charsetUTF16LE, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return charsetUTF16BE, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "cp437", "ibm437":
		return "cp437", charmap.CodePage437
	case "cp850", "ibm850":
		return "cp850", charmap.CodePage850
	case "cp936", "ms936", "windows936":
		label = "gbk"
	case "cp932", "shiftjis":
		label = "shift_jis"
	case "cp950", "ms950":
		label = "big5"
	case "cp949", "ms949":
		label = "euc-kr"
	case "latin9":
		label = "iso-8859-15"
	}
	for _, spelling := range []string{label, bare, strings.ReplaceAll(label, "_", "-")} {
		enc, err := htmlindex.Get(spelling)
		if err != nil {
			continue
		}
		switch name, _ := htmlindex.Name(enc); name {
		case "iso-2022-jp", "replacement", "x-user-defined":
			// The first has shift states, which reach across lines; the others are not charsets.
			return "", nil
		default:
			return Charset(name), enc
		}
	}
	return "", nil
}

// codec converts from one charset. A nil codec passes bytes through.
type codec struct {
	name       Charset
	decoder    *encoding.Decoder
	lf, cr     string
	singleByte bool
}

func newCodec(c Charset) *codec {
	name, enc := lookup(c)
	if enc == nil {
		return nil
	}
	made := &codec{name: name, decoder: enc.NewDecoder(), lf: "\n", cr: "\r"}
	_, made.singleByte = enc.(*charmap.Charmap)
	switch name {
	case charsetUTF16LE:
		made.lf, made.cr = "\n\x00", "\r\x00"
	case charsetUTF16BE:
		made.lf, made.cr = "\x00\n", "\x00\r"
	}
	return made
}

func (d *Decoder) codecFor(bom Charset) *codec {
	switch {
	case bom == charsetUTF16LE:
		return d.utf16LE
	case bom == charsetUTF16BE:
		return d.utf16BE
	case bom == charsetUTF8 && d.stated != nil:
		return d.utf8
	}
	return d.stated
}

func (c *codec) wide() bool { return len(c.newline()) == 2 }

func (c *codec) newline() string {
	if c == nil {
		return "\n"
	}
	return c.lf
}

func (c *codec) trimCR(raw []byte) []byte {
	cr := "\r"
	if c != nil {
		cr = c.cr
	}
	if len(raw)%len(cr) == 0 && hasSuffix(raw, cr) {
		return raw[:len(raw)-len(cr)]
	}
	return raw
}

// convert returns in UTF-8 as many whole characters of raw as fit in an event, and their raw length.
// The text is valid until the next call.
func (d *Decoder) convert(c *codec, raw []byte) (text []byte, used int) {
	if c == nil || !c.wide() && leadingASCII(raw) == len(raw) {
		n := wholeRunes(raw, d.maxSize)
		return raw[:n], n
	}
	return d.transcode(c, raw, d.maxSize)
}

func (d *Decoder) transcode(c *codec, raw []byte, limit int) (text []byte, used int) {
	// At worst, each byte becomes the three of U+FFFD.
	room := min(limit, 3*len(raw)+utf8.UTFMax)
	d.converted = slices.Grow(d.converted[:0], room)[:room]
	c.decoder.Reset()
	// Bad bytes are replaced, so the only error is that the room is used up, which used tells.
	n, used, _ := c.decoder.Transform(d.converted, raw, true)
	return d.converted[:n], used
}

// wholeRunes returns the greatest length up to limit that does not end inside a UTF-8 character.
func wholeRunes(p []byte, limit int) int {
	if len(p) <= limit {
		return len(p)
	}
	for n := limit; n > limit-utf8.UTFMax; n-- {
		if utf8.RuneStart(p[n]) {
			return n
		}
	}
	return limit
}

func leadingASCII(p []byte) int {
	for i, c := range p {
		if c >= utf8.RuneSelf {
			return i
		}
	}
	return len(p)
}

const (
	bomUTF8    = "\xef\xbb\xbf"
	bomUTF16LE = "\xff\xfe"
	bomUTF16BE = "\xfe\xff"
)

// cutBOM returns the charset that a file's byte order mark names, and the mark's length.
func cutBOM(head []byte) (Charset, int) {
	switch {
	case hasPrefix(head, bomUTF8):
		return charsetUTF8, len(bomUTF8)
	case hasPrefix(head, bomUTF16LE):
		return charsetUTF16LE, len(bomUTF16LE)
	case hasPrefix(head, bomUTF16BE):
		return charsetUTF16BE, len(bomUTF16BE)
	}
	return "", 0
}

// beginsBOM reports whether head is a byte order mark that lacks its end.
func beginsBOM(head []byte) bool {
	return slices.ContainsFunc([]string{bomUTF8, bomUTF16LE, bomUTF16BE}, func(bom string) bool {
		return len(head) < len(bom) && bom[:len(head)] == string(head)
	})
}

func hasPrefix(p []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(p, []byte(prefix)) {
			return true
		}
	}
	return false
}

func hasSuffix(p []byte, suffix string) bool { return bytes.HasSuffix(p, []byte(suffix)) }
