package secrets

import "bytes"

// atSigns are the ways to write @: plainly, in a URL, and in JSON.
var atSigns = [...][]byte{[]byte("@"), []byte("%40"), []byte(`\u0040`)}

func (m *Masker) findEmails(text []byte) {
	for _, sign := range atSigns {
		for from := 0; ; {
			n := bytes.Index(text[from:], sign)
			if n < 0 {
				break
			}
			at, domain := from+n, from+n+len(sign)
			if start, end := localStart(text, from, at), domainEnd(text, domain); start < at && end > domain {
				m.add(start, end, email)
			}
			from = domain
		}
	}
}

// wideLetter returns the length of the letter beyond ASCII at an index, or 0. It takes the alphabets that
// UTF-8 writes in two bytes, also as JSON escapes them. Scripts without spaces are left out, or an address
// would take the sentence around it along.
func wideLetter(text []byte, at int) int {
	switch c := byteAt(text, at); {
	case 0xc3 <= c && c < 0xe0 && byteAt(text, at+1)&0xc0 == 0x80:
		return 2
	case c == '\\' && hasPrefix(text[at:], `\u0`) && isAt(text, at+3, hex) && isAt(text, at+4, hex) && isAt(text, at+5, hex) &&
		text[at+3] < '8' && (text[at+3] > '0' || text[at+4]|0x20 >= 'c'):
		return len(`\u00e9`)
	}
	return 0
}

// localStart returns where the name before an @ starts, but no index below from.
func localStart(text []byte, from, at int) int {
	start := at
	for start > from {
		if start-2 >= from && wideLetter(text, start-2) == 2 {
			start -= 2
		} else if start-6 >= from && wideLetter(text, start-6) == 6 {
			start -= 6
		} else if is(text[start-1], alnum|dash|dot|localSign) {
			start--
		} else {
			break
		}
	}
	// The letters of an escape before the address are not its own.
	if start < at && backslashesBefore(text, start)%2 == 1 {
		if text[start] == 'u' && start+5 < at && skip(text[:start+5], start+1, hex) == start+5 {
			start += 5
		} else if start+1 < at && bytes.IndexByte([]byte("nrtbf"), text[start]) >= 0 {
			start++
		}
	}
	for start < at && (text[start] == '.' || text[start] == '\'') {
		start++
	}
	return start
}

// domainEnd returns where the domain at an index ends: after the last label but the first that starts
// with two letters. Without one, it returns that index.
func domainEnd(text []byte, at int) (end int) {
	end = at
	for first := true; ; first = false {
		label := at
		for {
			at = skip(text, at, alnum|dash)
			wide := wideLetter(text, at)
			if at += wide; wide == 0 {
				break
			}
		}
		if at == label {
			return end
		}
		if !first && at-label >= 2 && !is(text[label], digit|dash) && !is(text[label+1], digit|dash) {
			end = at
		}
		if byteAt(text, at) != '.' {
			return end
		}
		at++
	}
}
