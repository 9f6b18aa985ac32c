package flume

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzJodaPattern checks that each run of a letter becomes one directive or is named, and that all other text stays.
func FuzzJodaPattern(f *testing.F) {
	for _, seed := range []string{"yyyy-MM-dd'T'HH:mm:ss.SSSZZ", "yy-M-d 'o''clock' H%", "xxxx-ww ZZZ", "'%Y' ''yy 'open", "d''d'%'é@[`{\xff"} {
		f.Add(seed)
	}
	directive := regexp.MustCompile(`%[YymbdjapHIMSfzZ%]`)
	f.Fuzz(func(t *testing.T, pattern string) {
		format, unknown := translateJoda(pattern)
		directives := 0
		got := directive.ReplaceAllStringFunc(format, func(d string) string {
			if d == "%%" {
				return "%"
			}
			directives++
			return ""
		})
		if want, runs := jodaParts(pattern); got != want || directives+len(unknown) != runs {
			t.Errorf("%q became %q and %q, want the text %q and %d runs of letters", pattern, format, unknown, want, runs)
		}
	})
}

// jodaParts returns a pattern's literal text, and counts its runs of a letter.
func jodaParts(pattern string) (text string, runs int) {
	var literal []byte
	quoted := false
	for i, between := range strings.Split(pattern, "''") {
		if i > 0 {
			literal = append(literal, '\'')
		}
		var last byte
		for _, c := range []byte(between) {
			switch isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'; {
			case c == '\'':
				quoted = !quoted
			case quoted || !isLetter:
				literal = append(literal, c)
			case c != last:
				runs++
			}
			last = c
		}
	}
	return string(literal), runs
}
