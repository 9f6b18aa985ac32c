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

// localBefore returns the length of the character that ends before an index, or 0 if no address has it.
func localBefore(text []byte, at int) int {
	const escape = len(`\u00e9`)
	switch {
	case wideLetter(text, at-2) == 2:
		return 2
	case wideLetter(text, at-escape) == escape:
		return escape + backslashesBefore(text, at-escape) // JSON within JSON has more of them
	case isAt(text, at-1, alnum|dash|dot|localSign):
		return 1
	}
	return 0
}

// localStart returns where the name before an @ starts, but no index below from.
func localStart(text []byte, from, at int) int {
	start := at
	for n := localBefore(text, start); n > 0 && start-n >= from; n = localBefore(text, start) {
		start -= n
	}
	// The letters of an escape before the address are not its own.
	if start < at && backslashesBefore(text, start)%2 == 1 {
		if text[start] == 'u' && start+5 <= at && skip(text[:start+5], start+1, hex) == start+5 {
			start += 5
		} else if bytes.IndexByte([]byte("nrtbf"), text[start]) >= 0 {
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
