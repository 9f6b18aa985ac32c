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

func table(t reflect.Type) string {
	body := rows("", []reflect.Type{t})
	if body == "" {
		return "It has no settings of its own.\n"
	}
	return "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n" + body
}

// rows describes the last of the nested structs. One that contains itself is described once.
func rows(prefix string, nested []reflect.Type) string {
	var out strings.Builder
	for _, f := range settings.Fields(nested[len(nested)-1]) {
		for _, cell := range []string{code(prefix + f.Name), typeName(f.Type, f), defaultOf(f), meaning(f)} {
			out.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		out.WriteString("|\n")
		if inner, suffix := groupIn(f.Type); inner != nil && !f.Inherit && !slices.Contains(nested, inner) {
			out.WriteString(rows(prefix+f.Name+suffix+".", append(slices.Clip(nested), inner)))
		}
	}
	return out.String()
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
	text := prose(f.Help)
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
