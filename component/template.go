package component

import (
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/millrace-io/millrace/event"
)

// Template is text with places for an event's fields and time: logs-%{app}-%Y%m%d.
//
// %{field} is a field's value, and an error if that is null or missing; %{field:-text} falls back on
// the text. Where an event has no such field, %{body}, %{key} and %{time} are its own. %% is a percent sign. The
// letters of strftime give the event's time. A value is never read as a template itself.
type Template struct {
	text  string
	parts []templatePart
}

type templatePart struct {
	text        string // a literal, a strftime directive, or a field's fallback
	field       event.Path
	isDate      bool
	isField     bool
	hasFallback bool
}

const dateLetters = "YymdeHIMSjGVuwaAbBpszFT"

// UnmarshalText reads a template.
func (t *Template) UnmarshalText(text []byte) error {
	*t = Template{text: string(text)}
	for rest := t.text; rest != ""; {
		literal, after, found := strings.Cut(rest, "%")
		t.addLiteral(literal)
		if !found {
			break
		}
		var err error
		if rest, err = t.addDirective(after); err != nil {
			return fmt.Errorf("template %q: %w", t.text, err)
		}
	}
	return nil
}

func (t *Template) addLiteral(text string) {
	if text != "" {
		t.parts = append(t.parts, templatePart{text: text})
	}
}

// addDirective reads what follows a percent sign, and returns the rest.
func (t *Template) addDirective(text string) (rest string, err error) {
	switch {
	case strings.HasPrefix(text, "%"):
		t.addLiteral("%")
		return text[1:], nil
	case strings.HasPrefix(text, "{"):
		inside, rest, closed := strings.Cut(text[1:], "}")
		if !closed {
			return "", fmt.Errorf("%%{ is not closed with }")
		}
		p := templatePart{isField: true}
		var name string
		name, p.text, p.hasFallback = strings.Cut(inside, ":-")
		p.field, err = event.ParsePath(name)
		t.parts = append(t.parts, p)
		return rest, err
	case text != "" && strings.IndexByte(dateLetters, text[0]) >= 0:
		t.parts = append(t.parts, templatePart{text: "%" + text[:1], isDate: true})
		return text[1:], nil
	}
	return "", fmt.Errorf("%% must be followed by {field}, another %%, or one of the date letters %s", dateLetters)
}

// String returns the template as it was written.
func (t *Template) String() string { return t.text }

// Literal returns the text outside the fields and dates, and whether that is the whole template.
func (t *Template) Literal() (text string, whole bool) {
	whole = true
	for _, p := range t.parts {
		if p.isDate || p.isField {
			whole = false
		} else {
			text += p.text
		}
	}
	return text, whole
}

// Reads returns what the template reads of an event, for a FieldUse.
func (t *Template) Reads() []string {
	var names []string
	for _, p := range t.parts {
		switch {
		case p.isField:
			names = append(names, p.field.Root())
		case p.isDate:
			names = append(names, "time")
		}
	}
	return names
}

// Append appends the template's text for one event, with dates in the given zone, and values as they are.
func (t *Template) Append(dst []byte, e event.Event, zone *time.Location) ([]byte, error) {
	dst, missing := t.render(dst, e, zone, nil)
	if missing != nil {
		return dst, fmt.Errorf("the event has no field %q for %q: write %%{%s:-default} to allow that", missing, t.text, missing)
	}
	return dst, nil
}

// Escape appends a field's value in the form that its place needs. dst ends with the text before it.
type Escape func(dst []byte, v event.Value) []byte

// AppendEscaped is Append with each field's value put in by escape. Dates and fallbacks are the author's
// own text, and are not escaped. Its error does not repeat the template, which may hold a secret.
func (t *Template) AppendEscaped(dst []byte, e event.Event, zone *time.Location, escape Escape) ([]byte, error) {
	dst, missing := t.render(dst, e, zone, escape)
	if missing != nil {
		return dst, fmt.Errorf("the event has no field %q: write %%{%s:-default} to allow that", missing, missing)
	}
	return dst, nil
}

func (t *Template) render(dst []byte, e event.Event, zone *time.Location, escape Escape) (text []byte, missing *event.Path) {
	for i := range t.parts {
		p := &t.parts[i]
		switch {
		case p.isDate:
			dst = timefmt.AppendFormat(dst, e.Time().In(zone), p.text)
		case !p.isField:
			dst = append(dst, p.text...)
		default:
			switch v := ValueOf(e, p.field); {
			case v.IsNull() && !p.hasFallback:
				return dst, &p.field
			case v.IsNull():
				dst = append(dst, p.text...)
			case escape == nil:
				dst = v.AppendTo(dst)
			default:
				dst = escape(dst, v)
			}
		}
	}
	return dst, nil
}
