package component_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func sampleEvent() event.Event {
	var b event.Batch
	b.Begin("", "", time.Date(2026, 12, 31, 20, 4, 5, 0, time.UTC))
	e := b.Add([]byte("line"), 0, 0)
	e.SetField([]byte("app"), event.String("shop"))
	e.SetField([]byte("status"), event.Int(200))
	e.SetField([]byte("sly"), event.String("%{app}%Y"))
	e.SetField([]byte("null"), event.Value{})
	return e
}

func render(text string, zone *time.Location) (string, error) {
	var template component.Template
	if err := template.UnmarshalText([]byte(text)); err != nil {
		return "", err
	}
	out, err := template.Append(nil, sampleEvent(), zone)
	return string(out), err
}

func TestTemplatesPutInFieldsAndDates(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "",
		"logs-%{app}-%Y%m%d":            "logs-shop-20270101",
		"%{status}%%%T":                 "200%04:04:05",
		"%{none:-a:-b}%{null:-}":        "a:-b",
		"%{app:-other} %{app.id:-none}": "shop none",
		"%{body} %{time}":               "line 2026-12-31T20:04:05Z",
		"%{sly}":                        "%{app}%Y",
	} {
		if got, err := render(text, time.FixedZone("", 8*3600)); err != nil || got != want {
			t.Errorf("%q: got %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestTemplateErrorsGiveTheRemedy(t *testing.T) {
	const letters = "% must be followed by {field}, another %, or one of the date letters YymdeHIMSjGVuwaAbBpszFT"
	for text, want := range map[string]string{
		"a%":      `template "a%": ` + letters,
		"%q":      `template "%q": ` + letters,
		"%{app":   `template "%{app": %{ is not closed with }`,
		"%{}":     `template "%{}": a field's name cannot be empty`,
		"%{null}": `the event has no field "null" for "%{null}": write %{null:-default} to allow that`,
	} {
		if _, err := render(text, time.UTC); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyValuesAreEscaped(t *testing.T) {
	var template component.Template
	if err := template.UnmarshalText([]byte("a %{app} %{status} %{none:-b} %Y")); err != nil {
		t.Fatal(err)
	}
	got, err := template.AppendEscaped(nil, sampleEvent(), time.UTC, func(dst []byte, v event.Value) []byte { return v.AppendJSON(dst) })
	if want := `a "shop" 200 b 2026`; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestTemplateSaysWhatItReads(t *testing.T) {
	var template component.Template
	if err := template.UnmarshalText([]byte("a-%{user.id}-%Y")); err != nil {
		t.Fatal(err)
	}
	if literal, whole := template.Literal(); literal != "a--" || whole || !slices.Equal(template.Reads(), []string{"user", "time"}) {
		t.Errorf("got %q, %v and %v", literal, whole, template.Reads())
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{"logs", "100%%", "%{app}-%Y%m%d", "%{a.b[0]:-x}", "%{", "%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := render(strings.ReplaceAll(text, "%", "%%"), time.UTC); err != nil || got != text {
			t.Fatalf("the escaped text gave %q and %v", got, err)
		}
		var template component.Template
		if template.UnmarshalText([]byte(text)) != nil {
			return
		}
		got, err := template.Append(nil, sampleEvent(), time.UTC)
		literal, whole := template.Literal()
		if template.String() != text || whole != (len(template.Reads()) == 0) || whole && (err != nil || string(got) != literal) {
			t.Fatalf("got %q and %v, with the literal %q and the reads %v", got, err, literal, template.Reads())
		}
	})
}
