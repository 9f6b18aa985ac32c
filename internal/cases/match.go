package cases

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// wanted is an expected event: its whole text, or fields.
type wanted struct {
	line int
	// text is only for show if there are fields.
	text     string
	byFields bool
	leaves   []leaf
	exact    bool
}

// A leaf is what must be at a path such as user.id or items[0]: a scalar, a length or anObject.
type leaf struct {
	path  string
	value any
}

type (
	length   int
	anObject struct{}
)

func wantFields(line int, fields object, exact bool) wanted {
	w := wanted{line: line, text: jsonOf(fields), byFields: true, exact: exact}
	for _, f := range fields {
		w.add(keyOf(f.Key), f.Value)
	}
	return w
}

func (w *wanted) add(path string, value any) {
	switch v := value.(type) {
	case object:
		if len(v) == 0 {
			w.leaves = append(w.leaves, leaf{path, anObject{}})
		}
		for _, f := range v {
			w.add(path+"."+keyOf(f.Key), f.Value)
		}
	case []any:
		w.leaves = append(w.leaves, leaf{path, length(len(v))})
		for i, inner := range v {
			w.add(fmt.Sprintf("%s[%d]", path, i), inner)
		}
	default:
		w.leaves = append(w.leaves, leaf{path, v})
	}
}

// sent is an event as a sink would send it.
type sent struct {
	text string
	// values has every value by its path. It is nil unless the text is a JSON object.
	values map[string]any
	parsed bool
}

func (s *sent) fields() map[string]any {
	if s.parsed {
		return s.values
	}
	s.parsed = true
	var top map[string]any
	decoder := json.NewDecoder(strings.NewReader(s.text))
	if decoder.UseNumber(); json.Valid([]byte(s.text)) && decoder.Decode(&top) == nil && top != nil {
		s.values = map[string]any{}
		s.addMembers("", top)
	}
	return s.values
}

// addMembers goes in order, so that a field with a dot in its name wins over a nested one, as it does in a path.
func (s *sent) addMembers(prefix string, members map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		s.add(prefix+name, members[name])
	}
}

func (s *sent) add(path string, value any) {
	switch s.values[path] = value; v := value.(type) {
	case map[string]any:
		s.addMembers(path+".", v)
	case []any:
		for i, inner := range v {
			s.add(fmt.Sprintf("%s[%d]", path, i), inner)
		}
	}
}

func (w *wanted) matches(s *sent) bool {
	if !w.byFields {
		return w.text == s.text
	}
	fields := s.fields()
	return fields != nil && !slices.ContainsFunc(w.leaves, func(l leaf) bool { return !w.holds(l, fields) }) && len(w.surplus(fields)) == 0
}

func (w *wanted) holds(l leaf, fields map[string]any) bool {
	got, there := fields[l.path]
	switch want := l.value.(type) {
	case nil:
		return got == nil && (there || !w.exact)
	case anObject:
		_, is := got.(map[string]any)
		return is
	case length:
		items, is := got.([]any)
		return is && len(items) == int(want)
	}
	if number, is := got.(json.Number); is {
		return sameNumber(l.value, number)
	}
	return l.value == got
}

// sameNumber takes 2.0 for 2, but never goes through a float that would round an integer.
func sameNumber(want any, got json.Number) bool {
	const exactBelow = 1 << 53
	whole, notWhole := got.Int64()
	float, notFloat := got.Float64()
	switch want := want.(type) {
	case int64:
		return notWhole == nil && whole == want || notFloat == nil && math.Abs(float) < exactBelow && float == float64(want)
	case float64:
		return notFloat == nil && float == want && (notWhole != nil || int64(want) == whole)
	case string: // which is how an integer past 64 bits is read
		return errors.Is(notWhole, strconv.ErrRange) && want == got.String()
	}
	return false
}

// surplus returns the paths that an exact event does not allow.
func (w *wanted) surplus(fields map[string]any) (paths []string) {
	if !w.exact {
		return nil
	}
	for path, value := range fields {
		members, _ := value.(map[string]any)
		items, _ := value.([]any)
		if len(members)+len(items) == 0 && !slices.ContainsFunc(w.leaves, func(l leaf) bool { return l.path == path }) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// differences explains why an event does not match.
func (w *wanted) differences(s *sent) (remarks []string) {
	if !w.byFields {
		at := 0
		for at < min(len(w.text), len(s.text)) && w.text[at] == s.text[at] {
			at++
		}
		for at > 0 && at < len(w.text) && !utf8.RuneStart(w.text[at]) {
			at--
		}
		return []string{fmt.Sprintf("from character %d: want %.30q, got %.30q", utf8.RuneCountInString(w.text[:at])+1, w.text[at:], s.text[at:])}
	}
	fields := s.fields()
	if fields == nil {
		return []string{"it is not a JSON object: expect its text, or give the sink encoding: json"}
	}
	for _, l := range w.leaves {
		if w.holds(l, fields) {
			continue
		}
		got := "no such field"
		if value, there := fields[l.path]; there {
			got = show(value)
		}
		remarks = append(remarks, fmt.Sprintf("%s: want %s, got %s", l.path, show(l.value), got))
	}
	for _, path := range w.surplus(fields) {
		remarks = append(remarks, fmt.Sprintf("%s: want no such field, got %s", path, show(fields[path])))
	}
	return remarks
}

func show(value any) string {
	switch v := value.(type) {
	case anObject:
		return "an object"
	case length:
		return "a list of " + count(int(v), "item")
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it has come from JSON or YAML
	return strings.TrimSuffix(text.String(), "\n")
}
