package parse

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/timestamp"
)

// accessLog reads the lines of Apache and nginx:
//
//	client ident user [time] "request" status bytes "referer" "agent" extra
//
// The common format ends after bytes.
type accessLog struct {
	combined  bool
	times     *timestamp.Parser
	escaped   bool // the current line has a backslash
	unescaped []byte
	fields    *event.Names
	values    [len(accessFields)]event.Value // of the current line
}

const (
	accessClient = iota
	accessUser
	accessMethod
	accessPath
	accessQuery
	accessProtocol
	accessRequest
	accessStatus
	accessBytes
	accessReferer
	accessAgent
	accessExtra
)

var accessFields = [...]string{
	accessClient: "client", accessUser: "user", accessMethod: "method", accessPath: "path", accessQuery: "query",
	accessProtocol: "protocol", accessRequest: "request", accessStatus: "status", accessBytes: "bytes",
	accessReferer: "referer", accessAgent: "agent", accessExtra: "extra",
}

func newAccessLog(combined bool, times *timestamp.Parser) *accessLog {
	return &accessLog{combined: combined, times: times, fields: event.NewNames(accessFields[:]...)}
}

func (a *accessLog) names() []string {
	names := []string{"client", "user", "method", "path", "query", "protocol", "request", "status", "bytes", "extra"}
	if a.combined {
		names = append(names, "referer", "agent")
	}
	return names
}

func (a *accessLog) parse(line []byte, e event.Event) error {
	for len(line) > 0 && line[len(line)-1] <= ' ' {
		line = line[:len(line)-1]
	}
	a.escaped = bytes.IndexByte(line, '\\') >= 0
	a.unescaped = a.unescaped[:0]
	clear(a.values[:])

	at, err := a.head(line, e)
	if err != nil {
		return err
	}
	request, at, ok := a.quoted(line, at)
	if !ok {
		return a.expected(at, "a request in quotes")
	}
	a.request(request)

	status, end, ok := count(line, at)
	if !ok || status > 999 {
		return a.expected(at, "a status")
	}
	if status >= 0 {
		a.values[accessStatus] = event.Int(status)
	}
	size, at, ok := count(line, end)
	if !ok {
		return a.expected(end, "a number of bytes")
	}
	a.values[accessBytes] = event.Int(max(size, 0))

	if a.combined {
		if at, err = a.headers(line, at); err != nil {
			return err
		}
	}
	if extra := line[at:]; len(extra) > 0 && string(extra) != ` "-"` && string(extra) != " -" {
		a.values[accessExtra] = event.Bytes(extra[1:])
	}
	e.SetFields(a.fields, a.values[:])
	return nil
}

func (a *accessLog) expected(at int, what string) error {
	if a.combined {
		return syntaxError("a combined access log", at, "expected "+what)
	}
	return syntaxError("a common access log", at, "expected "+what)
}

// head reads the line up to the end of the time. A user's name may hold spaces and brackets, but not
// a bare quote, so the time is found from the quote that follows it.
func (a *accessLog) head(line []byte, e event.Event) (end int, err error) {
	quote := bytes.IndexByte(line, '"')
	if end = quote - 2; end < 0 || string(line[end:quote]) != "] " {
		end = bytes.Index(line, []byte(`] "`))
	}
	start := end - len("[02/Jan/2006:15:04:05 -0700")
	if start < 0 || line[start] != '[' || line[start+3] != '/' {
		start = bytes.LastIndexByte(line[:max(end, 0)], '[')
	}
	if start < 1 || line[start-1] != ' ' {
		return 0, a.expected(0, `client ident user [time] "request"`)
	}

	who := line[:start-1]
	clientEnd := wordEnd(who, 0)
	for 0 < clientEnd && clientEnd < len(who) && who[clientEnd-1] == ',' { // a list from X-Forwarded-For
		clientEnd = wordEnd(who, clientEnd+1)
	}
	identEnd := wordEnd(who, clientEnd+1)
	if clientEnd == 0 || identEnd >= len(who) || bytes.HasPrefix(who[identEnd:], []byte(" - ")) {
		return 0, a.expected(0, "three fields before the time (client, ident and user)")
	}
	a.set(accessClient, who[:clientEnd])
	if user := who[identEnd+1:]; len(user) > 0 && string(user) != `""` {
		a.setUnlessDash(accessUser, user)
	}

	t, err := a.times.Parse(line[start+1:end], e)
	if err != nil {
		return 0, fmt.Errorf("the access log's time at byte %d: %w", start+2, err)
	}
	e.SetTime(t)
	return end + 1, nil
}

func wordEnd(text []byte, at int) int {
	for at < len(text) && text[at] != ' ' {
		at++
	}
	return at
}

// quoted reads a space and a quoted string. The closing quote is not escaped, and ends a word.
func (a *accessLog) quoted(line []byte, at int) (inside []byte, end int, ok bool) {
	start := at + 2
	if start > len(line) || line[at] != ' ' || line[at+1] != '"' {
		return nil, at, false
	}
	for end = start; ; {
		n := bytes.IndexByte(line[end:], '"')
		if n < 0 {
			return nil, at, false
		}
		end += n + 1
		inside = line[start : end-1]
		if (end == len(line) || line[end] == ' ') && (!a.escaped || trailingBackslashes(inside)%2 == 0) {
			return inside, end, true
		}
	}
}

func trailingBackslashes(text []byte) int { return len(text) - len(bytes.TrimRight(text, `\`)) }

// count reads a space and a number, which is -1 for a dash.
func count(line []byte, at int) (n int64, end int, ok bool) {
	const maxDigits = 18
	if at >= len(line) || line[at] != ' ' {
		return 0, at, false
	}
	at++
	for end = at; end < len(line) && isDigit(line[end]); end++ {
		n = n*10 + int64(line[end]-'0')
	}
	if end == at && end < len(line) && line[end] == '-' {
		n, end = -1, end+1
	}
	return n, end, at < end && end-at <= maxDigits && (end == len(line) || line[end] == ' ')
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// request splits a request line. What a client sent instead of one is kept as it was logged.
func (a *accessLog) request(text []byte) {
	method, target, protocol := splitRequest(text)
	if len(target) == 0 {
		a.values[accessRequest] = event.Bytes(text)
		return
	}
	a.values[accessMethod] = event.Bytes(method)
	var query []byte
	if i := bytes.IndexByte(target, '?'); i >= 0 {
		target, query = target[:i], target[i+1:]
	}
	a.set(accessPath, target)
	if len(query) > 0 {
		a.set(accessQuery, query)
	}
	if len(protocol) > 0 {
		a.values[accessProtocol] = event.Bytes(protocol)
	}
}

func splitRequest(text []byte) (method, target, protocol []byte) {
	n := 0
	for n < len(text) && (text[n]-'A' < 26 || n > 0 && (text[n] == '-' || text[n] == '_')) {
		n++
	}
	if n == 0 || n+1 >= len(text) || text[n] != ' ' {
		return nil, nil, nil
	}
	method, target = text[:n], text[n+1:]
	last := bytes.LastIndexByte(target, ' ')
	switch protocol = target[last+1:]; {
	case last > 0 && len(protocol) > len("HTTP/") && string(protocol[:len("HTTP/")]) == "HTTP/":
		return method, target[:last], protocol
	case last < 0 && target[0] == '/': // HTTP/0.9
		return method, target, nil
	}
	return nil, nil, nil
}

func (a *accessLog) headers(line []byte, at int) (end int, err error) {
	referer, at, ok := a.quoted(line, at)
	if !ok {
		return 0, fmt.Errorf("%w (lines without one are format: common)", a.expected(at, "a referer in quotes"))
	}
	agent, at, ok := a.quoted(line, at)
	if !ok {
		return 0, a.expected(at, "a user agent in quotes")
	}
	a.setUnlessDash(accessReferer, referer)
	a.setUnlessDash(accessAgent, agent)
	return at, nil
}

func (a *accessLog) setUnlessDash(field int, text []byte) {
	if !isDash(text) {
		a.set(field, text)
	}
}

func (a *accessLog) set(field int, text []byte) {
	if a.escaped {
		text = a.unescape(text)
	}
	a.values[field] = event.Bytes(text)
}

// unescape undoes Apache's \" and nginx's \x22, unless that gives bytes that are not UTF-8: those
// would not survive JSON, and their escapes do.
func (a *accessLog) unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	out, start := a.unescaped, len(a.unescaped)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if rest := text[i+1:]; c == '\\' && len(rest) > 0 {
			var decoded [1]byte
			if k := strings.IndexByte(`"\bfnrtv`, rest[0]); k >= 0 {
				c, i = "\"\\\b\f\n\r\t\v"[k], i+1
			} else if rest[0] == 'x' && len(rest) >= 3 {
				if _, err := hex.Decode(decoded[:], rest[1:3]); err == nil {
					c, i = decoded[0], i+3
				}
			}
		}
		out = append(out, c)
	}
	if a.unescaped = out; !utf8.Valid(out[start:]) {
		return text
	}
	return out[start:]
}
