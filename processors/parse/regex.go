package parse

import (
	"errors"
	"regexp"
	"slices"

	"github.com/millrace-io/millrace/event"
)

// regex makes a field of each named group that takes part in the first match.
type regex struct{ pattern *regexp.Regexp }

func newRegex(pattern string) (*regex, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	r := &regex{compiled}
	if len(r.names()) == 0 {
		return nil, errors.New(`it has no named group: write one like (?P<level>\w+)`)
	}
	return r, nil
}

func (r *regex) names() []string {
	return slices.DeleteFunc(slices.Clone(r.pattern.SubexpNames()), func(name string) bool { return name == "" })
}

func (r *regex) parse(text []byte, e event.Event) error {
	match := r.pattern.FindSubmatchIndex(text)
	if match == nil {
		return errors.New("the text does not match the regular expression")
	}
	for i, name := range r.pattern.SubexpNames() {
		if start, end := match[2*i], match[2*i+1]; name != "" && start >= 0 {
			e.SetField([]byte(name), event.Bytes(text[start:end]))
		}
	}
	return nil
}
