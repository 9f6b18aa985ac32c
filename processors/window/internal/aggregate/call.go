package aggregate

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/component/expression"
)

const (
	defaultTop, maxTop = 10, 100
	known              = "count, sum, min, max, mean, distinct, median, p99 and the like, percentile and top"
)

var (
	percentileName = regexp.MustCompile(`^p[0-9]+(\.[0-9]+)?$`)
	functionName   = regexp.MustCompile(`^[a-z][a-z0-9_.]*$`)
)

// Call is one aggregate as a user writes it, such as sum(bytes).
type Call struct {
	kind     *kind
	argument *expression.Expression // nil for a count of all events
	mean     bool
	percent  float64
	k        int
}

// UnmarshalText reads a call.
func (c *Call) UnmarshalText(written []byte) error {
	text := strings.TrimSpace(string(written))
	err := c.read(text)
	if err != nil && strings.Count(text, "(") > strings.Count(text, ")") {
		return fmt.Errorf(`%q lacks a closing parenthesis. Inside { }, YAML ends a value at a comma: put it in quotes, as in {busiest: "top(path, 10)"}`, text)
	}
	return err
}

func (c *Call) read(text string) error {
	name, inside, opened := strings.Cut(text, "(")
	name = strings.ToLower(strings.TrimSpace(name))
	inside, closed := strings.CutSuffix(inside, ")")
	notOne := fmt.Errorf("%q is not one aggregate: write it like count or sum(bytes), and compute from the results in a set bolt", text)
	if opened != closed || !functionName.MatchString(name) {
		return notOne
	}
	inside, err := c.choose(name, inside)
	switch inside = strings.TrimSpace(inside); {
	case err != nil:
		return err
	case c.kind == counts && (inside == "" || inside == "*"):
		return nil
	case inside == "":
		return fmt.Errorf("%s needs a field or an expression, as in %[1]s(bytes)", name)
	}
	c.argument = new(expression.Expression)
	err = c.argument.UnmarshalText([]byte(inside))
	if err != nil && strings.Index(inside, ")") < strings.Index(inside, "(") && strings.Contains(inside, ")") {
		return notOne // as in sum(a) / sum(b)
	}
	return err
}

// choose sets all but the argument, and returns its text.
func (c *Call) choose(name, inside string) (argument string, err error) {
	plain := map[string]Call{
		"count": {kind: counts}, "sum": {kind: sums}, "mean": {kind: sums, mean: true}, "avg": {kind: sums, mean: true},
		"min": {kind: minima}, "max": {kind: maxima}, "distinct": {kind: distincts}, "median": {kind: percentiles, percent: 50},
	}
	argument, last, two := cutLast(inside)
	var found bool
	switch *c, found = plain[name]; {
	case name == "top":
		if c.kind, c.k = tops, defaultTop; two {
			if c.k, err = strconv.Atoi(last); err != nil || c.k < 1 || c.k > maxTop {
				return "", fmt.Errorf("top lists from 1 to %d values, not %q: write it like top(path, 10)", maxTop, last)
			}
		}
		return argument, nil
	case name == "percentile" && !two:
		return "", errors.New("percentile needs a field and a percentage, as in percentile(took, 99.9)")
	case name == "percentile":
		return argument, c.setPercent(last)
	case !found && !percentileName.MatchString(name):
		return "", fmt.Errorf("there is no aggregate %q: there are %s", name, known)
	case two:
		return "", fmt.Errorf("%s takes one argument", name)
	case !found:
		return argument, c.setPercent(name[1:])
	}
	return argument, nil
}

func (c *Call) setPercent(text string) (err error) {
	c.kind = percentiles
	if c.percent, err = strconv.ParseFloat(text, 64); err == nil && c.percent >= 0 && c.percent <= 100 {
		return nil
	}
	return fmt.Errorf("%q is not a percentage from 0 to 100: write it like p99.9(took) or percentile(took, 99.9)", text)
}

// cutLast cuts at the last comma, unless that is inside brackets or a string.
func cutLast(inside string) (before, last string, found bool) {
	at := strings.LastIndexByte(inside, ',')
	if at < 0 || strings.ContainsAny(inside[at:], ")]}\"'`") {
		return inside, "", false
	}
	return inside[:at], strings.TrimSpace(inside[at+1:]), true
}

// Reads returns what the call reads of an event.
func (c *Call) Reads() []string {
	if c.argument == nil {
		return nil
	}
	return c.argument.Reads()
}

// stores names what is kept for the call. It is a part of the stored layout, so it must never change.
func (c *Call) stores() string {
	if c.argument == nil {
		return c.kind.name
	}
	return c.kind.name + "(" + c.argument.String() + ")"
}
