package flume

import (
	"regexp"
	"slices"
	"strings"
)

var (
	groupName  = regexp.MustCompile(`^\?<([A-Za-z][A-Za-z0-9]*)>`)
	groupFlags = regexp.MustCompile(`^\?([idmsuxUc]*)(?:-([idmsuxUc]*))?([:)])`)
)

func (r *regexReader) open() {
	opened, text, dollars := scope{flags: r.flags}, "(", r.dollars
	switch r.skipComments(); {
	case !r.at("?"):
		opened.captures = true
	case r.at("?=") || r.at("?!"):
		r.lacks("lookahead, as in ("+string(r.rest[:2]), "match that text in a group (and put it back with $1), or use a second regex_filter, with excludeEvents for (?!")
	case r.at("?<=") || r.at("?<!"):
		r.lacks("lookbehind, as in ("+string(r.rest[:3]), "match that text in a group (and put it back with $1), or use a second regex_filter, with excludeEvents for (?<!")
	case r.at("?>"):
		r.lacks("atomic group, as in (?>", "write (?:, which mostly matches the same")
	default:
		if name := r.takeMatch(groupName); name != nil {
			if text, opened.captures = "(?P<"+name[1]+">", true; slices.Contains(r.pieces, text) {
				r.invalid("two groups are named " + name[1])
			}
		} else if flags := r.takeMatch(groupFlags); flags == nil {
			r.invalid("(? starts no kind of group")
		} else if text = "(?" + r.setFlags(flags[1], flags[2]) + flags[3]; flags[3] == ")" {
			r.atom(strings.TrimPrefix(text, "(?)"))
			r.repeatable, r.dollars = false, dollars
			return
		}
	}
	r.scopes = append(r.scopes, opened)
	r.atom(text)
	r.repeatable = false
}

// setFlags returns what RE2 is told of them. The others decide how the pieces are written.
func (r *regexReader) setFlags(on, off string) string {
	if strings.ContainsAny(on, "Uc") {
		r.lacks("flags U and c", `name the classes, as in [\\p{L}\\p{Nd}_] for \\w`)
	}
	before := r.has('i')
	r.flags = strings.Join(slices.DeleteFunc(strings.Split("idmsux", ""), func(flag string) bool {
		return !strings.Contains(r.flags+on, flag) || strings.Contains(off, flag)
	}), "")
	switch {
	case r.has('i') == before:
		return ""
	case before:
		return "-i"
	}
	return "i"
}

func (r *regexReader) close() {
	if len(r.scopes) == 1 {
		r.invalid(`a ) closes nothing: write \\) for the character`)
		return
	}
	closed := r.scopes[len(r.scopes)-1]
	dollars := slices.Concat(closed.dollars, r.dollars)
	r.scopes, r.flags = r.scopes[:len(r.scopes)-1], closed.flags
	if r.atom(")"); !closed.captures || r.use == forTest {
		r.dollars = dollars
	}
}
