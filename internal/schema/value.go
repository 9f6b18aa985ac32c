package schema

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

// The patterns are in what Go and JavaScript have in common. Quotes make no difference to the loader, so
// numbers and bools have one too.
const (
	variablePattern = `\$\{[A-Z_][A-Z0-9_]*(\}|:-)`
	namePattern     = `^[A-Za-z0-9_-]{1,128}$`
	boolPattern     = `^(true|True|TRUE|false|False|FALSE)$`
	integerPattern  = `^([+-]?[0-9]+|0[xo][0-9A-Fa-f_]+)$`
	numberPattern   = `^[+-]?[0-9.]`
	durationPattern = `^([0-9.]+d)?[+-]?(0|([0-9.]+(ns|us|µs|μs|ms|s|m|h))+)$|^[0-9.]+d$`
	sizePattern     = `^[0-9.]+\s*([KMGTPEkmgtpe][Ii]?)?[Bb]?\s*$`
)

var notInNames = regexp.MustCompile(`\W`)

// variable is a value with ${NAME} in it, of which nothing more can be known.
func variable() object { return object{"type": "string", "pattern": variablePattern} }

func orNull(s object) object { return object{"anyOf": []object{s, {"type": "null"}}} }

// setting returns the schema of one field of the struct owner.
func (g *generator) setting(owner reflect.Type, f settings.Field) object {
	s := g.value(owner, f, f.Type)
	// A section whose lines are all comments counts as absent.
	form := settings.FormOf(f.Type)
	if (form == settings.List || form == settings.Mapping || form == settings.Group) && (!f.Required || f.Inherit) {
		s = orNull(s)
	} else if s["$ref"] != nil {
		s = object{"allOf": []object{s}} // draft 7 ignores what stands beside $ref
	}
	s["description"] = strings.TrimSpace(f.Help + limits(f))
	if value := defaultOf(f); value != nil {
		s["default"] = value
	}
	return s
}

// value returns the schema of t, which is the type of f or a part of it. The tags of f apply to every scalar.
func (g *generator) value(owner reflect.Type, f settings.Field, t reflect.Type) object {
	inner := f
	inner.Required = false
	switch settings.FormOf(t) {
	case settings.Any:
		return object{}
	case settings.Deferred:
		return g.deferred(owner, f.Name)
	case settings.Group:
		return g.group(t)
	case settings.Optional:
		return g.value(owner, f, t.Elem())
	case settings.List:
		list := object{"type": "array", "items": g.value(owner, inner, t.Elem())}
		if f.Required {
			list["minItems"] = 1
		}
		return object{"anyOf": []object{list, g.value(owner, f, t.Elem())}}
	case settings.Mapping:
		key, _ := t.Elem().FieldByName("Key")
		value, _ := t.Elem().FieldByName("Value")
		mapping := object{"type": "object", "additionalProperties": g.value(owner, inner, value.Type)}
		if key.Type == reflect.TypeFor[settings.Name]() {
			mapping["propertyNames"] = object{"pattern": namePattern}
		}
		if f.Required {
			mapping["minProperties"] = 1
		}
		return mapping
	default:
		return scalar(f, t)
	}
}

func scalar(f settings.Field, t reflect.Type) object {
	written := func(native, pattern string) object {
		return object{"type": []string{native, "string"}, "pattern": pattern + "|" + variablePattern}
	}
	switch zero := reflect.Zero(t); {
	case len(f.Enum) > 0:
		return object{"anyOf": []object{{"enum": spellings(f.Enum)}, variable()}}
	case t == reflect.TypeFor[time.Duration]():
		s := written("integer", durationPattern)
		s["minimum"], s["maximum"] = 0, 0 // any other number needs a unit
		return s
	case t == reflect.TypeFor[component.Size]():
		s := written("number", sizePattern)
		s["minimum"] = 0
		return s
	case settings.IsText(t):
	case t.Kind() == reflect.Bool:
		return written("boolean", boolPattern)
	case zero.CanInt() || zero.CanUint():
		return bounded(written("integer", integerPattern), f)
	case zero.CanFloat():
		return bounded(written("number", numberPattern), f)
	}
	text := object{"type": []string{"string", "number", "boolean"}} // 2024 and true are text too
	if f.Required {
		text["minLength"] = 1
	}
	return text
}

// spellings adds the number or the bool that an editor sees in a word without quotes.
func spellings(words []string) (all []any) {
	for _, word := range words {
		all = append(all, word)
		if word != "null" && json.Valid([]byte(word)) {
			all = append(all, json.RawMessage(word))
		}
	}
	return all
}

func bounded(s object, f settings.Field) object {
	for keyword, limit := range map[string]string{"minimum": f.Min, "maximum": f.Max} {
		if x, err := strconv.ParseFloat(limit, 64); err == nil {
			s[keyword] = x
		}
	}
	return s
}

// limits puts them in words, as a schema cannot compare sizes or durations.
func limits(f settings.Field) (text string) {
	if f.Min != "" {
		text += " At least " + f.Min + "."
	}
	if f.Max != "" {
		text += " At most " + f.Max + "."
	}
	return text
}

// defaultOf returns nil if there is none. Text stays as it is written, such as a mode of 0660.
func defaultOf(f settings.Field) (value any) {
	var text string
	switch {
	case f.Default == "" && f.Type.Kind() == reflect.Bool:
		return false
	case f.Default == "":
		return nil
	case (f.Type.Kind() == reflect.String || settings.IsText(f.Type)) && yaml.Unmarshal([]byte(f.Default), &text) == nil:
		return text
	case yaml.Unmarshal([]byte(f.Default), &value) == nil:
		return value
	}
	return nil // the loader reports a default that is no YAML
}
