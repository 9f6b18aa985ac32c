package replace

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A finder returns the places of a pattern's matches, and of their groups.
type finder func(text []byte) [][]int

// newFinder with adjacent adds the empty matches that package regexp skips, because they touch the match before.
// That package cannot search from the middle of a text. But where the next match does not start at such a
// place, the best match there is empty or none, and the characters on its two sides decide which.
func newFinder(pattern *regexp.Regexp, adjacent bool) finder {
	if !adjacent {
		return func(text []byte) [][]int { return pattern.FindAllSubmatchIndex(text, -1) }
	}
	tree, _ := syntax.Parse(pattern.String(), syntax.Perl) // it has compiled
	return func(text []byte) (all [][]int) {
		matches := pattern.FindAllSubmatchIndex(text, -1)
		for i, match := range matches {
			all = append(all, match)
			end := match[1]
			if end > match[0] && (i+1 == len(matches) || matches[i+1][0] > end) && matchesNothing(tree, contextAt(text, end)) {
				all = append(all, slices.Repeat([]int{end}, len(match)))
			}
		}
		return all
	}
}

func contextAt(text []byte, at int) syntax.EmptyOp {
	before, _ := utf8.DecodeLastRune(text[:at])
	after, size := utf8.DecodeRune(text[at:])
	if size == 0 {
		after = -1
	}
	return syntax.EmptyOpContext(before, after)
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// matchesNothing reports whether an expression matches the empty text at a place.
func matchesNothing(re *syntax.Regexp, place syntax.EmptyOp) bool {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || matchesNothing(re.Sub[0], place)
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return matchesNothing(sub, place) })
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesNothing(sub, place) })
	}
	return place&assertions[re.Op] != 0
}
