package pluginhost

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
	"github.com/millrace-io/millrace/internal/settings"
)

const maxDepth, maxSettings = 8, 1000

var settingName = regexp.MustCompile(`^[a-zA-Z0-9_][a-zA-Z0-9_-]*$`)

// structOf makes the struct that a built-in component would have, so that a plugin's settings are read,
// explained and complained of in the same way. A setting that is absent is nil in it.
func structOf(described []*wire.Setting, depth int) (reflect.Type, error) {
	if len(described) > maxSettings {
		return nil, fmt.Errorf("it has %d settings, and the limit is %d", len(described), maxSettings)
	}
	var fields []reflect.StructField
	for i, s := range described {
		t, err := typeOf(s.Type, depth+1)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		case !settingName.MatchString(s.Name) || slices.ContainsFunc(described[:i], func(other *wire.Setting) bool { return other.Name == s.Name }):
			return nil, fmt.Errorf("%q is no name for a setting, or comes twice", s.Name)
		case slices.ContainsFunc(s.Choices, func(choice string) bool { return choice == "" || strings.Contains(choice, ",") }):
			return nil, fmt.Errorf("%s: a choice is empty, or has a comma", s.Name)
		case settings.FormOf(t) == settings.Scalar || s.Type.GetForm() == wire.Type_FORM_GROUP && s.Type.Optional:
			t = reflect.PointerTo(t)
		}
		tag := fmt.Sprintf(`yaml:%q help:%q default:%q required:"%t" enum:%q min:%q max:%q path:%q inherit:"%t"`,
			s.Name, s.Help, s.DefaultValue, s.Required, strings.Join(s.Choices, ","), s.Min, s.Max, s.Path, s.Inherit)
		fields = append(fields, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: t, Tag: reflect.StructTag(tag)})
	}
	return reflect.StructOf(fields), nil
}

func typeOf(t *wire.Type, depth int) (reflect.Type, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("its types nest more than %d deep", maxDepth)
	}
	switch t.GetForm() {
	case wire.Type_FORM_BOOL:
		return reflect.TypeFor[bool](), nil
	case wire.Type_FORM_INT:
		return reflect.TypeFor[int64](), nil
	case wire.Type_FORM_FLOAT:
		return reflect.TypeFor[float64](), nil
	case wire.Type_FORM_STRING:
		return reflect.TypeFor[string](), nil
	case wire.Type_FORM_SECRET:
		return reflect.TypeFor[component.Secret](), nil
	case wire.Type_FORM_DURATION:
		return reflect.TypeFor[time.Duration](), nil
	case wire.Type_FORM_SIZE:
		return reflect.TypeFor[component.Size](), nil
	case wire.Type_FORM_GROUP:
		return structOf(t.Settings, depth)
	case wire.Type_FORM_LIST:
		item, err := typeOf(t.Item, depth+1)
		if err != nil {
			return nil, err
		}
		return reflect.SliceOf(item), nil
	case wire.Type_FORM_MAPPING:
		return mappingOf(t.Item.GetForm()), nil
	}
	return reflect.TypeFor[any](), nil
}

// mappingOf has a case for each scalar, as reflection cannot instantiate a generic type.
func mappingOf(values wire.Type_Form) reflect.Type {
	switch values {
	case wire.Type_FORM_BOOL:
		return reflect.TypeFor[component.Mapping[string, bool]]()
	case wire.Type_FORM_INT:
		return reflect.TypeFor[component.Mapping[string, int64]]()
	case wire.Type_FORM_FLOAT:
		return reflect.TypeFor[component.Mapping[string, float64]]()
	case wire.Type_FORM_STRING:
		return reflect.TypeFor[component.Mapping[string, string]]()
	case wire.Type_FORM_SECRET:
		return reflect.TypeFor[component.Mapping[string, component.Secret]]()
	case wire.Type_FORM_DURATION:
		return reflect.TypeFor[component.Mapping[string, time.Duration]]()
	case wire.Type_FORM_SIZE:
		return reflect.TypeFor[component.Mapping[string, component.Size]]()
	}
	return reflect.TypeFor[component.Mapping[string, any]]()
}

// appendJSON keeps the order of a mapping, and leaves out the settings that are absent.
func appendJSON(dst []byte, v reflect.Value) []byte {
	start := len(dst)
	member := func(name string, value reflect.Value) {
		dst = appendJSON(append(appendScalar(append(dst, ", "...), name), ": "...), value)
	}
	enclose := func(opening, closing byte) []byte {
		return append(slices.Replace(dst, start, min(start+len(", "), len(dst)), opening), closing)
	}
	switch form := settings.FormOf(v.Type()); {
	case (form == settings.Optional || form == settings.Any) && v.IsNil():
		return append(dst, "null"...)
	case form == settings.Optional || form == settings.Any:
		return appendJSON(dst, v.Elem())
	case form == settings.Group:
		for f, value := range v.Fields() {
			if value.Kind() == reflect.Struct || !value.IsNil() {
				member(f.Tag.Get("yaml"), value)
			}
		}
		return enclose('{', '}')
	case form == settings.Mapping:
		for _, entry := range v.Seq2() {
			member(entry.FieldByName("Key").String(), entry.FieldByName("Value"))
		}
		return enclose('{', '}')
	case form == settings.List:
		for _, item := range v.Seq2() {
			dst = appendJSON(append(dst, ", "...), item)
		}
		return enclose('[', ']')
	}
	if d, is := v.Interface().(time.Duration); is {
		return appendScalar(dst, strconv.FormatFloat(d.Seconds(), 'f', -1, 64)+"s")
	}
	return appendScalar(dst, v.Interface())
}

func appendScalar(dst []byte, v any) []byte {
	text, err := json.Marshal(v)
	if err != nil { // JSON has no NaN or infinity
		return append(dst, "null"...)
	}
	return append(dst, text...)
}
