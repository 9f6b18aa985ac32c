package file

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

// Settings configure the source.
type Settings struct {
	Paths          []string       `yaml:"paths" required:"true" path:"glob" help:"The files to read, as patterns with *, ?, [a-z], {a,b}, and ** for any depth of folders. Their rotated files are found without being named."`
	Exclude        []string       `yaml:"exclude" help:"Patterns of files to leave alone. One with a slash is for the end of the path, or for all of it if it starts with one; any other is for the name."`
	NameRegex      *regexp.Regexp `yaml:"name_regex" help:"A regular expression that the name of a file in paths must match too."`
	ExcludeRegex   *regexp.Regexp `yaml:"exclude_regex" help:"A regular expression for the names of files to leave alone."`
	TakeOver       string         `yaml:"take_over" path:"file" help:"The position file of a Flume Taildir source. The very first run starts where that stopped. It is never written."`
	OffsetField    string         `yaml:"offset_field" help:"A field for the byte offset at which each event starts in its file."`
	NameField      string         `yaml:"name_field" help:"A field for the name of the file, without its folder."`
	Start          string         `yaml:"start" default:"earliest" enum:"earliest,latest" help:"latest skips what the files hold at the very first run."`
	IgnoreOlder    time.Duration  `yaml:"ignore_older" min:"0s" help:"Skip what a file holds if it has been unchanged for this long when it is first seen. What is written to it later is read."`
	Spool          *spool         `yaml:"spool" help:"Take the files as finished ones, and put each away once it is delivered."`
	lines.Settings `yaml:",inline"`
}

// spool says what becomes of a file that has been delivered.
type spool struct {
	Then   string        `yaml:"then" required:"true" enum:"rename,delete" help:"rename adds the suffix to the file's name."`
	Suffix string        `yaml:"suffix" default:".done" help:"The ending of a delivered file's name. Such files are never read."`
	Settle time.Duration `yaml:"settle" default:"5s" min:"0s" help:"How long a file must be unchanged to count as finished."`
}

const latest = "latest"

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("file", "Reads log files as they grow, through rotations and restarts.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

// Validate checks the patterns, and that no file is put away unread.
func (s *Settings) Validate() error {
	var problems []error
	for _, pattern := range s.Paths {
		if slices.ContainsFunc(strings.Split(pattern, "/"), func(part string) bool { return !doublestar.ValidatePattern(part) }) {
			problems = append(problems, component.Invalid("paths", "%q is not a pattern: close each [ and { before the next slash, or write \\[ and \\{", pattern))
		}
	}
	for _, pattern := range s.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			problems = append(problems, component.Invalid("exclude", "%q is not a pattern: close each [ and {, or write \\[ and \\{", pattern))
		}
	}
	if s.Spool != nil && (s.Start == latest || s.IgnoreOlder > 0) {
		problems = append(problems, component.Invalid("spool", "it cannot go with start: latest or ignore_older, as files would be put away unread"))
	}
	if s.Spool != nil && strings.Contains(s.Spool.Suffix, "/") {
		problems = append(problems, component.Invalid("spool", "its suffix ends a name, so it cannot have a slash"))
	}
	return errors.Join(problems...)
}

// names reports whether the settings ask for the file at path.
func (s *Settings) names(path string) bool {
	return s.admits(path) && slices.ContainsFunc(s.Paths, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, path)
	})
}

// admits is for the files that paths match. Rotated files need not match NameRegex.
func (s *Settings) admits(path string) bool {
	return !s.excludes(path) && (s.NameRegex == nil || s.NameRegex.MatchString(filepath.Base(path)))
}

func (s *Settings) excludes(path string) bool {
	if s.Spool != nil && strings.HasSuffix(path, s.Spool.suffix()) || s.ExcludeRegex != nil && s.ExcludeRegex.MatchString(filepath.Base(path)) {
		return true
	}
	return slices.ContainsFunc(s.Exclude, func(pattern string) bool {
		if !strings.HasPrefix(pattern, "/") {
			pattern = "/**/" + strings.TrimPrefix(pattern, "./")
		}
		return doublestar.MatchUnvalidated(pattern, path)
	})
}
