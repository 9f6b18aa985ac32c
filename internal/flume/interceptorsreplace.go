package flume

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

func searchReplace(s section) *mapping {
	if charset := s.get("charset").or("UTF-8").text; !strings.EqualFold(strings.ReplaceAll(charset, "-", ""), "UTF8") {
		s.refuse("charset", "patterns match UTF-8 here, not %s: remove this key if the pattern and the text around its matches are ASCII, as all other bytes stay as they are", charset)
	}
	search, replacement := s.need("searchPattern"), s.get("replaceString")
	r, ok := s.regex("searchPattern", search, forEdits)
	if !ok || !search.set {
		return nil
	}
	with, err := r.template(replacement.text)
	if err != nil {
		s.refuse("replaceString", "%v", err)
	}
	if r.text == "" {
		r.text = "(?:)" // an empty setting would count as none
	}
	settings := s.component("replace").set("fields", []string{"body"}).set("pattern", search.with(r.text)).set("with", replacement.with(with))
	if tree, _ := syntax.Parse(r.text, syntax.Perl); with != "" && mayBeEmpty(tree) && !startsAtStart(tree) {
		settings.set("adjacent", true)
	}
	return settings
}

func startsAtStart(re *syntax.Regexp) bool {
	return re.Op == syntax.OpBeginText || (re.Op == syntax.OpConcat || re.Op == syntax.OpCapture) && startsAtStart(re.Sub[0])
}

var replacementPart = regexp.MustCompile(`(?s)\\.?|\$(?:\d+|\{\w*\})?`)

// template returns one of Java's replacements as the replace processor takes it.
func (r regex) template(java string) (_ string, err error) {
	names := regexp.MustCompile(r.text).SubexpNames()
	text := replacementPart.ReplaceAllStringFunc(java, func(part string) string {
		switch rest := part[1:]; {
		case rest == "":
			err = errors.New(`Flume fails on a $ without a group, and on a last backslash: write \\$ and \\\\ for the characters`) //nolint:staticcheck // a name
		case part[0] == '\\':
			return strings.ReplaceAll(rest, "$", "$$")
		case rest[0] != '{':
			// A further digit belongs to the number only if there is such a group.
			n, digits := int(rest[0]-'0'), 1
			for ; digits < len(rest) && n*10+int(rest[digits]-'0') < len(r.groups); digits++ {
				n = n*10 + int(rest[digits]-'0')
			}
			switch {
			case n >= len(r.groups):
				err = fmt.Errorf(`searchPattern has no group %d: write \\$ for a dollar`, n)
			case n == 0 && len(r.ends) > 0:
				err = errors.New("$0 would take a last line end with it, as searchPattern ends with $: put what is before the $ in a group, and use that")
			default:
				return fmt.Sprintf("${%d}%s", r.groups[n], rest[digits:])
			}
		case rest == "{}" || !slices.Contains(names, rest[1:len(rest)-1]):
			err = fmt.Errorf("searchPattern has no group named %s", rest)
		}
		return part
	})
	for _, end := range r.ends {
		text += fmt.Sprintf("${%d}", end)
	}
	return text, err
}
