package journald

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/sources/internal/child"
)

// errEnough ends a journalctl whose further entries are not wanted.
var errEnough = errors.New("enough entries")

const grantAccess = "add the agent's user to the group systemd-journal (in a unit: SupplementaryGroups=systemd-journal), or give it access to the files"

// journalctl runs the program. --merge is the one way to keep --follow from leaving out earlier boots.
func (s *source) journalctl(ctx context.Context, read func(io.Reader) error, args ...string) error {
	args = append([]string{s.program, "--no-pager", "--merge"}, args...)
	if s.Directory != "" {
		args = append(args, "--directory="+s.Directory)
	}
	var lastWords string
	var forbidden bool
	command := child.Command{
		Args: args, Env: []string{"LC_ALL=C", "SYSTEMD_COLORS=0", "SYSTEMD_LOG_LEVEL=info", "SYSTEMD_LOG_TARGET=console"},
		Stderr: func(line string) {
			forbidden = forbidden || slices.ContainsFunc(denials, func(d string) bool { return strings.Contains(line, d) })
			if lastWords = line; !forbidden {
				s.env.Report.Warn("journalctl", errors.New("journalctl says: "+line))
			}
		},
	}
	var reading error
	err := command.Run(ctx, func(stdout io.Reader) error {
		reading = read(stdout)
		return reading
	})
	switch {
	case errors.Is(reading, errEnough):
		return nil
	case reading != nil || ctx.Err() != nil:
		return err
	case forbidden:
		return fmt.Errorf("%s cannot be read in full: %s", s.describe(), grantAccess)
	case err != nil && lastWords != "":
		return fmt.Errorf("journalctl has failed: %w, after saying: %s", err, lastWords)
	case err != nil:
		return fmt.Errorf("journalctl has failed: %w", err)
	}
	return nil
}

var denials = []string{"insufficient permissions", "not seeing messages", "Permission denied"}

// checkAccess uses the plain format: with the export format, journalctl does not say what it cannot see.
// Nor does it tell a user who may read the machine's journal, so a folder's files are tried here.
func (s *source) checkAccess(ctx context.Context) error {
	if s.Directory != "" {
		files := os.DirFS(s.Directory)
		for _, pattern := range []string{"*.journal", "*.journal~", "*/*.journal", "*/*.journal~"} {
			names, _ := fs.Glob(files, pattern) // journalctl reports a folder that it cannot open
			for _, name := range names {
				if file, err := files.Open(name); err == nil {
					_ = file.Close()
				} else if errors.Is(err, fs.ErrPermission) {
					return fmt.Errorf("%s cannot be read: %s", filepath.Join(s.Directory, name), grantAccess)
				}
			}
		}
	}
	return s.journalctl(ctx, func(stdout io.Reader) error {
		_, err := io.Copy(io.Discard, stdout)
		return err
	}, "--lines=0")
}

// find returns the cursor of the first entry that journalctl shows, or nil.
func (s *source) find(ctx context.Context, args ...string) (found cursor, err error) {
	err = s.journalctl(ctx, func(stdout io.Reader) error {
		e, err := newExportReader(stdout, maxName).next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		found = e.get("__CURSOR")
		return errEnough
	}, append(args, "--output=export")...)
	return found, err
}

// from returns the arguments that start at c. It is not --after-cursor, which skips an entry even if
// that is not c's.
func from(c cursor) []string {
	if len(c) == 0 {
		return nil
	}
	return []string{"--cursor=" + string(c)}
}
