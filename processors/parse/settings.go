package parse

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/parse/internal/timestamp"
)

// Settings are the settings of a parse processor.
type Settings struct {
	Format     string                                   `yaml:"format" required:"true" enum:"combined,common,json,logfmt,delimiter,regex" help:"How the text is laid out. combined and common are the access logs of Apache and nginx; delimiter and regex need a pattern."`
	Pattern    string                                   `yaml:"pattern" help:"For delimiter, the line with %{name} in the place of each field. For regex, an RE2 expression with named groups."`
	Field      *event.Path                              `yaml:"field" help:"Parse this field instead of the body."`
	Target     *event.Path                              `yaml:"target" help:"Put the result in this field, as an object, instead of at the top level."`
	Types      component.Mapping[event.Path, fieldType] `yaml:"types" help:"Parsed fields and the types to convert them to: int, float, bool, string or time. The names leave the target out."`
	TimeField  *event.Path                              `yaml:"time_field" help:"The parsed field that holds the event's time. The name leaves the target out."`
	TimeFormat []timestamp.Format                       `yaml:"time_format" help:"The layouts of times, tried in order: auto (the default), rfc3339, iso8601, clf, rfc1123, syslog, ctime, unix, unix_ms, unix_us, unix_ns, a strftime pattern or a Go layout."`
	Timezone   *component.Zone                          `yaml:"timezone" help:"The zone of times that have no offset, and the one whose abbreviations are understood. The default is UTC."`
}

// Validate checks the pattern, and that every setting has an effect.
func (s *Settings) Validate() error {
	var errs []error
	if s.Pattern != "" && !s.hasPattern() {
		errs = append(errs, component.Invalid("pattern", "format %s takes no pattern: only delimiter and regex do", s.Format))
	}
	if s.TimeField != nil && s.isAccessLog() {
		errs = append(errs, component.Invalid("time_field", "format %s sets the event's time by itself: remove this", s.Format))
	}
	const noTimes = "no time is read here: add time_field, or a field of type time"
	if len(s.TimeFormat) > 0 && !s.readsTimes() {
		errs = append(errs, component.Invalid("time_format", noTimes))
	}
	if s.Timezone != nil && !s.readsTimes() {
		errs = append(errs, component.Invalid("timezone", noTimes))
	}
	f, err := s.newFormat(nil)
	if err != nil {
		return errors.Join(append(errs, err)...)
	}
	for _, entry := range s.Types {
		errs = append(errs, checkName("types", entry.Key, f.names()))
	}
	if s.TimeField != nil && !s.isAccessLog() {
		errs = append(errs, checkName("time_field", *s.TimeField, f.names()))
	}
	return errors.Join(errs...)
}

func checkName(setting string, p event.Path, names []string) error {
	if names == nil || slices.Contains(names, p.String()) {
		return nil
	}
	return component.Invalid(setting, "no field %q is parsed here: the fields are %s", p, strings.Join(names, ", "))
}

// FieldUse returns the input, and that any field may be written.
func (s *Settings) FieldUse() component.FieldUse {
	input := "body"
	if s.Field != nil {
		input = s.Field.Root()
	}
	return component.FieldUse{Reads: []string{input}, Writes: []string{component.AnyField}}
}

func (s *Settings) hasPattern() bool  { return s.Format == "delimiter" || s.Format == "regex" }
func (s *Settings) isAccessLog() bool { return s.Format == "combined" || s.Format == "common" }

func (s *Settings) readsTimes() bool {
	return s.TimeField != nil || s.isAccessLog() ||
		slices.ContainsFunc(s.Types, func(entry component.Entry[event.Path, fieldType]) bool { return entry.Value == typeTime })
}

func (s *Settings) newFormat(times *timestamp.Parser) (f format, err error) {
	switch {
	case s.isAccessLog():
		return &accessLog{combined: s.Format == "combined", times: times}, nil
	case s.Format == "json":
		return &jsonFormat{}, nil
	case s.Format == "logfmt":
		return &logfmt{}, nil
	case !s.hasPattern():
		return nil, component.Invalid("format", "unknown format %q", s.Format)
	case s.Pattern == "":
		return nil, component.Invalid("format", "%s needs a pattern", s.Format)
	case s.Format == "regex":
		f, err = newRegex(s.Pattern)
	default:
		f, err = newDelimited(s.Pattern)
	}
	if err != nil {
		return nil, component.Invalid("pattern", "%w", err)
	}
	return f, nil
}
