package event

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Path names a field, or a value inside one: status, user.id, items[0], labels["app.kubernetes.io/name"].
// A top-level field whose name is the path's whole text, dots and all, is found first.
type Path struct {
	name  string
	steps []step // none for a top-level field; else the first is one
}

type step struct {
	key     string
	index   int
	isIndex bool
}

const maxSteps = 64

// Field returns the path of the top-level field with exactly this name.
func Field(name string) Path { return Path{name: name} }

// ParsePath reads a path of at most 64 steps.
func ParsePath(text string) (Path, error) {
	if text == "" {
		return Path{}, errors.New("a field's name cannot be empty")
	}
	if strings.HasPrefix(text, "%{") || strings.HasPrefix(text, "{{") {
		return Path{}, fmt.Errorf("%q is a template, not a field's name: write the name alone", text)
	}
	var steps []step
	for rest := text; rest != ""; {
		s, after, err := cutStep(rest, len(steps) == 0)
		if err != nil {
			return Path{}, fmt.Errorf(`%q is not a field's name: %w (write it like user.id, items[0] or labels["a.b"])`, text, err)
		}
		if steps, rest = append(steps, s), after; len(steps) > maxSteps {
			return Path{}, fmt.Errorf("a field's name has more than %d steps", maxSteps)
		}
	}
	if len(steps) == 1 {
		return Field(steps[0].key), nil
	}
	return Path{name: text, steps: steps}, nil
}

func cutStep(text string, first bool) (s step, rest string, err error) {
	if inside, ok := strings.CutPrefix(text, "["); ok {
		if quoted, err := strconv.QuotedPrefix(inside); err == nil && inside[0] == '"' {
			s.key, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
			if rest, ok = strings.CutPrefix(inside[len(quoted):], "]"); ok {
				return s, rest, nil
			}
		}
		digits, rest, closed := strings.Cut(inside, "]")
		n, err := strconv.ParseUint(digits, 10, 31)
		if !closed || err != nil || first {
			return s, "", errors.New("brackets hold a quoted key or, after a name, an index")
		}
		return step{index: int(n), isIndex: true}, rest, nil
	}
	if !first {
		var dotted bool
		if text, dotted = strings.CutPrefix(text, "."); !dotted {
			return s, "", fmt.Errorf("unexpected %q", text)
		}
	}
	end := strings.IndexAny(text, ".[]")
	if end < 0 {
		end = len(text)
	}
	if end == 0 {
		return s, "", errors.New("a step is empty")
	}
	return step{key: text[:end]}, text[end:], nil
}

// UnmarshalText lets a setting be a Path.
func (p *Path) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePath(string(text))
	return err
}

// String returns the name of a top-level field, and the text of any other path.
func (p Path) String() string { return p.name }

// Root returns the name of the top-level field that the path starts at.
func (p Path) Root() string {
	if len(p.steps) == 0 {
		return p.name
	}
	return p.steps[0].key
}

type pathError struct {
	path Path
	err  error
}

func (e *pathError) Error() string { return "cannot set " + e.path.name + ": " + e.err.Error() }
