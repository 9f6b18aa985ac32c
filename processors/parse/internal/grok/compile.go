package grok

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/event"
)

const (
	maxDepth    = 32
	maxSize     = 64 << 10
	maxCaptures = 1024
)

// Pattern is a compiled pattern. Its groups are its captures, in order.
type Pattern struct {
	Regexp   *regexp.Regexp
	Captures []Capture
}

// Capture is a group that sets a field, to a string, an int, a float or a bool.
type Capture struct {
	Field event.Path
	Kind  event.Kind
}

// Compile expands a pattern. As in Logstash, a dot matches a newline too.
func (l Library) Compile(pattern string) (*Pattern, error) {
	x := expansion{library: l, out: []byte("(?s)")}
	if err := x.expand(pattern); err != nil {
		if len(x.inside) > 0 {
			err = fmt.Errorf("in %s: %w", x.inside[len(x.inside)-1], err)
		}
		return nil, err
	}
	compiled, err := regexp.Compile(string(x.out))
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		if len(bad.Expr) > 20 { // the whole expansion, which the user has never seen
			return nil, fmt.Errorf("%s in %.100s", bad.Code, pattern)
		}
		return nil, fmt.Errorf("%s at %s in %.100s", bad.Code, bad.Expr, pattern)
	}
	if err != nil {
		return nil, err
	}
	if compiled.NumSubexp() != len(x.captures) {
		return nil, fmt.Errorf(`the groups in %.100s are unclear: write \[ and \] for brackets that are text`, pattern)
	}
	return &Pattern{compiled, x.captures}, nil
}

type expansion struct {
	library  Library
	out      []byte
	captures []Capture
	inside   []string // the names that are being expanded, outermost first
}

// piece matches the next thing in a pattern that must be looked at as a whole.
var piece = regexp.MustCompile(`(?s)^(?:` + strings.Join([]string{
	`\\Q.*?(?:\\E|$)`, `\\k<`, `\\.`, // escapes
	`\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]`, // a class
	`%\{[A-Za-z_][^}]*\}?`,
	`\(\?(?:<?[=!]|>|P?<[^>]*>)?`,
	`[^\\\[%(]+`, `.`,
}, "|") + `)`)

func (x *expansion) expand(pattern string) error {
	for pattern != "" {
		next := piece.FindString(pattern)
		pattern = pattern[len(next):]
		if err := x.add(next); err != nil {
			return err
		}
		if len(x.out) > maxSize {
			return fmt.Errorf("the pattern expands to more than %d KiB: make several of it", maxSize>>10)
		}
	}
	return nil
}

func (x *expansion) add(next string) error {
	switch {
	case next == "(?=" || next == "(?!" || next == "(?<=" || next == "(?<!":
		return fmt.Errorf(`%s starts a lookaround, which RE2 does not have: match that text outside the field, or use \b or a class like [^0-9]`, next)
	case next == "(?>":
		return errors.New("(?> starts an atomic group, which RE2 neither has nor needs: write (?: instead")
	case next == `\k<` || len(next) == 2 && next[0] == '\\' && '1' <= next[1] && next[1] <= '9':
		return fmt.Errorf("%s is a backreference, which RE2 does not have: capture both texts, and compare them in a filter", next)
	case strings.HasPrefix(next, "%{"):
		return x.reference(next)
	case strings.HasPrefix(next, "(?") && strings.HasSuffix(next, ">"):
		return x.capture(next[strings.IndexByte(next, '<')+1 : len(next)-1])
	case next == "(":
		next = "(?:"
	}
	x.out = append(x.out, next...)
	return nil
}

func (x *expansion) reference(text string) error {
	inside, closed := strings.CutSuffix(text[len("%{"):], "}")
	if !closed || strings.Contains(inside, "%{") {
		return fmt.Errorf("%.40s is not closed with }", text)
	}
	name, field, named := strings.Cut(inside, ":")
	pattern, known := x.library[name]
	switch {
	case !known:
		return x.library.unknown(name)
	case slices.Contains(x.inside, name):
		return fmt.Errorf("%s is defined by itself: %s > %s", name, strings.Join(x.inside, " > "), name)
	case len(x.inside) == maxDepth:
		return fmt.Errorf("patterns are nested more than %d deep", maxDepth)
	case !named:
		x.out = append(x.out, "(?:"...)
	default:
		if err := x.capture(field); err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
	}
	x.inside = append(x.inside, name)
	if err := x.expand(pattern); err != nil {
		return err
	}
	x.inside, x.out = x.inside[:len(x.inside)-1], append(x.out, ')')
	return nil
}

var kinds = map[string]event.Kind{
	"": event.KindString, "string": event.KindString,
	"int": event.KindInt, "integer": event.KindInt, "long": event.KindInt,
	"float": event.KindFloat, "double": event.KindFloat,
	"bool": event.KindBool, "boolean": event.KindBool,
}

var bracketed = regexp.MustCompile(`^(?:\[[^\]\["]+\])+$`)

// capture opens the group for field or field:type.
func (x *expansion) capture(text string) error {
	name, typ, _ := strings.Cut(text, ":")
	kind, known := kinds[typ]
	if !known {
		return fmt.Errorf("%q is not a type here: write int, float or bool, or name the field under types", typ)
	}
	if bracketed.MatchString(name) {
		name = strings.ReplaceAll(name[1:len(name)-1], "][", ".")
	}
	field, err := event.ParsePath(name)
	if err != nil {
		return err
	}
	if len(x.captures) == maxCaptures {
		return fmt.Errorf("the pattern has more than %d fields", maxCaptures)
	}
	x.captures, x.out = append(x.captures, Capture{field, kind}), append(x.out, '(')
	return nil
}
