package flume

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/internal/settings"
)

// A section is the properties under one prefix. Reading a key notes that it has been dealt with.
type section struct {
	*translation
	// prefix ends with a dot, and name is its last part: the component's name in Flume.
	prefix, name string
	// line is where to report what has no key, such as a missing one.
	line int
}

// A value is a property's, or a default. A mapping remembers its line.
type value struct {
	text string
	line int
	set  bool
}

// sub returns the section under a key.
func (s section) sub(key string) section {
	return section{s.translation, s.prefix + key + ".", key, s.lineOf(key + ".type")}
}

func (s section) lineOf(key string) int {
	if p := s.properties[s.prefix+key]; p != nil {
		return p.line
	}
	return s.line
}

// get returns the value of the first key that is there, so a key's old names come after it.
func (s section) get(keys ...string) value {
	found := value{line: s.line}
	for _, key := range keys {
		s.known = append(s.known, s.prefix+key)
		if p := s.properties[s.prefix+key]; p == nil {
			continue
		} else if p.used = true; found.set {
			s.warn(key, "it has no effect, as line %d has the same setting", found.line)
		} else {
			found = value{p.value, p.line, true}
		}
	}
	return found
}

// or gives a value its default.
func (v value) or(text string) value {
	if !v.set {
		v.text = text
	}
	return v
}

// with returns other text, as made of this value.
func (v value) with(text string) value { return value{text, v.line, v.set} }

// words splits a list at its spaces.
func (v value) words() []string { return strings.Fields(v.text) }

// need is get for a key that Flume requires.
func (s section) need(keys ...string) value {
	v := s.get(keys...)
	if !v.set {
		s.refuse(keys[0], "it is missing%s", s.misspelling(keys[0]))
	}
	return v
}

// misspelling points at a key that may have been meant.
func (s section) misspelling(key string) string {
	if written, found := settings.Closest(key, s.keys("")); found && !s.properties[s.prefix+written].used {
		return fmt.Sprintf(" (line %d has %q)", s.lineOf(written), written)
	}
	return ""
}

// flag reads a boolean as Java does, for which all but true is false.
func (s section) flag(key string, fallback bool) bool {
	v := s.get(key).or(strconv.FormatBool(fallback))
	is := strings.EqualFold(v.text, "true")
	if !is && !strings.EqualFold(v.text, "false") {
		s.warn(key, "%q is not true, so it counts as false, as it does in Flume", v.text)
	}
	return is
}

func (s section) number(key string, fallback int64) int64 {
	v := s.get(key)
	n, err := strconv.ParseInt(v.text, 10, 64)
	if err == nil {
		return n
	}
	if v.set {
		s.refuse(key, "%q is not a whole number", v.text)
	}
	return fallback
}

// absolute makes a path start at the working folder, as it does in Flume.
func (v value) absolute() value {
	if path, err := filepath.Abs(v.text); err == nil {
		v.text = path
	}
	return v
}

// inHome returns a path in the user's home folder, where Flume keeps things by default.
func inHome(path string) string {
	home, _ := os.UserHomeDir() // without one, it is under the working folder
	return filepath.Join(home, path)
}

// keys returns the rest of each key that starts with a prefix, in the file's order. It does not read them.
func (s section) keys(prefix string) (rests []string) {
	for _, p := range s.order {
		if rest, found := strings.CutPrefix(p.key, s.prefix+prefix); found {
			rests = append(rests, rest)
		}
	}
	return rests
}

// tuning is for the keys that tune Flume and change no data. One that ends with a dot stands for all under it.
func (s section) tuning(keys ...string) {
	for _, key := range keys {
		if !strings.HasSuffix(key, ".") {
			s.known = append(s.known, s.prefix+key)
		}
	}
	for _, key := range s.keys("") {
		matches := func(listed string) bool {
			return key == listed || strings.HasSuffix(listed, ".") && strings.HasPrefix(key, listed)
		}
		if p := s.properties[s.prefix+key]; !p.used && slices.ContainsFunc(keys, matches) {
			p.used, s.tuned = true, append(s.tuned, p)
		}
	}
}

// skip is for a section that has been refused or warned of as a whole.
func (s section) skip() {
	for _, key := range s.keys("") {
		s.properties[s.prefix+key].used = true
	}
}

// warn names what is not carried over, or works otherwise, and leaves the data as it is. key may be empty.
func (s section) warn(key, format string, args ...any) {
	s.warnings = append(s.warnings, s.problem(s.lineOf(key), s.about(key, format, args)))
}

// refuse names what cannot be carried over, and its nearest alternative. The file does not run.
func (s section) refuse(key, format string, args ...any) {
	s.errors = append(s.errors, s.problem(s.lineOf(key), s.about(key, format, args)))
}

func (s section) about(key, format string, args []any) string {
	if p := s.properties[s.prefix+key]; p != nil {
		p.used = true
	}
	return strings.TrimSuffix(s.prefix+key, ".") + ": " + fmt.Sprintf(format, args...)
}

// A kind is one of Flume's types of source, channel, sink or interceptor.
type kind[T any] struct {
	// alias is how Flume's guide names it, and class is the Java class. Either may be empty.
	alias, class string
	translate    T
	// instead, unless empty, says that it is not carried over, and what to use.
	instead string
}

// choose returns the translator for a section's type, or refuses the section.
func choose[T any](s section, kinds []kind[T], fallback, forClasses string) (translate T, found bool) {
	name := s.get("type").or(fallback).text
	i := slices.IndexFunc(kinds, func(k kind[T]) bool { return strings.EqualFold(name, k.alias) || name == k.class })
	var aliases []string
	for _, k := range kinds {
		aliases = append(aliases, cmp.Or(k.alias, k.class))
	}
	switch meant, near := settings.Closest(name, aliases); {
	case name == "":
		s.need("type")
	case i >= 0 && kinds[i].instead == "":
		return kinds[i].translate, true
	case i >= 0:
		s.refuse("type", "%s is not carried over: %s", name, kinds[i].instead)
	case near:
		s.refuse("type", "there is no type %q (did you mean %q?)", name, meant)
	case strings.Contains(name, "."):
		s.refuse("type", "%s is a Java class, which Millrace cannot run: %s", name, forClasses)
	default:
		s.refuse("type", "Flume has no type %q", name)
	}
	s.skip()
	return translate, false
}
