package flume

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// A class is a set of characters: what RE2 takes between brackets, after any ^.
type class struct {
	members string
	negated bool
}

const maxClassDepth = 8

var shorthands = map[rune]string{
	'd': `\d`, 'w': `\w`, 's': `\s\v`,
	'h': `\t \xa0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}`,
	'v': `\n-\r\x85\x{2028}\x{2029}`,
}

// properties has those that RE2 names otherwise. Java's POSIX classes are of ASCII alone.
var properties = map[string]string{
	"Lower": "a-z", "Upper": "A-Z", "ASCII": "[:ascii:]", "Alpha": "[:alpha:]", "Digit": `\d`, "Alnum": "[:alnum:]", "Punct": "[:punct:]",
	"Graph": "[:graph:]", "Print": "[:print:]", "Blank": "[:blank:]", "Cntrl": "[:cntrl:]", "XDigit": "[:xdigit:]", "Space": "[:space:]",
	"LD": `\p{L}\p{Nd}`, "L1": `\x00-\xff`, "IsLetter": `\p{L}`, "IsDigit": `\p{Nd}`, "IsPunctuation": `\p{P}`, "IsControl": `\p{Cc}`,
	"javaLetter": `\p{L}`, "javaDigit": `\p{Nd}`, "javaLetterOrDigit": `\p{L}\p{Nd}`,
}

var propertyName = regexp.MustCompile(`^[pP](?:([A-Z])|\{([\w= -]+)\})`)

// namedClass reads what follows a backslash, if that stands for a class.
func (r *regexReader) namedClass() (_ class, is bool) {
	if len(r.rest) == 0 || r.rest[0] > unicode.MaxASCII {
		return class{}, false
	}
	if members, found := shorthands[unicode.ToLower(r.rest[0])]; found {
		return class{members, unicode.IsUpper(r.next())}, true
	}
	match := r.takeMatch(propertyName)
	if match == nil {
		return class{}, false
	}
	return class{r.property(match[1] + match[2]), match[0][0] == 'P'}, true
}

func (r *regexReader) property(name string) string {
	if r.has('i') && slices.ContainsFunc([]string{"Lower", "Upper", "Lu", "Ll", "Lt"}, func(cased string) bool { return strings.HasSuffix(name, cased) }) {
		r.fail(`under (?i), \p{%s} depends on Java's version: write \\p{Alpha} or \\p{L}`, name)
	}
	if members, found := properties[name]; found {
		return members
	}
	for _, prefix := range []string{"", "Is", "gc=", "general_category="} {
		if category, found := strings.CutPrefix(name, prefix); found && unicode.Categories[category] != nil {
			return `\p{` + category + "}"
		}
	}
	for script := range unicode.Scripts {
		if slices.ContainsFunc([]string{"Is", "sc=", "script="}, func(prefix string) bool { return strings.EqualFold(name, prefix+script) }) {
			return `\p{` + script + "}"
		}
	}
	r.lacks(`\p{`+name+"}", `use a category such as \\p{L}, a script such as \\p{IsGreek}, or a range such as [\\u0370-\\u03FF]`)
	return ""
}

// class reads what follows a [.
func (r *regexReader) class(depth int) class {
	negated, nested := r.take("^"), false
	var members, excluded string // excluded is what the operands before the last && lack
	for r.skipComments(); members == "" || !r.take("]"); r.skipComments() {
		switch {
		case len(r.rest) == 0:
			r.invalid("a [ is not closed")
			return class{}
		case depth > maxClassDepth || len(members)+len(excluded) > 4*maxPattern:
			r.fail("a class is too large, or nested more than %d deep: list its characters", maxClassDepth)
		case r.take("&&"):
			if members == "" || r.at("]") || r.at("&") {
				r.fail(`&& needs a class on each side: write \\& for the character`)
			}
			excluded, members, nested = excluded+r.listed(class{members, true}), "", true
		case r.take("["):
			members, nested = members+r.listed(r.class(depth+1)), true
		default:
			members += r.member()
		}
	}
	if negated && nested {
		r.fail("[^ before a nested class or && means one thing in Java 8 and another since: list the characters in one class")
	}
	if excluded != "" {
		return class{r.listed(class{excluded + r.listed(class{members, true}), true}), false}
	}
	return class{members, negated}
}

const specialInClass = `\[]^-:`

// member reads a character, a range or a named class.
func (r *regexReader) member() string {
	low := r.next()
	if low == '\\' {
		if named, is := r.namedClass(); is {
			return r.listed(named)
		}
		low = r.character()
	}
	if r.skipComments(); r.at("-]") || r.at("-[") || !r.take("-") {
		return spell(low, specialInClass)
	}
	r.skipComments()
	high := r.next()
	if high == '\\' {
		high = r.character()
	}
	if high < low {
		r.invalid("a range in a class has no end, or runs backwards")
	}
	return spell(low, specialInClass) + "-" + spell(high, specialInClass)
}

// ranges returns the first and last character of each range of a class, as the flags have it.
func (r *regexReader) ranges(c class) []rune {
	parse := func(text string) []rune {
		tree, err := syntax.Parse(text, syntax.Perl)
		switch {
		case err != nil:
			r.fail("RE2 cannot take one of the pattern's classes: list its characters")
			return nil
		case tree.Op == syntax.OpAnyChar:
			return []rune{0, unicode.MaxRune}
		case tree.Op == syntax.OpAnyCharNotNL:
			return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
		case tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase != 0:
			return []rune{tree.Rune[0], tree.Rune[0], unicode.SimpleFold(tree.Rune[0]), unicode.SimpleFold(tree.Rune[0])}
		case tree.Op == syntax.OpLiteral:
			return []rune{tree.Rune[0], tree.Rune[0]}
		}
		return tree.Rune
	}
	if r.foldsOnlyASCII() {
		for pair := range slices.Chunk(parse("["+c.members+"]"), 2) {
			for letter := max(pair[0], 'A'); letter <= min(pair[1], 'z'); letter++ {
				if unicode.IsLetter(letter) {
					c.members += string(letter ^ 0x20)
				}
			}
		}
	} else if r.has('i') {
		return parse("(?i)" + c.String())
	}
	return parse(c.String())
}

// listed returns a class as members of another.
func (r *regexReader) listed(c class) string {
	if !c.negated {
		return c.members
	}
	return spellRanges(r.ranges(c))
}

func spellRanges(ranges []rune) string {
	if len(ranges) == 0 {
		return `\P{Any}`
	}
	var text strings.Builder
	for pair := range slices.Chunk(ranges, 2) {
		if text.WriteString(spell(pair[0], specialInClass)); pair[1] > pair[0] {
			text.WriteString("-" + spell(pair[1], specialInClass))
		}
	}
	return text.String()
}

var beyondASCII = regexp.MustCompile(`[^[:ascii:]]|\\[xp]`)

// written returns a class as a piece of the pattern.
func (r *regexReader) written(c class) string {
	switch short := c.members == `\d` || c.members == `\w`; {
	case short && c.negated:
		return strings.ToUpper(c.members)
	case short:
		return c.members
	case r.foldsOnlyASCII() && beyondASCII.MatchString(c.members):
		return "(?-i:[" + spellRanges(r.ranges(c)) + "])"
	}
	return c.String()
}

func (c class) String() string {
	if c.negated {
		return "[^" + c.members + "]"
	}
	return "[" + c.members + "]"
}
