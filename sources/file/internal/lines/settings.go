package lines

import (
	"errors"
	"regexp"
	"time"

	"github.com/millrace-io/millrace/component"
)

// Settings say how the bytes of a file become events.
type Settings struct {
	Charset      Charset        `yaml:"charset" help:"The files' character set, such as utf-8, utf-16le, gbk, gb18030, big5, shift_jis, latin1 or windows-1251, from which lines are converted to UTF-8. A byte order mark wins; with neither, bytes go through unchanged."`
	Multiline    *Multiline     `yaml:"multiline" help:"Joins the lines of one record, such as a stack trace, into one event."`
	Container    Container      `yaml:"container" enum:"cri,docker,auto" help:"Reads the files as a container runtime's logs: the body is the message, and partial lines are joined. auto tells the two formats apart line by line."`
	MaxEventSize component.Size `yaml:"max_event_size" default:"1000KB" min:"1KiB" max:"16MiB" help:"The largest body. A longer line or record goes out in parts, marked with the fields part and partial."`
}

// Multiline says which lines belong together.
type Multiline struct {
	FirstLine    *regexp.Regexp `yaml:"first_line" help:"A regular expression for the line that starts an event. Any other line joins the one before it."`
	Continuation *regexp.Regexp `yaml:"continuation" help:"A regular expression for a line that joins the one before it. Any other line starts an event."`
	Preset       string         `yaml:"preset" enum:"java,python,go" help:"Joins this language's stack traces."`
	MaxLines     int            `yaml:"max_lines" default:"1000" min:"1" max:"100000" help:"The most lines in one event. A longer record goes out in marked parts."`
	Timeout      time.Duration  `yaml:"timeout" default:"2s" min:"10ms" help:"How long the writer must be silent before a file's last event goes out."`
}

// Validate checks that there is exactly one rule.
func (m *Multiline) Validate() error {
	switch {
	case m.FirstLine == nil && m.Continuation == nil && m.Preset == "":
		return errors.New("multiline needs a rule: set first_line, continuation or preset")
	case m.FirstLine != nil && m.Continuation != nil:
		return component.Invalid("continuation", "cannot be used together with first_line: keep one of them")
	case m.Preset != "" && (m.FirstLine != nil || m.Continuation != nil):
		return component.Invalid("preset", "cannot be used together with first_line or continuation: keep one of them")
	}
	return nil
}

// Container names the format in which a container runtime wraps each line. The zero Container is none.
type Container string

// The container formats.
const (
	CRI    Container = "cri"
	Docker Container = "docker"
	Auto   Container = "auto"
)
