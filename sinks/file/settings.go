// Package file is the sink that appends events to files.
//
// Invariants:
//   - A batch is confirmed only when its lines, and the names that lead to them, are fsynced.
//   - Files are reached only through an os.Root of the folder that the path starts with.
//   - A file is open, and locked, only for one write. So it may be renamed or deleted at any time, and
//     several sinks or processes may share it.
//   - A write starts at the end of a line or of a sealed compressed member, whatever a crash has left.
package file

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
)

// Settings configure the sink.
type Settings struct {
	Path        component.Template `yaml:"path" path:"template" required:"true" help:"The file, as a template: /var/log/hosts/%{host}/%Y%m%d.log. Nothing is written outside the folder that comes before its first field or date."`
	Encoding    component.Encoding `yaml:"encoding" default:"raw" enum:"raw,json" help:"raw is the body; json is the fields and the time."`
	Compression string             `yaml:"compression" enum:"none,gzip,zstd" help:"Adds .gz or .zst to a path that lacks it. Without it, the path's ending decides."`
	RollSize    component.Size     `yaml:"roll_size" min:"1KiB" help:"The size at which a file is renamed, with the time in its name, and a new one is begun."`
	RollEvery   time.Duration      `yaml:"roll_every" min:"1s" help:"Roll by the clock: 1h on the hour, 1d at midnight."`
	Timezone    component.Zone     `yaml:"timezone" default:"UTC" help:"The zone of the dates in path, and of roll_every."`
}

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("file", "Appends events to files as lines, and confirms them after an fsync.", open)
}

// Validate checks the path, and that the compression and the zone fit it.
func (s *Settings) Validate() error {
	if named := compressionOf(s.Path.String()); named != "" && s.Compression != "" && named != s.Compression {
		return component.Invalid("compression", "it is %s, but the path ends with %s: change one of them", s.Compression, endings[named])
	}
	if s.Timezone.Location() != time.UTC && s.RollEvery == 0 && !slices.Contains(s.Path.Reads(), "time") {
		return component.Invalid("timezone", "the path has no date, and there is no roll_every: remove it")
	}
	if _, err := newNamer(s); err != nil {
		return &component.SettingError{Setting: "path", Err: err}
	}
	return nil
}

// Describe implements component.Describer.
func (s *Settings) Describe() component.Description {
	return component.Description{Guarantee: "at least once, each file in order"}
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: append(s.Encoding.Reads(), s.Path.Reads()...)}
}

var endings = map[string]string{"gzip": ".gz", "zstd": ".zst"}

func compressionOf(path string) string {
	for name, ending := range endings {
		if strings.HasSuffix(path, ending) {
			return name
		}
	}
	return ""
}

// ending returns what the files' names end with because they are compressed.
func (s *Settings) ending() string {
	return endings[cmp.Or(s.Compression, compressionOf(s.Path.String()))]
}
