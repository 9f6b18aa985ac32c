package flume

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These bound what references between properties can make.
const (
	maxExpansionDepth = 16
	maxValueSize      = 64 << 10
)

var (
	reference     = regexp.MustCompile(`\$?\$\{([^{}]*)\}`)
	variableName  = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	errTooComplex = fmt.Errorf("its references go round in a circle, over %d deep, or make over 64 KiB", maxExpansionDepth)
)

// A variable is a value that was taken from the environment. The printed YAML has its name instead.
type variable struct{ name, written, value string }

var notInVariable = regexp.MustCompile(`[^A-Z0-9_]`)

// standIn returns a variable for a value that the environment does not have under a name that the YAML can use.
// Its prefix keeps it from one that is set to something else.
func standIn(name, value string) variable {
	name = "FLUME_" + notInVariable.ReplaceAllString(strings.ToUpper(name), "_")
	return variable{name, "${" + name + "}", value}
}

// expander resolves ${env:NAME}, and ${key} for another property, each with :-default.
type expander struct {
	values map[string]string
	taken  []variable
	steps  int
}

func (x *expander) expand(text string, depth int) (_ string, err error) {
	text = reference.ReplaceAllStringFunc(text, func(written string) string {
		if escaped, is := strings.CutPrefix(written, "$$"); is || err != nil {
			return "$" + escaped
		}
		if x.steps++; depth > maxExpansionDepth || x.steps > maxExpansionDepth*maxExpansionDepth {
			err = errTooComplex
			return ""
		}
		var value string
		value, err = x.resolve(written, depth)
		return value
	})
	if err == nil && len(text) > maxValueSize {
		err = errTooComplex
	}
	return text, err
}

func (x *expander) resolve(written string, depth int) (string, error) {
	name, fallback, hasFallback := strings.Cut(written[2:len(written)-1], ":-")
	if value, found := x.values[name]; found {
		return x.expand(value, depth+1)
	}
	switch lookup, rest, _ := strings.Cut(name, ":"); strings.ToLower(lookup) {
	case "env":
		value, set := os.LookupEnv(rest)
		if !set && !hasFallback {
			return "", fmt.Errorf("the environment variable %s is not set: set it, or write ${env:%[1]s:-default}", rest)
		}
		if !set {
			value = fallback
		}
		if set || variableName.MatchString(rest) {
			x.taken = append(x.taken, variable{rest, "${" + written[len("${env:"):], value})
		}
		return value, nil
	case "sys", "java", "date":
		if lookup != name && !hasFallback {
			return "", errors.New(written + " is Java's to look up: use ${env:NAME}")
		}
	}
	// Flume takes a bare name from the environment only with -DpropertiesImplementation, and else leaves it as text.
	if value, set := os.LookupEnv(name); set && variableName.MatchString(name) {
		x.taken = append(x.taken, variable{name, written, value})
		return value, nil
	}
	if hasFallback {
		return fallback, nil
	}
	return written, nil
}

// forYAML returns the variables that a trimmed value was made of, with stand-ins where the YAML cannot name one.
func forYAML(taken []variable, text string, warn func(format string, args ...any)) []variable {
	for i, v := range taken {
		switch {
		case !strings.Contains(text, v.value):
			taken[i] = standIn(v.name, trim(v.value))
			warn("%s is trimmed here, so the imported YAML takes the value from %s: set that, with no blanks around it", v.name, taken[i].name)
		case !variableName.MatchString(v.name):
			taken[i] = standIn(v.name, v.value)
			warn("the imported YAML cannot name %s, so it takes the value from %s: set that", v.name, taken[i].name)
		}
	}
	return taken
}

// named puts variables back where their values stand, and keeps the rest from being expanded again. The longest
// comes first, as a password may have the user's name in it.
func named(text string, taken []variable) string {
	taken = slices.SortedStableFunc(slices.Values(taken), func(a, b variable) int { return len(b.value) - len(a.value) })
	for n, v := range taken {
		if i := placeOf(v.value, text); i >= 0 {
			return named(text[:i], taken[n+1:]) + v.written + named(text[i+len(v.value):], taken[n+1:])
		}
	}
	return strings.ReplaceAll(text, "${", "$${")
}

// placeOf returns where a value stands in a text, as a word of its own if it does so anywhere, or else -1.
func placeOf(value, text string) int {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	first := -1
	for i := 0; value != "" && i < len(text); i++ {
		switch {
		case !strings.HasPrefix(text[i:], value) || strings.HasSuffix(text[:i], "$"): // $${ would be the text itself
		case !inWord(i-1) && !inWord(i+len(value)):
			return i
		case first < 0:
			first = i
		}
	}
	return first
}
