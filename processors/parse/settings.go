package parse

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/timestamp"
)

// Settings are the settings of a parse processor.
type Settings struct {
	Format      string                                   `yaml:"format" required:"true" enum:"combined,common,json,logfmt,csv,delimiter,regex,grok" help:"How the text is laid out. combined and common are the access logs of Apache and nginx; csv needs columns; delimiter, regex and grok need a pattern."`
	Pattern     []string                                 `yaml:"pattern" help:"For delimiter, the line with %{name} in the place of each field. For regex, an RE2 expression with named groups. For grok, one with %{PATTERN:name}, or several, which are tried in order."`
	Definitions component.Mapping[string, string]        `yaml:"definitions" help:"For grok, patterns of your own by their names. They take the place of built-in ones."`
	Columns     []string                                 `yaml:"columns" help:"For csv, the field of each column, in order; _ skips one. A line that spells these names is a header, and is dropped."`
	Separator   string                                   `yaml:"separator" help:"For csv, what is between the columns: a comma unless given. Write tab for a tab."`
	Header      []string                                 `yaml:"header" help:"For csv, further lines to drop wherever they come, such as a title, or a header with other names than columns."`
	Ragged      bool                                     `yaml:"ragged" help:"For csv, accept rows with too few or too many columns. Missing ones are left out, and further ones become the list extra."`
	Field       *event.Path                              `yaml:"field" help:"Parse this field instead of the body."`
	Target      *event.Path                              `yaml:"target" help:"Put the result in this field, as an object, instead of at the top level."`
	Types       component.Mapping[event.Path, fieldType] `yaml:"types" help:"Parsed fields and the types to convert them to: int, float, bool, string or time. The names leave the target out."`
	TimeField   *event.Path                              `yaml:"time_field" help:"The parsed field that holds the event's time. The name leaves the target out."`
	TimeFormat  []timestamp.Format                       `yaml:"time_format" help:"The layouts of times, tried in order: auto (the default), rfc3339, iso8601, clf, rfc1123, syslog, ctime, unix, unix_ms, unix_us, unix_ns, a strftime pattern or a Go layout."`
	Timezone    *component.Zone                          `yaml:"timezone" help:"The zone of times that have no offset, and the one whose abbreviations are understood. The default is UTC."`
}

// Validate checks the pattern, and that every setting has an effect.
func (s *Settings) Validate() error {
	var errs []error
	for _, own := range []struct {
		setting string
		given   bool
		formats []string
	}{
		{"pattern", len(s.Pattern) > 0, patternFormats},
		{"definitions", len(s.Definitions) > 0, []string{"grok"}},
		{"columns", len(s.Columns) > 0, []string{"csv"}},
		{"separator", s.Separator != "", []string{"csv"}},
		{"header", len(s.Header) > 0, []string{"csv"}},
		{"ragged", s.Ragged, []string{"csv"}},
	} {
		if own.given && !slices.Contains(own.formats, s.Format) {
			errs = append(errs, component.Invalid(own.setting, "format %s takes no %s: that is for %s", s.Format, own.setting, strings.Join(own.formats, ", ")))
		}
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

var patternFormats = []string{"delimiter", "regex", "grok"}

func (s *Settings) isAccessLog() bool { return s.Format == "combined" || s.Format == "common" }

func (s *Settings) readsTimes() bool {
	return s.TimeField != nil || s.isAccessLog() ||
		slices.ContainsFunc(s.Types, func(entry component.Entry[event.Path, fieldType]) bool { return entry.Value == typeTime })
}

func (s *Settings) newFormat(times *timestamp.Parser) (f format, err error) {
	switch {
	case s.isAccessLog():
		return newAccessLog(s.Format == "combined", times), nil
	case s.Format == "json":
		return &jsonFormat{}, nil
	case s.Format == "logfmt":
		return &logfmt{}, nil
	case s.Format == "csv":
		return newCSV(s)
	case !slices.Contains(patternFormats, s.Format):
		return nil, component.Invalid("format", "unknown format %q", s.Format)
	case len(s.Pattern) == 0 || slices.Contains(s.Pattern, ""):
		return nil, component.Invalid("format", "%s needs a pattern", s.Format)
	case s.Format == "grok":
		return newGrok(s)
	case len(s.Pattern) > 1:
		return nil, component.Invalid("pattern", "format %s takes one pattern, and grok several; if this is one, put it in quotes", s.Format)
	case s.Format == "regex":
		f, err = newRegex(s.Pattern[0])
	default:
		f, err = newDelimited(s.Pattern[0])
	}
	if err != nil {
		return nil, component.Invalid("pattern", "%w", err)
	}
	return f, nil
}
