package settings

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// scalar fills v from a scalar's text. Quotes make no difference: ${NAME} needs them in some places.
func (d *Decoder) scalar(n *Node, f Field, v reflect.Value) error {
	if v.Type() == reflect.TypeFor[Name]() {
		v.Set(reflect.ValueOf(Name{n.text, n.Place}))
		return nil
	}
	if err := parse(d.absolute(n.text, f.Path), v); err != nil {
		return err
	}
	if len(f.Enum) > 0 && !slices.Contains(f.Enum, n.text) {
		return fmt.Errorf("unknown value %q %s", n.text, Suggest(n.text, f.Enum))
	}
	return cmp.Or(checkLimit(v, n.text, f.Min, -1, "least"), checkLimit(v, n.text, f.Max, +1, "most"))
}

func (d *Decoder) absolute(path, kind string) string {
	if kind == "" || path == "" {
		return path
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	dir := d.Dir
	switch kind {
	case "glob":
		dir = LiteralGlob(dir)
	case "template":
		dir = strings.ReplaceAll(dir, "%", "%%")
	}
	return filepath.Join(dir, path)
}

// LiteralGlob returns the pattern that matches exactly this path.
func LiteralGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`).Replace(path)
}

// checkLimit returns an error if v lies on the given side of the limit.
func checkLimit(v reflect.Value, text, limit string, side int, word string) error {
	if limit == "" {
		return nil
	}
	bound := reflect.New(v.Type()).Elem()
	if err := parse(limit, bound); err != nil {
		return fmt.Errorf("the component's own limit is wrong: %w", err)
	}
	if v.CanInt() && cmp.Compare(v.Int(), bound.Int()) == side ||
		v.CanUint() && cmp.Compare(v.Uint(), bound.Uint()) == side ||
		v.CanFloat() && cmp.Compare(v.Float(), bound.Float()) == side {
		return fmt.Errorf("must be at %s %s, not %s", word, limit, text)
	}
	return nil
}

func parse(text string, v reflect.Value) error {
	switch {
	case IsText(v.Type()):
		return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(text))
	case isDuration(v.Type()):
		duration, err := parseDuration(text)
		v.SetInt(int64(duration))
		return err
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		b, ok := resolve(text).(bool)
		if !ok {
			return fmt.Errorf("expected true or false, not %q", text)
		}
		v.SetBool(b)
	case v.CanInt() || v.CanUint():
		return setInteger(text, v)
	case v.CanFloat():
		x, err := strconv.ParseFloat(text, v.Type().Bits())
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("expected a number, not %q", text)
		}
		v.SetFloat(x)
	default:
		return fmt.Errorf("the component's own type for it, %s, cannot be a setting", v.Type())
	}
	return nil
}

func setInteger(text string, v reflect.Value) error {
	n, err := parseInteger(text)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return fmt.Errorf("expected a whole number, not %q", text)
	case err == nil && v.CanInt() && !v.OverflowInt(n):
		v.SetInt(n)
	case err == nil && v.CanUint() && n >= 0 && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	default:
		return fmt.Errorf("%s is out of range", text)
	}
	return nil
}

// parseInteger follows YAML 1.2, where a leading zero does not mean octal.
func parseInteger(text string) (int64, error) {
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		return strconv.ParseInt(text, 0, 64)
	}
	return strconv.ParseInt(text, 10, 64)
}

// resolve gives an unquoted scalar its type. Digits that a number would lose, as in 007 or an id too
// long for 64 bits, stay a string.
func resolve(text string) any {
	switch text {
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9' {
		return text
	}
	if n, err := parseInteger(text); err == nil {
		return n
	}
	if strings.ContainsAny(text, ".eE") && strings.Trim(text, "0123456789+-.eE") == "" {
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			return x
		}
	}
	return text
}

// parseDuration is time.ParseDuration with days in front: 7d, 1d12h.
func parseDuration(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	if x, err := strconv.ParseFloat(text, 64); err == nil && x != 0 && strings.Trim(text, "0123456789.") == "" {
		return 0, fmt.Errorf("%s needs a unit: write it like %ss or %sms", text, text, text)
	}
	invalid := fmt.Errorf("%q is not a duration: write it like 500ms, 30s, 5m, 2h or 7d", text)
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", text
	} else if rest == "" {
		rest = "0"
	}
	count, badDays := strconv.ParseFloat(days, 64)
	duration, err := time.ParseDuration(rest)
	if badDays != nil || err != nil || strings.Trim(days, "0123456789.") != "" ||
		hasDays && (duration < 0 || count*float64(day)+float64(duration) >= math.MaxInt64) {
		return 0, invalid
	}
	return time.Duration(count*float64(day)) + duration, nil
}
