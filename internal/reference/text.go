package reference

import (
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"github.com/millrace-io/millrace/component"
)

const width = 80

// Text explains a component and its settings for a terminal.
func Text(def component.Definition) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s (%s)\n%s\n", def.Type, def.Kind, wrap("  ", def.Summary))
	fields := flatten("", []reflect.Type{reflect.TypeOf(def.NewSettings()).Elem()})
	for _, f := range fields {
		head := f.Name + ": " + typeName(f.Type, f)
		if value := defaultOf(f); f.Required && !f.Inherit {
			head += " (required)"
		} else if value != "" {
			head += " (default: " + value + ")"
		}
		fmt.Fprintf(&out, "  %s\n%s", OneLine(strings.ReplaceAll(head, "`", "")), wrap("      ", meaning(f)))
	}
	if len(fields) == 0 {
		out.WriteString("  " + noSettings)
	}
	return out.String()
}

// OneLine makes a plugin's text fit to print: it has no line breaks, and nothing that a terminal would obey.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

func wrap(indent, text string) string {
	var done, line string
	for word := range strings.FieldsSeq(OneLine(text)) {
		if line != "" && len(line)+1+len(word) > width {
			done, line = done+line+"\n", ""
		}
		if line == "" {
			line = indent + word
		} else {
			line += " " + word
		}
	}
	if line != "" {
		done += line + "\n"
	}
	return done
}
