package flume

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A purpose is what a pattern's matches are used for, which decides how $ can be written. Java's also holds
// before a last line end, and RE2 can only take that into the match.
type purpose int

const (
	forNames  purpose = iota // the text has no line end
	forTest                  // only whether it matches counts
	forGroups                // its groups count
	forEdits                 // the whole match counts, so a line end in it gets a group, to be put back
)

const (
	maxPattern = 16 << 10
	lineEnds   = `\n\r\x85\x{2028}\x{2029}`
)

// javaNamePattern returns a Java regular expression as RE2, not anchored, or refuses the key. It is for names, such as
// those of files and topics. They have no line ends, so . and $ stay as they are.
func javaNamePattern(s section, key string, v value) (re2 value, ok bool) {
	r, ok := s.regex(key, v, forNames)
	return v.with(r.text), ok
}

func (s section) regex(key string, v value, use purpose) (regex, bool) {
	r, err := translateRegex(v.text, use)
	if err != nil {
		s.refuse(key, "%v", err)
	}
	for _, remark := range r.remarks {
		s.warn(key, "%s", remark)
	}
	return r, err == nil
}

// A regex is the translation of one of Java's.
type regex struct {
	text string
	// groups has RE2's number for each of Java's, from 0, and ends has those of the groups that hold a last line end.
	groups, ends []int
	// remarks name the texts on which it works otherwise.
	remarks []string
}

// A scope is an open group, or the whole pattern.
type scope struct {
	flags    string // those to go back to
	captures bool
	dollars  []int // the pieces that are a $ at the end of an earlier alternative
}

type regexReader struct {
	use     purpose
	rest    []rune
	flags   string
	scopes  []scope
	pieces  []string
	dollars []int // the pieces that are a $ with nothing after it so far
	// repeatable says that the last piece can take a quantifier.
	repeatable bool
	remarks    []string
	err        error
}

func translateRegex(java string, use purpose) (regex, error) {
	if len(java) > maxPattern {
		return regex{}, fmt.Errorf("the pattern is longer than %d KiB: split it among several interceptors", maxPattern>>10)
	}
	r := &regexReader{use: use, rest: unquote([]rune(java)), scopes: []scope{{}}}
	for r.skipComments(); len(r.rest) > 0; r.skipComments() {
		r.piece()
	}
	if len(r.scopes) > 1 {
		r.invalid("a ( is not closed")
	}
	if r.err != nil {
		return regex{}, r.err
	}
	return r.finish()
}

func (r *regexReader) finish() (regex, error) {
	out := regex{groups: []int{0}}
	last := slices.Concat(r.dollars, r.scopes[0].dollars)
	for i, piece := range r.pieces {
		number := len(out.groups) + len(out.ends)
		switch end, isDollar := strings.CutPrefix(piece, "$"); {
		case piece == "(" || strings.HasPrefix(piece, "(?P<"):
			out.groups = append(out.groups, number)
		case !isDollar || end == "":
		case !slices.Contains(last, i):
			r.pieces[i] = "$"
			r.remark(`this $ holds only at the very end here, and in Java also before a last CR or LF: if events end with one, move the $ to the pattern's end, outside its groups`)
		case r.use == forEdits:
			r.pieces[i], out.ends = "("+end+")?$", append(out.ends, number)
		default:
			r.pieces[i] = "(?:" + end + ")?$"
		}
	}
	out.text = strings.Join(r.pieces, "")
	tree, err := syntax.Parse(out.text, syntax.Perl)
	if problem, is := errors.AsType[*syntax.Error](err); is {
		if problem.Code == syntax.ErrInvalidRepeatSize {
			return regex{}, errors.New("RE2 takes counts of up to 1000, nested ones multiplied, with the smaller first: use * or +")
		}
		return regex{}, fmt.Errorf("RE2 cannot take the pattern (%s): simplify it", problem.Code)
	}
	if r.use > forTest && repeatsNothing(tree) {
		r.remark("a repeated group that can match nothing, as in (a*)*, may match other text than in Java: make it match at least one character")
	}
	out.remarks = r.remarks
	return out, nil
}

// mayBeEmpty reports whether an expression could match no characters.
func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
}

func repeatsNothing(re *syntax.Regexp) bool {
	repeats := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	return repeats && mayBeEmpty(re.Sub[0]) || slices.ContainsFunc(re.Sub, repeatsNothing)
}

func (r *regexReader) remark(text string) {
	if !slices.Contains(r.remarks, text) {
		r.remarks = append(r.remarks, text)
	}
}

// fail keeps the first error, and ends the reading.
func (r *regexReader) fail(format string, args ...any) {
	if r.rest = nil; r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *regexReader) invalid(why string) { r.fail("Java refuses this pattern too: %s", why) }

func (r *regexReader) lacks(construct, instead string) {
	r.fail("RE2 has no %s: %s", construct, instead)
}

func (r *regexReader) has(flag rune) bool { return strings.ContainsRune(r.flags, flag) }

// next returns -1 at the end.
func (r *regexReader) next() rune {
	if len(r.rest) == 0 {
		return -1
	}
	c := r.rest[0]
	r.rest = r.rest[1:]
	return c
}

func (r *regexReader) at(text string) bool {
	return len(r.rest) >= len(text) && string(r.rest[:len(text)]) == text
}

func (r *regexReader) take(text string) bool {
	found := r.at(text)
	if found {
		r.rest = r.rest[len(text):]
	}
	return found
}

// takeMatch takes what an anchored pattern for a short ASCII text matches, and returns its groups.
func (r *regexReader) takeMatch(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(string(r.rest[:min(len(r.rest), 80)]))
	if match != nil {
		r.rest = r.rest[len(match[0]):]
	}
	return match
}

func (r *regexReader) skipComments() {
	for inComment := false; r.has('x') && len(r.rest) > 0; r.next() {
		switch c := r.rest[0]; {
		case c == '\n' || !r.has('d') && strings.ContainsRune("\r\u0085\u2028\u2029", c):
			if inComment = false; c > unicode.MaxASCII {
				return
			}
		case c == '#':
			inComment = true
		case !inComment && !strings.ContainsRune(" \t\v\f\r", c):
			return
		}
	}
}

func (r *regexReader) atom(text string) {
	r.pieces, r.dollars, r.repeatable = append(r.pieces, text), nil, true
}

func (r *regexReader) piece() {
	switch c := r.next(); c {
	case '(':
		r.open()
	case ')':
		r.close()
	case '|':
		top := &r.scopes[len(r.scopes)-1]
		top.dollars = append(top.dollars, r.dollars...)
		r.atom("|")
		r.repeatable = false
	case '*', '+', '?', '{':
		r.quantifier(c)
	case '[':
		r.atom(r.written(r.class(0)))
	case '.':
		r.dot()
	case '^', '$':
		r.anchor(c)
	case '\\':
		r.escape()
	default:
		r.literal(c)
	}
}

func (r *regexReader) dot() {
	switch {
	case r.has('s'):
		r.atom("(?s:.)")
	case r.has('d') || r.use == forNames:
		r.atom(".")
	default:
		r.atom("[^" + lineEnds + "]")
	}
}

func (r *regexReader) anchor(c rune) {
	switch {
	case r.has('m') && r.use != forNames:
		r.remark("under (?m) only LF ends a line here, and ^ also holds at the end of an empty last line: if events have CR, write \\r?$")
		r.atom("(?m:" + string(c) + ")")
	case c == '^':
		r.atom("^")
	default:
		r.dollar()
	}
}

// dollar leaves a piece that has the line ends after its $, for finish to write.
func (r *regexReader) dollar() {
	ends := `\r\n|[` + lineEnds + "]"
	if r.use == forNames {
		ends = ""
	} else if r.has('d') {
		ends = `\n`
	}
	r.atom("$" + ends)
	r.dollars = []int{len(r.pieces) - 1}
}

var counts = regexp.MustCompile(`^0*(\d+)(?:(,)(?:0*(\d+))?)?\}`)

func (r *regexReader) quantifier(c rune) {
	text := string(c)
	if c == '{' {
		match := r.takeMatch(counts)
		if match == nil {
			r.invalid(`a { starts no count: write \\{ for the character`)
			return
		}
		text += strings.Join(match[1:], "") + "}"
	}
	switch r.skipComments(); {
	case !r.repeatable:
		r.fail("%s has nothing to repeat: put what it repeats in (?:...)", text)
	case r.take("+"):
		r.lacks("possessive quantifier, as in "+text+"+", "leave out the last +, which mostly matches the same")
	case r.take("?"):
		text += "?"
	}
	r.atom(text)
	r.repeatable = false
}
