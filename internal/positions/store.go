// Package positions stores how far an agent's sources have been delivered.
//
// The file is a line with the format's version, then records of one line each: a CRC-32C and JSON.
// The first record has every position, and is put in place by a rename. The others have what changed,
// and are appended, so that one busy log among thousands costs one small write.
//
// Invariants:
//   - Only an appended last record can be torn. Leaving it out gives earlier positions, so lines may
//     be sent again but none is skipped.
//   - Any other damage is an error. It is never taken for an empty file.
//   - One process at a time has a data folder open.
package positions

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/atomicfile"
)

const (
	fileName = "positions"
	// slack is how much may be appended, beyond the size of the first record, before the file is rewritten.
	slack = 256 << 10
)

// Store is the positions of one data folder. Set, SetCheckpoints, Adopt, Current, Edit and Save may be
// called from any goroutine; the other methods only while none of those is, or through Edit.
type Store struct {
	// Torn reports that the file ended in an unfinished record.
	Torn bool

	saving  sync.Mutex // guards what follows
	path    string
	lock    *os.File
	all     Set
	journal *os.File // nil when the next save must rewrite the file
	room    int      // for appended records
	unsaved bool     // all has what the file lacks

	mu      sync.Mutex
	changes Set
}

// Read returns the positions in a data folder, which may be in use.
func Read(dir string) (s Set, torn bool, err error) {
	path := filepath.Join(dir, fileName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Set{}, false, nil
	}
	if err != nil {
		return nil, false, fmt.Errorf("read the positions: %w", err)
	}
	s, torn, err = decode(text)
	switch {
	case errors.Is(err, errNewer):
		err = fmt.Errorf("cannot read %s: %w; run that version", path, err)
	case err != nil:
		err = fmt.Errorf("cannot read %s: %w; restore it from a backup, or delete it to start every source afresh", path, err)
	}
	return s, torn, err
}

// Open creates a data folder if need be, takes it for this process, and reads its positions.
func Open(dir string) (*Store, error) {
	if err := atomicfile.MakeDir(dir); err != nil {
		return nil, fmt.Errorf("create data_dir: %w", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("data_dir must be a folder that the agent may write: %w", err)
	}
	s := &Store{path: filepath.Join(dir, fileName), lock: lock, changes: Set{}}
	if err = take(lock); errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("%s is in use by a running agent: stop that, or give each agent its own data_dir", dir)
	} else if err != nil {
		err = fmt.Errorf("lock %s: %w", dir, err)
	} else {
		s.all, s.Torn, err = Read(dir)
		s.unsaved = s.Torn
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return s, nil
}

// take locks a file. It waits a little, as an agent that was killed keeps its lock until it has left the kernel.
func take(lock *os.File) error {
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			return err
		}
	}
}

// All lends the positions as of the last Save or Flush.
func (s *Store) All() Set { return s.all }

// Saved returns one source's positions as of the last save, in the order of their keys.
func (s Set) Saved(name string) []event.Position {
	if s[name] == nil {
		return nil
	}
	var saved []event.Position
	for _, key := range slices.Sorted(maps.Keys(s[name].Positions)) {
		saved = append(saved, event.Position{Key: key, Value: s[name].Positions[key]})
	}
	return saved
}

// Edit calls edit, which may use all methods but Save and Current, with All up to date.
func (s *Store) Edit(edit func()) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.Flush()
	edit()
}

// SetType notes that a source exists, although it may have no positions yet. The type is empty for one
// that is known to be gone.
func (s *Store) SetType(name, typ string) {
	if s.all[name] == nil || s.all[name].Type != typ {
		s.all.source(name, typ).Type = typ
		s.closeJournal()
		s.unsaved = true
	}
}

// Set notes positions for the next save.
func (s *Store) Set(name string, positions []event.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes.note(name, positions)
}

// Rename files a source's positions, if it has any, under another name.
func (s *Store) Rename(from, to string) {
	s.edit(func(set Set) {
		if source := set[from]; source != nil {
			delete(set, from)
			set[to] = source
		}
	})
}

// Forget drops a source's positions.
func (s *Store) Forget(name string) {
	s.edit(func(set Set) { delete(set, name) })
}

// ForgetKey drops one of a source's positions.
func (s *Store) ForgetKey(name, key string) {
	s.edit(func(set Set) {
		if source := set[name]; source != nil {
			delete(source.Positions, key)
			delete(source.Positions, OfChains(key))
		}
	})
}

func (s *Store) edit(edit func(Set)) {
	edit(s.all)
	s.Amend(func(_ string, reached Set) { edit(reached) })
	s.closeJournal()
	s.unsaved = true
}

// Current returns a copy of what is noted under one name, saved or not.
func (s *Store) Current(name string) Set {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	current := Set{}
	for _, set := range []Set{s.all, s.changes} {
		if set[name] != nil {
			current.apply(Set{name: set[name]})
		}
	}
	return current
}

// Flush brings All up to date without touching the disk.
func (s *Store) Flush() {
	if s.takeChanges() != nil {
		s.closeJournal()
	}
}

func (s *Store) takeChanges() Set {
	s.mu.Lock()
	changes := s.changes
	if len(changes) == 0 {
		s.mu.Unlock()
		return nil
	}
	s.changes = Set{}
	s.mu.Unlock()
	s.all.apply(changes)
	s.unsaved = true
	return changes
}

// Save makes the positions durable. After an error, the next call tries them all again.
func (s *Store) Save() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	changes := s.takeChanges()
	if !s.unsaved {
		return nil
	}
	var err error
	if s.journal == nil || s.room < 0 {
		err = s.rewrite()
	} else if err = s.append(changes); err != nil {
		s.closeJournal()
	}
	if err != nil {
		return fmt.Errorf("save the positions: %w", err)
	}
	s.unsaved = false
	return nil
}

func (s *Store) append(changes Set) error {
	record := appendRecord(nil, changes)
	s.room -= len(record)
	if _, err := s.journal.Write(record); err != nil {
		return err
	}
	return s.journal.Sync()
}

func (s *Store) rewrite() (err error) {
	s.closeJournal()
	text := appendRecord(fmt.Appendf(nil, "%s%d\n", magic, version), s.all)
	if err := atomicfile.Write(s.path, text); err != nil {
		return err
	}
	s.room = len(text) + slack
	s.journal, err = os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func (s *Store) closeJournal() {
	if s.journal != nil {
		_ = s.journal.Close() // what it holds has been synced, or is written again
		s.journal = nil
	}
}

// Close saves the positions as one record, and lets go of the folder.
func (s *Store) Close() error {
	s.unsaved = s.unsaved || s.journal != nil
	s.closeJournal()
	err := s.Save()
	s.closeJournal()
	return errors.Join(err, s.lock.Close())
}
