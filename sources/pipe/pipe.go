// Package pipe is the source that reads lines from a named pipe.
//
// The pipe is opened for reading only, so that the kernel tells when the last writer has left, which
// ends an unfinished line. It is then opened anew before it is closed: a pipe with no reader would
// drop what it holds, and fail its writers.
package pipe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/stream"
)

// lookEvery is how often a pipe with no writer is checked for having been replaced, and the silence
// that ends a run with Once.
const lookEvery = time.Second

// handOverTime is how long a reload leaves the pipe open, for the next source to open it.
const handOverTime = 2 * time.Second

// Settings configure the source.
type Settings struct {
	Path          string `yaml:"path" required:"true" path:"file" help:"The named pipe. A missing one is made, for the agent's user alone."`
	framing.Limit `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("pipe", "Reads lines from a named pipe, as its writers come and go.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Claims: []string{"pipe " + s.Path}}
}

type source struct {
	stream.Lines
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	// Opening is left to Run, as it lets in a writer whose lines must then be read.
	if err := prepare(s.Path); err != nil {
		return nil, err
	}
	return &source{stream.Lines{Env: env, Limit: s.Limit, File: s.Path}}, nil
}

// prepare makes the pipe if it is missing, and checks that it can be read.
func prepare(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		if err := unix.Mkfifo(path, 0o600); err != nil {
			return fmt.Errorf("make the pipe %s: %w; make its folder, or the pipe with mkfifo", path, err)
		}
		return nil
	case err == nil && info.Mode().Type() != os.ModeNamedPipe:
		return fmt.Errorf("%s is not a named pipe: remove it, or read it with a file source", path)
	}
	if err := unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS); errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("read the pipe %s: %w; give the agent's user access to it", path, err)
	}
	return err
}

func openPipe(path string) (int, error) {
	if err := prepare(path); err != nil {
		return 0, err
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("open the pipe %s: %w", path, err)
	}
	return fd, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	fd, err := openPipe(s.File)
	if err != nil {
		return err
	}
	defer func() { release(ctx, fd) }()
	r, err := stream.NewReader(ctx, fd)
	if err != nil {
		return err
	}
	defer r.Close()
	if s.Env.Once {
		r.Quiet = lookEvery
		if err := s.Send(ctx, in, r); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		return nil
	}

	s.Env.Log.Info().Str("path", s.File).Msg("reading the pipe")
	for {
		ready, stopping := r.Wait(lookEvery), ctx.Err() != nil
		if ready || stopping {
			if err := s.Send(ctx, in, r); err != nil {
				return err
			}
		}
		if stopping {
			return ctx.Err()
		}
		if ctx.Err() != nil || !ready && isAt(fd, s.File) {
			continue
		}
		next, err := openPipe(s.File)
		if err != nil {
			s.Env.Report.Trouble(s.File, err)
			select {
			case <-time.After(lookEvery):
			case <-ctx.Done():
			}
			continue
		}
		s.Env.Report.Recovered(s.File)
		if !isAt(fd, s.File) { // a silent writer may still hold the pipe that was replaced
			if err := s.Send(ctx, in, r); err != nil {
				return errors.Join(err, unix.Close(next))
			}
		}
		_, fd = unix.Close(fd), next
		if err := r.Reset(fd); err != nil {
			return err
		}
	}
}

// release closes the pipe. At the agent's end that is done at once, as it would take lines that nobody reads.
func release(ctx context.Context, fd int) {
	if errors.Is(context.Cause(ctx), component.ErrReplaced) {
		time.AfterFunc(handOverTime, func() { _ = unix.Close(fd) })
	} else {
		_ = unix.Close(fd)
	}
}

func isAt(fd int, path string) bool {
	var held, named unix.Stat_t
	return unix.Fstat(fd, &held) == nil && unix.Stat(path, &named) == nil && held.Dev == named.Dev && held.Ino == named.Ino
}
