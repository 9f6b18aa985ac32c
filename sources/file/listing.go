package file

import (
	"cmp"
	"path/filepath"
	"strings"
)

// An entry is a file that a scan has found.
type entry struct {
	status
	path     string // without links
	live     string // the path that its log is written at, as the patterns name it
	home     string // that path without links: its rotated files are named after it
	rotated  bool   // it is not the file at that path
	wanted   bool   // the patterns name it
	excluded bool
}

// listing is what one pass over the file system has found.
type listing struct {
	*walker
	entries   []*entry
	byInode   map[inode]*entry
	unmatched []string // patterns
	// homes has the live path for each home.
	homes  map[string]string
	nearby map[string]map[inode]string // by folder, for search
	stems  map[string]string
	known  map[string]string // the previous listing's stems, which spare the regular expressions
}

// list finds the files that the patterns name, and the rotated files beside them.
func (s *source) list() *listing {
	l := &listing{
		walker: newWalker(), byInode: map[inode]*entry{}, homes: map[string]string{},
		nearby: map[string]map[inode]string{}, stems: map[string]string{}, known: s.stems,
	}
	for _, pattern := range s.Paths {
		matched, denied := false, len(l.denied)
		l.expand("/", strings.Split(strings.TrimPrefix(pattern, "/"), "/"), func(named string) {
			if !s.admits(named) {
				return
			}
			if path, st, ok := l.look(named); ok {
				l.add(&entry{status: st, path: path, live: named, home: path, wanted: true})
				matched = true
			} else if dir := l.resolve(filepath.Dir(named)); dir != "" {
				l.homes[filepath.Join(dir, filepath.Base(named))] = named // between a rotation and the next write
			}
		})
		if !matched && len(l.denied) == denied {
			l.unmatched = append(l.unmatched, pattern)
		}
	}
	if s.Spool == nil {
		s.findHomes(l)
		s.findRotated(l)
	}
	s.stems, l.known = l.stems, nil
	return l
}

// add adds an entry, unless its file has one. Of several links to one file, the first by name counts.
func (l *listing) add(e *entry) {
	if first := l.byInode[e.inode]; first == nil {
		l.byInode[e.inode] = e
		l.entries = append(l.entries, e)
	} else if e.wanted && e.live < first.live {
		*first = *e
	}
}

// stem returns the path that a file would have had before it was rotated.
func (l *listing) stem(path string) string {
	stem, known := l.known[path]
	if !known {
		dir, name := filepath.Split(path)
		if stem = path; stemOf(name) != name {
			stem = dir + stemOf(name)
		}
	}
	l.stems[path] = stem
	return stem
}

// findHomes works out where each log's rotated files would be, and which of the named files are such.
func (s *source) findHomes(l *listing) {
	for _, g := range s.byID {
		if s.follows(g) {
			l.homes[string(g.Home)] = string(g.Live)
		}
	}
	for _, e := range l.entries {
		if e.linked() { // to one of several dated files, perhaps, which are then the same log
			e.home = l.stem(e.path)
		}
		l.homes[e.home] = e.live
	}
	for _, e := range l.entries {
		stem := l.stem(e.path)
		if stem == e.path || e.linked() {
			continue
		}
		// worker.1 and 10.0.0.1 are logs of their own, unless there is one that they were rotated from.
		home := stem
		if l.homes[stem] == "" && (!strings.HasSuffix(stem, ".log") || !strings.HasPrefix(e.path, stem)) {
			home = unpacked(e.path)
		}
		live := cmp.Or(l.homes[home], filepath.Join(filepath.Dir(e.live), filepath.Base(home)))
		e.home, e.live, e.rotated = home, live, home != e.path
	}
}

// linked reports whether the file is named by a link with another name than its own.
func (e *entry) linked() bool { return filepath.Base(e.path) != filepath.Base(e.live) }

// homeOf returns the home and the live path of the log that a path belongs to, or "".
func (l *listing) homeOf(path string) (home, live string) {
	for _, home := range []string{l.stem(path), unpacked(path)} {
		if live, found := l.homes[home]; found {
			return home, live
		}
	}
	return "", ""
}

// findRotated adds the rotated files that the patterns do not name.
func (s *source) findRotated(l *listing) {
	listed, folders := map[string]bool{}, map[string]bool{}
	for _, e := range l.entries {
		listed[e.path] = true
	}
	for home := range l.homes {
		folders[filepath.Dir(home)] = true
	}
	for dir := range folders {
		_, deniedBefore := l.denied[dir]
		for _, d := range l.list(dir) {
			path := filepath.Join(dir, d.Name())
			if listed[path] || !d.Type().IsRegular() {
				continue
			}
			home, live := l.homeOf(path)
			if home == "" || home == path && !s.names(live) { // the patterns may ask for rotated files only
				continue
			}
			if _, st, ok := l.look(path); ok {
				l.add(&entry{status: st, path: path, live: live, home: home, rotated: true, excluded: s.excludes(path)})
			}
		}
		if !deniedBefore {
			delete(l.denied, dir) // the file that is named can be read all the same
		}
	}
}

// search finds a file by its inode where it was, beside that, or one folder further down.
func (l *listing) search(g *generation) *entry {
	at := func(path string) *entry {
		if _, st, ok := l.look(path); ok && st.inode == g.inode {
			return &entry{status: st, path: path, live: string(g.Live), rotated: true}
		}
		return nil
	}
	if e := at(string(g.Path)); e != nil {
		return e
	}
	dir := filepath.Dir(string(g.Path))
	if l.nearby[dir] == nil {
		l.nearby[dir] = l.inodesUnder(dir)
	}
	if path, found := l.nearby[dir][g.inode]; found {
		return at(path)
	}
	return nil
}

func (l *listing) inodesUnder(dir string) map[inode]string {
	w, paths := newWalker(), map[inode]string{} // a walker of its own: these folders need no watch
	for _, parts := range [][]string{{"*", "*"}, {"*"}} {
		w.expand(dir, parts, func(named string) {
			if path, st, ok := w.look(named); ok {
				paths[st.inode] = path
			}
		})
	}
	return paths
}
