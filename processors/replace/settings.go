package replace

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/subject"
)

// Settings are the settings of a replace processor.
type Settings struct {
	Mask     []string     `yaml:"mask" enum:"email,card,token" help:"What to hide, wherever it is in the event: e-mail addresses, card numbers, and tokens, keys and passwords. Give one of mask, pattern and text."`
	Pattern  string       `yaml:"pattern" help:"Replace every match of this RE2 expression."`
	Text     string       `yaml:"text" help:"Replace every occurrence of this text."`
	With     *string      `yaml:"with" help:"What takes its place. After pattern, ${1} and ${name} stand for groups, and $$ for a dollar. For mask, the default is [email], [card] or [token]."`
	Adjacent bool         `yaml:"adjacent" help:"For pattern, also replace an empty match right after another match, as Java and Python do."`
	Fields   []event.Path `yaml:"fields" help:"For pattern and text, edit only these fields; body and key name the event's own parts. The default is the body, the key and every field."`
	Except   []string     `yaml:"except" help:"Top-level fields to leave as they are. Their copies in the body are still replaced."`
}

// Validate checks that there is one thing to look for, and that a mask leaves no copy.
func (s *Settings) Validate() error {
	given := 0
	for _, is := range []bool{len(s.Mask) > 0, s.Pattern != "", s.Text != ""} {
		if is {
			given++
		}
	}
	switch {
	case given != 1:
		return component.Invalid("mask", "replace needs exactly one of mask, pattern and text: for more, use several processors")
	case len(s.Mask) > 0 && len(s.Fields) > 0:
		return component.Invalid("fields", "a mask covers the whole event, or a copy would stay in the body or in another field: name what to spare under except")
	case s.Adjacent && s.Pattern == "":
		return component.Invalid("adjacent", "only a pattern has empty matches: leave it out")
	case len(s.Fields) > 0 && len(s.Except) > 0:
		return component.Invalid("except", "give fields or except, not both")
	case len(s.Mask) == 0 && s.With == nil:
		return component.Invalid("with", "say what to put in its place: with: '' removes it")
	}
	for _, name := range s.Except {
		if name == "body" || name == "key" {
			return component.Invalid("except", "it takes fields, and the %s is none: with pattern or text, list what to edit under fields", name)
		}
	}
	if s.Pattern == "" {
		return nil
	}
	pattern, err := regexp.Compile(s.Pattern)
	if err != nil {
		return component.Invalid("pattern", "%w", err)
	}
	if err := checkGroups(pattern, *s.With); err != nil {
		return component.Invalid("with", "%w", err)
	}
	return nil
}

var (
	groupReference = regexp.MustCompile(`\$(?:\$|([\pL\p{Nd}_]+)|\{([\pL\p{Nd}_]+)\})`)
	sedReference   = regexp.MustCompile(`\\[1-9]`)
)

// checkGroups refuses what package regexp would silently replace with nothing, or take for text.
func checkGroups(pattern *regexp.Regexp, with string) error {
	if ref := sedReference.FindString(with); ref != "" && pattern.NumSubexp() > 0 {
		return fmt.Errorf("%s stands for no group here: write ${%s}", ref, ref[1:])
	}
	for _, match := range groupReference.FindAllStringSubmatch(with, -1) {
		name := match[1] + match[2]
		n, err := strconv.Atoi(name)
		numbered := err == nil && n <= pattern.NumSubexp() && name == strconv.Itoa(n)
		if name != "" && !numbered && !slices.Contains(pattern.SubexpNames(), name) {
			return fmt.Errorf("the pattern has no group %s: write ${1}x for a group before a letter, and $$ for a dollar", name)
		}
	}
	return nil
}

// FieldUse returns what is edited.
func (s *Settings) FieldUse() component.FieldUse {
	edited := []string{"body", "key", component.AnyField}
	if len(s.Fields) > 0 {
		edited = nil
		for _, field := range s.Fields {
			edited = append(edited, subject.Roots(field)...)
		}
	}
	return component.FieldUse{Reads: edited, Writes: slices.Clone(edited)}
}

// Masks is true for a pattern or a text too, since that may be how a secret is hidden.
func (*Settings) Masks() bool { return true }
