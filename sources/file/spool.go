package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
)

const doneSuffix = ".done"

func (s *spool) suffix() string { return cmp.Or(s.Suffix, doneSuffix) }

// delivered hands the spooled files whose lines are durable from the engine's goroutine to the source's.
type delivered struct {
	mu    sync.Mutex
	files []spooled
	ready chan struct{}
}

// stuckError says why a file cannot be put away.
type stuckError struct{ error }

type spooled struct {
	*generation
	as stamp
}

// finishSpooled returns an empty batch, whose confirmation says that all of a file has been delivered.
func (s *source) finishSpooled(g *generation) *delivery {
	g.puttingBy = true
	s.undelivered++
	file := spooled{g, g.stamp}
	return &delivery{batch: s.in.NewBatch(), confirmed: func() {
		s.delivered.mu.Lock()
		defer s.delivered.mu.Unlock()
		s.delivered.files = append(s.delivered.files, file)
		poke(s.delivered.ready)
	}}
}

func (s *source) putAwayDelivered() {
	s.delivered.mu.Lock()
	files := s.delivered.files
	s.delivered.files = nil
	s.delivered.mu.Unlock()
	for _, file := range files {
		s.undelivered--
		file.stuck = s.putAway(file)
		s.scanWanted = s.scanWanted || file.present() // to report why it is still there, or to read on
	}
}

// putAway renames or deletes a file, unless it has changed since it was read.
func (s *source) putAway(file spooled) error {
	g, path := file.generation, string(file.Live)
	info, err := os.Stat(path)
	switch {
	case !g.present() || errors.Is(err, fs.ErrNotExist) || err == nil && (statusOf(info).inode != g.inode || statusOf(info).stamp != file.as):
		return nil
	case g.Damaged:
		return stuckError{errors.New("it is damaged")}
	case err == nil && s.Spool.Then == "delete":
		err = os.Remove(path)
	case err == nil:
		err = os.Rename(path, freeName(path, s.Spool.suffix()))
	}
	if err != nil {
		return stuckError{fmt.Errorf("it has been delivered, but the agent's user must be able to write its folder: %w", err)}
	}
	s.forget(g)
	return nil
}

// freeName returns the name for a finished file that replaces no earlier one.
func freeName(path, suffix string) string {
	name := path + suffix
	for n := 1; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = path + "." + strconv.Itoa(n) + suffix
	}
}
