package reference

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/settings"
)

const noSettings = "It has no settings of its own.\n"

func table(t reflect.Type) string {
	var body strings.Builder
	for _, f := range flatten("", []reflect.Type{t}) {
		for _, cell := range []string{code(f.Name), typeName(f.Type, f), defaultOf(f), prose(meaning(f))} {
			body.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		body.WriteString("|\n")
	}
	if body.Len() == 0 {
		return noSettings
	}
	return "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n" + body.String()
}

// flatten lists the settings in the last of the nested structs, by their full names. A struct that contains
// itself is listed once.
func flatten(prefix string, nested []reflect.Type) (all []settings.Field) {
	for _, f := range settings.Fields(nested[len(nested)-1]) {
		f.Name = prefix + f.Name
		all = append(all, f)
		if inner, suffix := groupIn(f.Type); inner != nil && !f.Inherit && !slices.Contains(nested, inner) {
			all = append(all, flatten(f.Name+suffix+".", append(slices.Clip(nested), inner))...)
		}
	}
	return all
}

// groupIn returns the struct of further settings that t leads to, if any, and the way there.
func groupIn(t reflect.Type) (group reflect.Type, suffix string) {
	for {
		switch settings.FormOf(t) {
		case settings.Group:
			return t, suffix
		case settings.Optional:
			t = t.Elem()
		case settings.List:
			t, suffix = t.Elem(), suffix+"[]"
		case settings.Mapping:
			t, suffix = entryType(t, "Value"), suffix+".NAME"
		default:
			return nil, ""
		}
	}
}

func entryType(mapping reflect.Type, part string) reflect.Type {
	f, _ := mapping.Elem().FieldByName(part)
	return f.Type
}

func typeName(t reflect.Type, f settings.Field) string {
	switch settings.FormOf(t) {
	case settings.Optional:
		return typeName(t.Elem(), f)
	case settings.List:
		return "list of " + typeName(t.Elem(), f)
	case settings.Mapping:
		return "mapping of " + typeName(entryType(t, "Key"), settings.Field{}) + " to " + typeName(entryType(t, "Value"), f)
	case settings.Group, settings.Deferred:
		return "settings"
	case settings.Any:
		return "value"
	default:
		return scalarName(t, f)
	}
}

func scalarName(t reflect.Type, f settings.Field) string {
	named := map[reflect.Type]string{
		reflect.TypeFor[time.Duration]():      "duration",
		reflect.TypeFor[component.Size]():     "size",
		reflect.TypeFor[component.Template](): "template",
		reflect.TypeFor[component.Zone]():     "time zone",
		reflect.TypeFor[event.Path]():         "field",
		reflect.TypeFor[settings.Name]():      "name",
	}
	switch zero := reflect.Zero(t); {
	case len(f.Enum) > 0:
		return code(strings.Join(f.Enum, "`, `"))
	case f.Path == "glob":
		return "glob"
	case f.Path != "":
		return "path"
	case named[t] != "":
		return named[t]
	case settings.IsText(t):
	case t.Kind() == reflect.Bool:
		return "bool"
	case zero.CanInt() || zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	}
	return "string"
}

func defaultOf(f settings.Field) string {
	switch {
	case f.Inherit:
		return "the file's " + code(f.Name)
	case f.Required:
		return "required"
	case f.Default != "":
		return code(f.Default)
	case f.Type.Kind() == reflect.Bool:
		return code("false")
	}
	return ""
}

func meaning(f settings.Field) string {
	text := f.Help
	switch {
	case f.Min != "" && f.Max != "":
		text += " From " + f.Min + " to " + f.Max + "."
	case f.Min != "":
		text += " At least " + f.Min + "."
	case f.Max != "":
		text += " At most " + f.Max + "."
	}
	return strings.TrimSpace(text)
}

func code(text string) string { return "`" + text + "`" }

// prose keeps the globs and patterns in a plain help text from being read as Markdown.
func prose(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "\n", " ").Replace(text)
}
