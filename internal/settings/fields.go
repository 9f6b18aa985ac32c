package settings

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
)

// Field is one setting of a struct, as its tags describe it.
type Field struct {
	Name, Help, Default string
	Min, Max, Path      string
	Enum                []string
	Required, Inherit   bool
	Type                reflect.Type

	index []int
}

// Fields returns the settings of a struct type, with those of its inline structs. A field without a
// yaml tag is no setting.
func Fields(t reflect.Type) []Field {
	var fields []Field
	for f := range t.Fields() {
		if isInline(f) {
			for _, inner := range Fields(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		if name == "" || name == "-" || !f.IsExported() {
			continue
		}
		fields = append(fields, Field{
			Name: name, Help: f.Tag.Get("help"), Default: f.Tag.Get("default"),
			Min: f.Tag.Get("min"), Max: f.Tag.Get("max"), Path: f.Tag.Get("path"),
			Enum:     strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
			Required: f.Tag.Get("required") == "true", Inherit: f.Tag.Get("inherit") == "true",
			Type: f.Type, index: f.Index,
		})
	}
	return fields
}

func isInline(f reflect.StructField) bool {
	return f.Tag.Get("yaml") == ",inline" && f.Type.Kind() == reflect.Struct
}

// Form is how a setting of some Go type is written.
type Form int

// The forms. Optional is a pointer, Deferred a *Node, and Group a struct of further settings.
const (
	Scalar Form = iota
	Any
	Deferred
	Optional
	List
	Mapping
	Group
)

// FormOf returns how a setting of type t is written.
func FormOf(t reflect.Type) Form {
	switch {
	case t == reflect.TypeFor[*Node]():
		return Deferred
	case t == reflect.TypeFor[Name]() || IsText(t):
		return Scalar
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return Any
	case t.Kind() == reflect.Pointer:
		return Optional
	case t.Kind() == reflect.Struct:
		return Group
	case t.Kind() != reflect.Slice:
		return Scalar
	case t.Elem().PkgPath() == reflect.TypeFor[component.Size]().PkgPath() && strings.HasPrefix(t.Elem().Name(), "Entry["):
		return Mapping
	}
	return List
}

// IsText reports whether a setting of type t reads itself from text.
func IsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isDuration(t reflect.Type) bool { return t == reflect.TypeFor[time.Duration]() }

// group returns the settings inside f, if it is a struct or a pointer to one.
func (f Field) group() []Field {
	t := f.Type
	if FormOf(t) == Optional {
		t = t.Elem()
	}
	if FormOf(t) != Group {
		return nil
	}
	return Fields(t)
}
