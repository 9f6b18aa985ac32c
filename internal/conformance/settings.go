package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

func (t *trial) readSettings() (_ any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("reading the settings panicked: %v", cause)
		}
	}()
	node, problems := settings.Read([]byte(cmp.Or(t.Settings, "{}")), t.lookup)
	target := t.Definition.NewSettings()
	if node != nil {
		decoder := settings.Decoder{Dir: cmp.Or(t.Dir, t.dir), Root: node}
		decoder.Decode(node, settings.Scope{Place: node.Place}, target)
		problems = append(problems, decoder.Problems...)
	}
	var faults []error
	for _, p := range problems {
		if p.Subject != "" {
			p.Text = p.Subject + ": " + p.Text
		}
		faults = append(faults, fmt.Errorf("settings:%d:%d: %s", p.Line, p.Column, p.Text))
	}
	return target, errors.Join(faults...)
}

func (t *trial) lookup(name string) (string, bool) {
	if name == "DIR" {
		return t.dir, true
	}
	return os.LookupEnv(name)
}

// reserved has the settings that the engine takes for itself, beside a component's own.
var reserved = map[component.Kind]string{
	component.KindSource:    "type plugin fields anonymous processors channels route renamed_from",
	component.KindProcessor: "type plugin from on_error parallelism grouping group_by grouping_from tick partitions max_state",
	component.KindBolt:      "type plugin from on_error parallelism grouping group_by grouping_from tick partitions max_state",
	component.KindSink:      "type plugin from on_error batch channel priority",
}

var settingName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func checkDescription(def component.Definition) error {
	var faults []error
	if strings.TrimSpace(def.Summary) == "" {
		faults = append(faults, errors.New("it has no summary"))
	}
	t := reflect.TypeOf(def.NewSettings()).Elem()
	if t.Kind() != reflect.Struct {
		return fmt.Errorf("its settings are a %s, not a struct", t)
	}
	for _, f := range settings.Fields(t) {
		if slices.Contains(strings.Fields(reserved[def.Kind]), f.Name) {
			faults = append(faults, fmt.Errorf("every %s has a setting %q: give this one another name", def.Kind, f.Name))
		}
	}
	return errors.Join(append(faults, checkFields("", []reflect.Type{t})...)...)
}

// checkFields checks the last of the nested structs.
func checkFields(prefix string, nested []reflect.Type) (faults []error) {
	seen := map[string]bool{}
	for _, f := range settings.Fields(nested[len(nested)-1]) {
		fault := func(text string) { faults = append(faults, fmt.Errorf("the setting %q %s", prefix+f.Name, text)) }
		if !settingName.MatchString(f.Name) {
			fault("needs a name of lower-case letters, digits and '_'")
		}
		if seen[f.Name] {
			fault("comes twice")
		}
		seen[f.Name] = true
		if strings.TrimSpace(f.Help) == "" {
			fault("has no help")
		}
		if f.Required && f.Default != "" {
			fault("is required, so its default is never used")
		}
		if f.Default != "" && len(f.Enum) > 0 && f.Type.Kind() == reflect.String && !slices.Contains(f.Enum, strings.Trim(f.Default, `"'`)) {
			fault("has a default that is none of its choices")
		}
		switch inner := innermost(f.Type); {
		case settings.FormOf(inner) == settings.Group && !slices.Contains(nested, inner):
			faults = append(faults, checkFields(prefix+f.Name+".", append(slices.Clip(nested), inner))...)
		case !settings.IsText(inner) && slices.Contains([]reflect.Kind{reflect.Map, reflect.Func, reflect.Chan, reflect.Array}, inner.Kind()):
			fault(fmt.Sprintf("is a %s, which cannot be read: use a slice or a component.Mapping", inner))
		}
	}
	return faults
}

func innermost(t reflect.Type) reflect.Type {
	for {
		switch settings.FormOf(t) {
		case settings.Optional, settings.List:
			t = t.Elem()
		case settings.Mapping:
			value, _ := t.Elem().FieldByName("Value")
			t = value.Type
		default:
			return t
		}
	}
}
