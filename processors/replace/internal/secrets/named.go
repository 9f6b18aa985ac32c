package secrets

import "bytes"

// secretEndings end the names of secrets. They are compared without case, dashes and underscores.
var secretEndings = []string{
	"password", "passwd", "passphrase", "pwd", "secret", "token", "authorization", "credential", "credentials",
	"apikey", "accesskey", "secretkey", "privatekey", "accountkey",
}

// endingsByLast has the endings under their last letters.
var endingsByLast = func() (table [256][]string) {
	for _, ending := range secretEndings {
		last := ending[len(ending)-1]
		table[last] = append(table[last], ending)
	}
	return table
}()

// isSecretName looks only at the end of a text.
func isSecretName(name []byte) bool {
	// A form names its values like user[password].
	if end := len(name); byteAt(name, end-1) == ']' {
		name = name[:end-1]
	} else if byteAt(name, end-3) == '%' && hasPrefixFold(name[end-3:], "%5D") {
		name = name[:end-3]
	}
	if len(name) == 0 {
		return false
	}
	for _, ending := range endingsByLast[name[len(name)-1]|0x20] {
		if endsWith(name, ending) {
			return true
		}
	}
	// Many plain words end with this one.
	at := len(name) - len("pass")
	return at >= 0 && name[at]|0x20 == 'p' && hasPrefixFold(name[at:], "pass") && !isAt(name, at-1, letter)
}

func endsWith(name []byte, ending string) bool {
	at := len(name) - 1
	for i := len(ending) - 1; i >= 0; i, at = i-1, at-1 {
		if isAt(name, at, dash) {
			at--
		}
		if at < 0 || name[at]|0x20 != ending[i] {
			return false
		}
	}
	return true
}

// schemeLength returns the length of the word and the space that start an Authorization header, or 0.
func schemeLength(value []byte) int {
	for _, scheme := range [...]string{bearer, "basic ", "token ", "apikey ", "negotiate ", "ntlm "} {
		if len(value) > len(scheme) && hasPrefixFold(value, scheme) {
			return len(scheme)
		}
	}
	return 0
}

// namedValue returns the value after the =, : or %3D at an index, if the name before that is a secret's.
func namedValue(text []byte, sign int, q *quotes) (start, end int) {
	name := sign
	for isAt(text, name-1, space) && sign-name < 32 {
		name--
	}
	quoted := byteAt(text, name-1) == '"' || byteAt(text, name-1) == '\''
	if quoted {
		name -= 1 + backslashesBefore(text, name-1)
	}
	if !isSecretName(text[:name]) {
		return sign, sign
	}
	text, start = q.bound(text, sign), sign+1
	switch {
	case hasPrefixFold(text[sign:], "%3D"):
		start += 2
	case text[sign] == '%' || byteAt(text, start) == ':':
		return sign, sign
	case hasPrefix(text[sign:], "=>"), hasPrefix(text[sign:], "=="):
		start++
	}
	spaced := start
	for byteAt(text, start) == ' ' || byteAt(text, start) == '\t' || quoted && isAt(text, start, space) {
		start++
	}
	if start > spaced && text[sign] == '=' && name == sign && startsPair(text, start) {
		return sign, sign // an empty value in logfmt
	}

	escapes := 0
	for byteAt(text, start+escapes) == '\\' {
		escapes++
	}
	switch c := byteAt(text, start+escapes); {
	case c == '"' && escapes == 0 && !quoted && q.open(text, start) && bytes.IndexByte([]byte(",}] \r\n\x00"), byteAt(text, start+1)) >= 0:
		return sign, sign // the end of a string such as "Enter your password:"
	case c == '"' || c == '\'':
		start += escapes + 1
		return start, quotedEnd(text, start, c, escapes)
	case quoted && (c == '[' || c == '{'):
		return start, compositeEnd(text, start)
	case c == '[' && escapes == 0 && schemeLength(text[start+1:]) > 0: // headers, as Go and Java print them
		start, quoted = start+1, true
	}
	start += schemeLength(text[start:])
	return start, bareEnd(text, start, quoted, q.open(text, start))
}

// startsPair reports whether name= is at an index, with a value after it: base64 may end with = too.
func startsPair(text []byte, at int) bool {
	end := skip(text, at, alnum|dash|dot)
	for end > at && (byteAt(text, end) == '[' || byteAt(text, end) == ']' || hasPrefix(text[end:], "%5")) {
		end = skip(text, end+1, alnum|dash|dot)
	}
	return end > at && byteAt(text, end) == '=' && end+1 < len(text) && text[end+1] != '=' && !is(text[end+1], space)
}

// quotedEnd returns where a string ends whose quotes have so many backslashes before them, as those of
// JSON within JSON have. One that is never closed takes the rest of the text.
func quotedEnd(text []byte, at int, quote byte, escapes int) int {
	for start := at; ; at++ {
		n := bytes.IndexByte(text[at:], quote)
		if n < 0 {
			return len(text)
		}
		at += n
		switch before := backslashesBefore(text[start:], at-start); {
		case before%(2*escapes+2) == escapes:
			if escapes > 0 || byteAt(text, at+1) != quote {
				return at - escapes
			}
			at++ // doubled, as in SQL and CSV
		case before < escapes:
			return at - before // the string around it has ended
		}
	}
}

// compositeEnd returns where the JSON list or object at an index ends.
func compositeEnd(text []byte, at int) int {
	q := quotes{at: at}
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case q.open(text, at):
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return at
}

// bareEnd returns where a value without quotes ends. A password may have any sign in it, so one that
// could part two pairs does so only if the next pair, or nothing, follows.
func bareEnd(text []byte, at int, inJSON, inString bool) int {
	for ; at < len(text) && text[at] > ' '; at++ {
		switch c := text[at]; {
		case c == '"' && inString, inJSON && (c == ',' || c == '}' || c == ']'):
			return at
		case c == '\\' && inString:
			if next := byteAt(text, at+1); next == '"' || next == 'n' || next == 'r' || next == 't' {
				return at
			}
			at++
		case c == '&' || c == ',' || c == ';':
			if byteAt(text, at+1) <= ' ' || startsPair(text, at+1) {
				return at
			}
		}
	}
	return min(at, len(text))
}
