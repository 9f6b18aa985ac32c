package flume

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// A property is one entry of a Java properties file. The libraries that read those do not tell its line.
type property struct {
	key, value string
	line       int
	// written is the entry as it stands in the file, with its continuation lines joined.
	written string
	err     error
	used    bool
}

const blanks = " \t\f"

// decode reads bytes as Java does for Flume, in ISO-8859-1. A text with a byte order mark reads as it would in plain UTF-8.
func decode(raw []byte) string {
	if bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff")) {
		raw, _ = unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(raw) // it replaces what is not valid
	}
	text, _ := charmap.ISO8859_1.NewDecoder().Bytes(bytes.TrimPrefix(raw, []byte("\ufeff"))) // every byte has a character
	return string(text)
}

// parseProperties follows java.util.Properties.load. Keys and values are trimmed, as Flume trims them.
func parseProperties(text string) (all []*property) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i := 0; i < len(lines); i++ {
		p, line := &property{line: i + 1}, strings.TrimLeft(lines[i], blanks)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var joined strings.Builder
		for continues(line) {
			joined.WriteString(line[:len(line)-1])
			if line = ""; i+1 < len(lines) {
				i++
				line = strings.TrimLeft(lines[i], blanks)
			}
		}
		if p.written = joined.String() + line; p.written == "" {
			continue
		}
		key, value := splitEntry(p.written)
		var badKey, badValue error
		p.key, badKey = unescape(key)
		p.value, badValue = unescape(value)
		p.key, p.value, p.err = trim(p.key), trim(p.value), errors.Join(badKey, badValue)
		all = append(all, p)
	}
	return all
}

// trim is Java's.
func trim(text string) string { return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }) }

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func splitEntry(line string) (key, value string) {
	end := 0
	for ; end < len(line) && !strings.ContainsRune(blanks+"=:", rune(line[end])); end++ {
		if line[end] == '\\' {
			end++
		}
	}
	end = min(end, len(line))
	if value = strings.TrimLeft(line[end:], blanks); value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimLeft(value[1:], blanks)
	}
	return line[:end], value
}

func unescape(text string) (string, error) {
	var units []uint16 // so that two escapes can make one character
	for rest := text; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if rest = rest[size:]; r == '\\' && rest != "" {
			r, size = utf8.DecodeRuneInString(rest)
			rest = rest[size:]
			if i := strings.IndexRune("tnrf", r); i >= 0 {
				r = rune("\t\n\r\f"[i])
			} else if r == 'u' {
				n, err := strconv.ParseUint(rest[:min(4, len(rest))], 16, 16)
				if err != nil || len(rest) < 4 {
					return "", errors.New(`\u needs four hexadecimal digits after it: write a backslash as \\`)
				}
				units, rest = append(units, uint16(n)), rest[4:]
				continue
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), nil
}

// misread reports whether the entry was saved in UTF-8, whose bytes Java takes for one character each.
func (p *property) misread() bool {
	raw, err := charmap.ISO8859_1.NewEncoder().String(p.written)
	return err == nil && raw != p.written && utf8.ValidString(raw)
}

// losesBackslash reports whether the entry has one that Java drops, as in a regular expression's \d.
func (p *property) losesBackslash() bool {
	for rest := p.written; ; rest = rest[1:] {
		if _, rest, _ = strings.Cut(rest, `\`); rest == "" {
			return false
		}
		if !strings.ContainsRune(blanks+`\tnrfu=:#!"'`, rune(rest[0])) {
			return true
		}
	}
}
