package flume

import (
	"cmp"
	"strings"
)

// jodaDirectives has the directive for a run of a letter, or for any run of it under its first letter and a star.
var jodaDirectives = map[string]string{
	"yy": "%y", "YY": "%y", "y*": "%Y", "Y*": "%Y", "M": "%m", "MM": "%m", "M*": "%b", "d*": "%d", "D*": "%j", "E*": "%a",
	"a*": "%p", "H*": "%H", "h*": "%I", "m*": "%M", "s*": "%S", "S*": "%f", "Z": "%z", "ZZ": "%z", "z*": "%Z",
}

// jodaPattern returns a key's Joda-Time pattern in strftime's directives.
func jodaPattern(s section, key string) value {
	v := s.need(key)
	format, unknown := translateJoda(v.text)
	for _, letters := range unknown {
		s.refuse(key, "%s is not carried over: use y, M, d, D, E, a, H, h, m, s, S, z, Z and ZZ, and put other text in single quotes", letters)
	}
	if v.set && !strings.Contains(strings.ToLower(strings.ReplaceAll(format, "%%", "")), "%y") {
		s.warn(key, "it has no year, for which Flume takes 2000: here the year is that of the last such date, up to a week ahead")
	}
	return v.with(format)
}

// translateJoda leaves out the runs of a letter that have no directive, and returns them.
func translateJoda(pattern string) (_ string, unknown []string) {
	var format strings.Builder
	for rest, quoted := pattern, false; rest != ""; {
		size := 1
		switch c := rest[:1]; {
		case strings.HasPrefix(rest, "''"):
			format.WriteString("'")
			size++
		case c == "'":
			quoted = !quoted
		case quoted || rest[0]|0x20 < 'a' || rest[0]|0x20 > 'z':
			format.WriteString(strings.ReplaceAll(c, "%", "%%"))
		default:
			size = len(rest) - len(strings.TrimLeft(rest, c))
			directive := cmp.Or(jodaDirectives[rest[:size]], jodaDirectives[c+"*"])
			if format.WriteString(directive); directive == "" {
				unknown = append(unknown, rest[:size])
			}
		}
		rest = rest[size:]
	}
	return format.String(), unknown
}
