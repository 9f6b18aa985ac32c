// Package tail is the source that follows one name as tail -F does: with no state, and at best effort.
package tail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/stream"
)

// lookEvery is how often the name is checked, as often as the library looks at the file.
const lookEvery = 250 * time.Millisecond

// Settings configure the source.
type Settings struct {
	Path          string `yaml:"path" required:"true" path:"file" help:"The file to follow. It is one name, not a pattern."`
	Start         string `yaml:"start" default:"latest" enum:"latest,earliest" help:"Where to begin in the file that is there, at every start of the agent. With --once the whole file is read."`
	framing.Limit `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("tail", "Follows one file as tail -F does, with no stored position and at best effort. The file source loses nothing.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription { return component.SourceDescription{} }

type source struct {
	stream.Lines
	latest bool
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	return &source{stream.Lines{Env: env, Limit: s.Limit, File: s.Path}, s.Start == "latest" && !env.Once}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	for ctx.Err() == nil {
		err := s.readFile(ctx, in)
		if s.Env.Once || errors.Is(err, stream.ErrRefused) {
			return err
		}
		if err != nil {
			s.Env.Report.Trouble(s.File, err)
			select {
			case <-time.After(lookEvery):
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err()
}

// readFile reads the file that has the name now, until another has it.
func (s *source) readFile(ctx context.Context, in component.Intake) error {
	file, err := os.OpenFile(s.File, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not block the open
	switch {
	case errors.Is(err, os.ErrNotExist):
		s.latest = false
		return fmt.Errorf("%s does not exist; for patterns, use a file source", s.File)
	case err != nil:
		return fmt.Errorf("%w; give the agent's user access to it", err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: read a folder with a file source, and a named pipe with a pipe source", s.File)
	}
	f := &follower{ctx: ctx, file: file, info: info, end: info.Size()}
	if s.latest {
		f.offset, s.latest = lastLineStart(file, info.Size(), int64(s.Limit.MaxEventSize)), false
	}
	if !s.Env.Once {
		if err := f.follow(); err != nil {
			return err
		}
		defer f.stop()
		s.Env.Report.Recovered(s.File)
		s.Env.Log.Info().Str("path", s.File).Int64("offset", f.offset).Msg("following the file")
	}
	err = errors.Join(s.Send(ctx, in, f), f.err)
	s.latest = !f.replaced() // after an error, the same file is not sent again
	return err
}

// lastLineStart returns where the line begins that is unfinished at size, looking back no more than limit.
func lastLineStart(file io.ReaderAt, size, limit int64) int64 {
	end := make([]byte, min(size, limit))
	from := size - int64(len(end))
	if _, err := file.ReadAt(end, from); err != nil {
		return size
	}
	return from + int64(bytes.LastIndexByte(end, '\n')+1)
}
