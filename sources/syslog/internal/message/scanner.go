package message

import "bytes"

// A scanner reads a text from the front. A method that reports false has not moved it.
type scanner struct {
	text []byte
	at   int
}

func (s *scanner) rest() []byte { return s.text[s.at:] }
func (s *scanner) done() bool   { return s.at == len(s.text) }

// peek returns 0 at the end.
func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

func (s *scanner) skip(c byte) bool {
	if s.at < len(s.text) && s.text[s.at] == c {
		s.at++
		return true
	}
	return false
}

func (s *scanner) sees(text string) bool {
	rest := s.rest()
	return len(rest) >= len(text) && string(rest[:len(text)]) == text
}

func (s *scanner) skipText(text string) bool {
	if s.sees(text) {
		s.at += len(text)
		return true
	}
	return false
}

// spaces skips any number of them, and reports whether there was one.
func (s *scanner) spaces() bool {
	start := s.at
	for s.skip(' ') {
	}
	return s.at > start
}

// number reads as many digits as there are, up to most.
func (s *scanner) number(into *int, least, most int) bool {
	n, end := 0, s.at
	for ; end < len(s.text) && end-s.at < most && isDigit(s.text[end]); end++ {
		n = n*10 + int(s.text[end]-'0')
	}
	if end-s.at < least {
		return false
	}
	*into, s.at = n, end
	return true
}

// word reads up to the next space, or to the end.
func (s *scanner) word() []byte {
	word := s.rest()
	if end := bytes.IndexByte(word, ' '); end >= 0 {
		word = word[:end]
	}
	s.at += len(word)
	return word
}

// span reads as long as the bytes are in a set.
func (s *scanner) span(of *set) []byte {
	start, end := s.at, s.at
	for end < len(s.text) && of[s.text[end]] {
		end++
	}
	s.at = end
	return s.text[start:end]
}

// attempt runs read, and moves back if that reports false.
func (s *scanner) attempt(read func() bool) bool {
	start := s.at
	if read() {
		return true
	}
	s.at = start
	return false
}

type set [256]bool

const (
	digits  = "0123456789"
	capital = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	small   = "abcdefghijklmnopqrstuvwxyz"
)

func setOf(members string) *set {
	var s set
	for i := range len(members) {
		s[members[i]] = true
	}
	return &s
}

// visibleExcept returns the printable ASCII characters without the space and some others.
func visibleExcept(others string) *set {
	var s set
	for c := byte('!'); c <= '~'; c++ {
		s[c] = bytes.IndexByte([]byte(others), c) < 0
	}
	return &s
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
