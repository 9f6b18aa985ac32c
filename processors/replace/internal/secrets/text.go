package secrets

import "bytes"

// A class is a set of kinds of byte.
type class uint8

const (
	digit class = 1 << iota
	letter
	hex
	dash // - and _
	dot
	localSign  // the other signs of an address, before its @
	numberSign // of a number in JSON
	space

	alnum = letter | digit
)

var classes = func() (table [256]class) {
	for c, members := range map[class]string{
		digit: "0123456789", letter: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", hex: "0123456789abcdefABCDEF",
		dash: "-_", dot: ".", localSign: "%+'", numberSign: "+-.", space: " \t\r\n",
	} {
		for _, member := range []byte(members) {
			table[member] |= c
		}
	}
	return table
}()

func is(c byte, of class) bool { return classes[c]&of != 0 }

// isAt is false outside the text.
func isAt(text []byte, at int, of class) bool { return uint(at) < uint(len(text)) && is(text[at], of) }

func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

// skip returns the index of the first byte from at on that is not of the class.
func skip(text []byte, at int, of class) int {
	for at < len(text) && is(text[at], of) {
		at++
	}
	return at
}

// skipBack returns where the run of the class that ends before at begins.
func skipBack(text []byte, at int, of class) int {
	for at > 0 && is(text[at-1], of) {
		at--
	}
	return at
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasPrefixFold(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}

func backslashesBefore(text []byte, at int) (n int) {
	for n < at && text[at-n-1] == '\\' {
		n++
	}
	return n
}

// startsWord reports whether a word may start at an index: not after a letter or a digit, unless that
// ends an escape such as \n, \u003c or %20.
func startsWord(text []byte, at int) bool {
	return !isAt(text, at-1, alnum) || byteAt(text, at-2) == '\\' || byteAt(text, at-3) == '%' ||
		byteAt(text, at-6) == '\\' && text[at-5] == 'u'
}
