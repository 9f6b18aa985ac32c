package flume

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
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
type variable struct{ written, value string }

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
		if variableName.MatchString(rest) {
			x.taken = append(x.taken, variable{"${" + written[len("${env:"):], value})
		}
		return value, nil
	case "sys", "java", "date":
		if lookup != name && !hasFallback {
			return "", errors.New(written + " is Java's to look up: use ${env:NAME}")
		}
	}
	// Flume takes a bare name from the environment only with -DpropertiesImplementation, and else leaves it as text.
	if value, set := os.LookupEnv(name); set && variableName.MatchString(name) {
		x.taken = append(x.taken, variable{written, value})
		return value, nil
	}
	if hasFallback {
		return fallback, nil
	}
	return written, nil
}
