// Package secrets finds e-mail addresses, card numbers and tokens in text, and masks them. It uses no
// regular expressions, allocates nothing, and takes time in proportion to the text.
package secrets

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

type kind uint8

const (
	email kind = iota
	card
	token
	kinds
)

var kindNames = [kinds]string{"email", "card", "token"}

// A span is a part of a text to mask.
type span struct {
	start, end int
	kind       kind
}

const (
	// maxKnown bounds the secrets of one event, since each is looked for in all of it.
	maxKnown = 256
	// maxCopies bounds the copies of those secrets in one text, which may overlap.
	maxCopies = 100_000
	// minKnown is the length below which a secret's text is too common to be taken for a copy of it.
	minKnown = 4
)

var (
	errTooManySecrets = fmt.Errorf("it has more than %d different passwords and tokens: split it first", maxKnown)
	errTooManyCopies  = fmt.Errorf("one of its texts has more than %d copies of its passwords and tokens: split it first", maxCopies)
)

// Masker masks the texts of one event after another.
//
// A password has no shape: it is told by the name before it. So the Masker is first shown all texts of an
// event, and remembers such secrets; then it masks their copies too, which may have no name.
type Masker struct {
	wanted [kinds]bool
	with   [kinds][]byte
	spans  []span

	known   [][]byte
	storage []byte // of known; only appended to until Forget
	err     error
}

// NewMasker returns a Masker for some of email, card and token. Unless with is given, each is replaced by
// its name in brackets.
func NewMasker(wanted []string, with *string) *Masker {
	m := &Masker{}
	for k, name := range kindNames {
		m.wanted[k], m.with[k] = slices.Contains(wanted, name), []byte("["+name+"]")
		if with != nil {
			m.with[k] = []byte(*with)
		}
	}
	return m
}

// Token returns what takes a token's place.
func (m *Masker) Token() []byte { return m.with[token] }

// IsSecretName reports whether all that a field of this name holds is to be masked.
func (m *Masker) IsSecretName(name []byte) bool { return m.wanted[token] && isSecretName(name) }

// Look reports whether a text has anything to mask, and learns the secrets that it names.
func (m *Masker) Look(text []byte) bool {
	m.find(text)
	return len(m.spans) > 0
}

// Learn takes the value of a secret name, and reports false if that only says that there is none.
func (m *Masker) Learn(value []byte) bool {
	switch string(value) {
	case "", "-", "null", "true", "false", string(m.with[token]):
		return false
	}
	value = value[schemeLength(value):]
	m.remember(value, `"`)
	if bytes.IndexByte(value, '"') >= 0 {
		m.remember(value, `""`) // as CSV has it
		m.remember(value, `\"`)
	}
	return true
}

func (m *Masker) remember(value []byte, quote string) {
	if len(value) < minKnown || m.err != nil {
		return
	}
	start := len(m.storage)
	for _, c := range value {
		if c == '"' {
			m.storage = append(m.storage, quote...)
		} else {
			m.storage = append(m.storage, c)
		}
	}
	switch secret := m.storage[start:]; {
	case slices.ContainsFunc(m.known, func(known []byte) bool { return bytes.Equal(known, secret) }):
		m.storage = m.storage[:start]
	case len(m.known) == maxKnown:
		m.err = errTooManySecrets
	default:
		m.known = append(m.known, secret)
	}
}

// Err says why the event cannot be masked, if it cannot.
func (m *Masker) Err() error { return m.err }

// Forget ends an event.
func (m *Masker) Forget() { m.known, m.storage, m.err = m.known[:0], m.storage[:0], nil }

// Append appends the masked text, or else reports that it has nothing to mask. Check Err afterwards.
func (m *Masker) Append(dst, text []byte) (_ []byte, changed bool) {
	m.find(text)
	limit := len(m.spans) + maxCopies
	for _, secret := range m.known {
		for at := 0; ; {
			n := bytes.Index(text[at:], secret)
			if n < 0 {
				break
			}
			if len(m.spans) == limit {
				m.err = errTooManyCopies
				return dst, false
			}
			m.add(at+n, at+n+len(secret), token)
			at += n + len(secret)
		}
	}
	return m.appendMasked(dst, text)
}

// AppendName is Append for a field's name, which is not taken for a copy: a password may be "password".
func (m *Masker) AppendName(dst, name []byte) (_ []byte, changed bool) {
	m.find(name)
	return m.appendMasked(dst, name)
}

func (m *Masker) add(start, end int, k kind) { m.spans = append(m.spans, span{start, end, k}) }

func (m *Masker) find(text []byte) {
	// Most names and values are one short word, and no secret is.
	if m.spans = m.spans[:0]; len(text) < minCard && skip(text, 0, alnum|dash|dot) == len(text) {
		return
	}
	if m.wanted[token] {
		m.findTokens(text)
	}
	if m.wanted[email] {
		m.findEmails(text)
	}
	if m.wanted[card] {
		m.findCards(text)
	}
}

// appendMasked masks spans that overlap as one. It keeps JSON valid, by quoting a mask that stands for a
// number, a list or an object.
func (m *Masker) appendMasked(dst, text []byte) (_ []byte, changed bool) {
	if len(m.spans) == 0 {
		return dst, false
	}
	slices.SortStableFunc(m.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var q quotes
	copied := 0
	for spans := m.spans; len(spans) > 0; {
		s := spans[0]
		quote := !q.open(text, s.start) && q.isJSON(text)
		if quote {
			s = wholeJSONValue(text, s, copied)
		}
		for spans = spans[1:]; len(spans) > 0 && spans[0].start < s.end; spans = spans[1:] {
			s.end = max(s.end, spans[0].end)
		}
		dst = append(dst, text[copied:s.start]...)
		if quote {
			dst = append(append(append(dst, '"'), m.with[s.kind]...), '"')
		} else {
			dst = append(dst, m.with[s.kind]...)
		}
		copied = s.end
	}
	return append(dst, text[copied:]...), true
}

// wholeJSONValue widens a span to the number that it is in, but not to before from.
func wholeJSONValue(text []byte, s span, from int) span {
	for s.start > from && is(text[s.start-1], letter|digit|numberSign) {
		s.start--
	}
	s.end = skip(text, s.end, letter|digit|numberSign)
	return s
}
