package message

import (
	"bytes"
	"time"

	"github.com/millrace-io/millrace/event"
)

const longestTag = 128

var (
	hostBytes     = setOf(digits + capital + small + ".-_")
	ipv6Bytes     = setOf(digits + "abcdefABCDEF:.")
	tagBytes      = visibleExcept(`:[]"{}=,<>`)
	procBytes     = visibleExcept("[]")
	uptimeBytes   = setOf(digits + ":ywdh")
	mnemonicBytes = setOf(digits + capital + small + "_-")
)

// readOld reads what follows the priority in RFC 3164 and its dialects. Every piece of the header may be
// missing, and what is not recognised stays in the text.
//
//	Dec 25 10:00:00 host app[1]: text
//	12: host: *Dec 25 10:00:00.123 UTC: %LINK-3-UPDOWN: text
func (p *Parser) readOld(s *scanner, h *header, e event.Event) {
	s.spaces()
	if p.readDate(s, h, e, false) {
		// After a date and a colon, Cisco's devices name no host.
		if colon := s.skip(':'); s.spaces() && !colon {
			p.readHost(s, h)
		}
	} else {
		p.readCiscoPrefix(s, h, e)
	}
	if h.sequence.IsNull() && !s.readMnemonic(h) && s.readTag(h) {
		s.readMnemonic(h)
	}
	h.text = s.rest()
}

func (p *Parser) readDate(s *scanner, h *header, e event.Event, cisco bool) bool {
	return s.attempt(func() bool {
		// These mark a clock that is not set, or not in step.
		marked := s.skip('*') || s.skip('.')
		var d date
		if !s.oldDate(&d, cisco || marked) && !s.isoDate(&d) {
			return false
		}
		return (s.done() || s.peek() == ' ' || s.peek() == ':') && p.calendar.place(&d, e, &h.time)
	})
}

// readCiscoPrefix reads counters and a host, each with a colon, and then a date, an uptime or a mnemonic.
func (p *Parser) readCiscoPrefix(s *scanner, h *header, e event.Event) {
	const mostPieces = 3
	start := s.at
	for range mostPieces {
		piece := scanner{text: s.span(hostBytes)}
		if s.skip(' '); !s.skip(':') {
			break
		}
		var n int
		counter := piece.number(&n, 1, 9) && piece.done()
		if !counter && h.host != nil {
			break
		}
		if counter {
			h.sequence = event.Int(int64(n))
		} else if len(piece.text) > 0 {
			h.host = piece.text
		}
		s.spaces()
		counted := !h.sequence.IsNull()
		if probe := *s; counted && probe.uptime() {
			probe.readMnemonic(h)
			return
		}
		dated := s.attempt(func() bool { return p.readDate(s, h, e, true) && s.skipText(": ") })
		if !dated {
			h.time = time.Time{}
		}
		// Without a counter or a mnemonic, it is more likely a tag and a text that begins with a date.
		if s.readMnemonic(h) || dated && counted {
			return
		}
		if dated {
			break
		}
	}
	s.at, *h = start, header{}
}

// uptime reads "00:00:46: " or "1w2d: ". It says nothing of the date, so the caller leaves it in the text.
func (s *scanner) uptime() bool {
	word := s.span(uptimeBytes)
	return s.skip(' ') && len(word) > 0 && isDigit(word[0]) && word[len(word)-1] == ':' && bytes.ContainsAny(word[:len(word)-1], ":ywdh")
}

// readHost takes the word after the date as the host, unless it is a tag or the text.
func (p *Parser) readHost(s *scanner, h *header) {
	s.attempt(func() bool {
		if s.sees("last message repeated ") {
			return false
		}
		host := s.span(hostBytes)
		if s.peek() == ':' {
			s.at -= len(host)
			if host = s.span(ipv6Bytes); bytes.Count(host, []byte(":")) < 2 {
				return false
			}
		}
		if len(host) == 0 || !s.spaces() {
			return false
		}
		s.skipText(": ")
		if probe := *s; p.local && !probe.readTag(new(header)) {
			return false
		}
		if string(host) != "-" {
			h.host = host
		}
		return true
	})
}

// readTag reads "app: ", "app[1]: " or "app[1] ".
func (s *scanner) readTag(h *header) bool {
	return s.attempt(func() bool {
		app := s.span(tagBytes)
		if len(app) == 0 || len(app) > longestTag {
			return false
		}
		var proc []byte
		if s.skip('[') {
			if proc = s.span(procBytes); !s.skip(']') {
				return false
			}
		}
		colon := s.skip(':')
		space := s.skip(' ') || s.done()
		if proc == nil && colon && space || proc != nil && (colon || space) {
			h.app, h.proc = app, proc
			return true
		}
		return false
	})
}

// readMnemonic notes Cisco's %FACILITY-SEVERITY-NAME as the id. It stays in the text, where the
// patterns for these devices expect it.
func (s *scanner) readMnemonic(h *header) bool {
	probe := *s
	if !probe.skip('%') {
		return false
	}
	id := probe.span(mnemonicBytes)
	if probe.skip(' '); bytes.Count(id, []byte("-")) < 2 || !probe.skip(':') {
		return false
	}
	h.id = id
	return true
}
