package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// walker expands patterns for one scan. It reads each folder once, and notes which ones matter.
type walker struct {
	folders  map[string][]fs.DirEntry
	resolved map[string]string
	watch    map[string]bool  // the folders in which a change may matter
	denied   map[string]error // the paths that could not be looked at
}

func newWalker() *walker {
	return &walker{
		folders: map[string][]fs.DirEntry{}, resolved: map[string]string{},
		watch: map[string]bool{}, denied: map[string]error{},
	}
}

// note keeps an error, unless it only says that something is not there.
func (w *walker) note(path string, err error) {
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		w.denied[path] = err
	}
}

// resolve returns a folder's path without links, or "" if there is none.
func (w *walker) resolve(dir string) string {
	resolved, known := w.resolved[dir]
	if !known {
		var err error
		if resolved, err = filepath.EvalSymlinks(dir); err != nil {
			w.note(dir, err)
		}
		w.resolved[dir] = resolved
	}
	return resolved
}

// list returns the entries of a folder, whose path has no links.
func (w *walker) list(dir string) []fs.DirEntry {
	entries, known := w.folders[dir]
	if !known && dir != "" {
		f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err == nil {
			w.watch[dir] = true
			entries, err = f.ReadDir(-1)
			_ = f.Close() // it was only read
		}
		if err != nil {
			w.note(dir, err)
		}
		w.folders[dir] = entries
	}
	return entries
}

// expand calls found for each path under dir that the parts of a pattern may match. ** follows no
// links, so it cannot go round in circles.
func (w *walker) expand(dir string, parts []string, found func(path string)) {
	if len(parts) == 0 {
		found(dir)
		return
	}
	part, rest := parts[0], parts[1:]
	if name, literal := unescape(part); literal {
		next := filepath.Join(dir, name)
		// Only where the way may change, or end for now, is the folder above worth a watch.
		if info, err := os.Lstat(next); err != nil || !info.IsDir() {
			if resolved := w.resolve(dir); resolved != "" {
				w.watch[resolved] = true
			}
		}
		w.expand(next, rest, found)
		return
	}
	if part == "**" && len(rest) == 0 {
		parts = []string{"**", "*"}
	}
	if part == "**" {
		w.expand(dir, parts[1:], found)
	}
	for _, e := range w.list(w.resolve(dir)) {
		switch {
		case part == "**" && e.IsDir():
			w.expand(filepath.Join(dir, e.Name()), parts, found)
		case part != "**" && (len(rest) == 0 || !e.Type().IsRegular()) && doublestar.MatchUnvalidated(part, e.Name()):
			w.expand(filepath.Join(dir, e.Name()), rest, found)
		}
	}
}

// unescape returns the one name that a part of a pattern matches, if it has no wildcard.
func unescape(part string) (name string, literal bool) {
	var b strings.Builder
	for i := 0; i < len(part); i++ {
		if part[i] == '\\' && i+1 < len(part) {
			i++
		} else if strings.IndexByte("*?[{", part[i]) >= 0 {
			return "", false
		}
		b.WriteByte(part[i])
	}
	return b.String(), true
}

// look returns the regular file that a path leads to, and its path without links.
func (w *walker) look(named string) (path string, st status, ok bool) {
	info, err := os.Lstat(named)
	dir, name := filepath.Split(named)
	path = filepath.Join(w.resolve(filepath.Clean(dir)), name)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if path, err = filepath.EvalSymlinks(named); err == nil {
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		w.note(named, err)
		return "", status{}, false
	}
	return path, statusOf(info), info.Mode().IsRegular()
}
