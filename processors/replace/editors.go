package replace

import (
	"bytes"
	"regexp"
)

// maxGrowth bounds how much longer a text may get.
const maxGrowth = 4 << 20

// An editor appends an edited text to dst, or else reports that it has nothing to change. It may stop
// early once it has passed maxGrowth.
type editor func(dst, text []byte) (_ []byte, changed bool)

func literalEditor(old, with []byte) editor {
	return func(dst, text []byte) ([]byte, bool) {
		before, rest, found := bytes.Cut(text, old)
		if !found {
			return dst, false
		}
		for limit := len(dst) + len(text) + maxGrowth; found && len(dst) <= limit; {
			dst = append(append(dst, before...), with...)
			before, rest, found = bytes.Cut(rest, old)
		}
		return append(dst, before...), true
	}
}

func regexEditor(expression string, with []byte, adjacent bool) editor {
	pattern := regexp.MustCompile(expression)
	find := newFinder(pattern, adjacent)
	return func(dst, text []byte) ([]byte, bool) {
		matches := find(text)
		if matches == nil {
			return dst, false
		}
		copied, limit := 0, len(dst)+len(text)+maxGrowth
		for i := 0; i < len(matches) && len(dst) <= limit; i++ {
			dst = pattern.Expand(append(dst, text[copied:matches[i][0]]...), with, text, matches[i])
			copied = matches[i][1]
		}
		return append(dst, text[copied:]...), true
	}
}
