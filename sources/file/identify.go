package file

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"
)

// A stranger is a file whose inode is not known. It may hold a generation that has moved, a copy of
// one that is still where it was, or something new.
type stranger struct {
	*entry
	content *content
	opening []byte
}

// A shadow is a file that was found to repeat a present generation, such as a copy before the
// truncation or a compressed file before the deletion.
type shadow struct {
	stamp
	of   *generation
	then stamp // of the generation
}

// holds reports whether the file is still known to be a repeat. A live file that has changed may have
// been truncated unnoticed, and then the copy is all there is.
func (sh shadow) holds(e *entry) bool {
	return sh.of != nil && sh.stamp == e.stamp && sh.of.present() && sh.of.stamp == sh.then
}

// identify works out what the unknown files hold, and reports whether that has changed anything.
func (s *source) identify(unknown []*entry) (changed bool) {
	clear(s.awaited)
	shadows := map[inode]shadow{}
	unknown = slices.DeleteFunc(unknown, func(e *entry) bool {
		if known := s.shadows[e.inode]; known.holds(e) {
			shadows[e.inode] = known
			return true
		}
		// An empty file has no identity yet. In a spool it is finished like any other.
		s.awaited[e.path] = true
		return e.Size == 0 && s.Spool == nil
	})
	s.shadows = shadows
	if len(unknown) == 0 {
		return false
	}

	// The originals come first, so that their copies are known for what they are.
	slices.SortFunc(unknown, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(rank(a.rotated), rank(b.rotated)), compareAges(a.stamp, b.stamp, a.path, b.path))
	})
	live := slices.IndexFunc(unknown, func(e *entry) bool { return e.rotated })
	if live < 0 {
		live = len(unknown)
	}
	s.settle(unknown[:live], &changed)
	s.settle(unknown[live:], &changed)
	return changed
}

// settle gives files to the generations that have moved to them, and adopts the rest.
func (s *source) settle(unknown []*entry, changed *bool) {
	*changed, s.wentMissing = *changed || s.wentMissing, false
	if s.Spool == nil && len(unknown) > 0 {
		strays := s.strays()
		for _, holds := range []func(*stranger, *generation) (bool, error){s.continues, s.fallsShortOf} {
			unknown = slices.DeleteFunc(unknown, func(e *entry) bool {
				return len(strays) > 0 && s.examine(e, changed, func(st *stranger) (bool, error) { return s.reunite(st, strays, holds) })
			})
		}
	}
	slices.SortStableFunc(unknown, func(a, b *entry) int {
		return cmp.Compare(rank(unpacked(a.path) != a.path), rank(unpacked(b.path) != b.path))
	})
	for _, e := range unknown {
		if e.rotated && s.wentMissing {
			return // it may be the copy of what has just gone missing, which the next pass looks for
		}
		s.examine(e, changed, s.adopt)
	}
}

// examine opens a file for take, which reports whether it has taken the file over. It reports whether
// the file is dealt with for this pass.
func (s *source) examine(e *entry, changed *bool, take func(*stranger) (bool, error)) bool {
	st := &stranger{entry: e}
	var err error
	taken := false
	if st.content, err = s.descriptors.open(s.ctx, e.path, e.inode); err == nil {
		st.opening, err = readAt(st.content, s.strangers[:], 0)
		if st.content.compressed() && len(st.opening) > 0 {
			err = nil // reading it will tell whether the rest is damaged, or yet to come
		}
		// If it was truncated since it was listed, its size is of one text and its opening of another.
		if now, failed := st.content.status(); failed == nil && now.Size < e.Size {
			err = errReplaced
		}
		if err == nil {
			err = st.restamp()
		}
		if err == nil {
			taken, err = take(st)
		}
		if st.content.rewind(); !taken {
			st.content.close()
		}
	}
	switch {
	case errors.Is(err, errReplaced), errors.Is(err, fs.ErrNotExist):
		*changed = true
	case errors.Is(err, io.ErrUnexpectedEOF) && time.Since(e.time()) < s.timing.idle && !s.env.Once:
		// It is being compressed.
	case err != nil && (e.wanted || !s.isHistory(e)):
		s.problems[e.path] = err
	}
	*changed = *changed || taken
	return taken || err != nil
}

// restamp makes the stamp fit the opening: the file may have been written or truncated since it was listed.
func (st *stranger) restamp() error {
	now, err := st.content.status()
	if err != nil {
		return err
	}
	if !st.content.compressed() && (now.Size < int64(len(st.opening)) || len(st.opening) == 0 && st.Size > 0) {
		return errReplaced
	}
	st.stamp = now.stamp
	return nil
}

// strays returns the generations that may have moved to another file, by their heads.
func (s *source) strays() map[fingerprint][]*generation {
	strays := map[fingerprint][]*generation{}
	consider := func(g *generation) {
		if !g.present() || g.deleted {
			strays[g.Head] = append(strays[g.Head], g)
		}
	}
	for _, g := range s.byID {
		consider(g)
	}
	for _, g := range s.arrivals {
		if g.id == "" {
			consider(g)
		}
	}
	return strays
}

// reunite gives a file to the stray generation that it holds, if there is one: the one of which most is known.
func (s *source) reunite(st *stranger, strays map[fingerprint][]*generation, holds func(*stranger, *generation) (bool, error)) (bool, error) {
	var candidates []*generation
	heads := map[int]fingerprint{}
	for head, generations := range strays {
		if _, known := heads[head.Len]; !known && head.Len <= len(st.opening) {
			heads[head.Len] = printOf(st.opening[:head.Len])
		}
		if heads[head.Len] == head || head.Len > len(st.opening) {
			candidates = append(candidates, generations...)
		}
	}
	slices.SortFunc(candidates, func(a, b *generation) int {
		return cmp.Or(cmp.Compare(rank(string(b.Live) == st.live), rank(string(a.Live) == st.live)),
			cmp.Compare(max(b.Offset, int64(b.Head.Len)), max(a.Offset, int64(a.Head.Len))),
			cmp.Compare(rank(a.Gone != 0), rank(b.Gone != 0)), cmp.Compare(a.Sequence, b.Sequence))
	})
	for _, g := range candidates {
		// A deleted file that is held open may have more than its compressed copy, so it is read out first.
		if g.present() && (!g.deleted || st.rotated || st.Size < g.Size) {
			continue
		}
		// A generation of which only a banner is known would fit the copy of any other.
		if st.rotated && st.Size != g.Size {
			if original, err := s.originalOf(st); original != nil || errors.Is(err, errReplaced) {
				return false, err
			}
		}
		if found, err := holds(st, g); err != nil {
			return false, err
		} else if found {
			s.relocate(g, st)
			return true, nil
		}
	}
	return false, nil
}

// continues reports whether a file holds a generation, up to its position at least. A short text, such
// as a banner, may well be written twice, so it counts only in a file that its log has just been rotated to.
func (s *source) continues(st *stranger, g *generation) (bool, error) {
	sameFile := st.stamp == g.stamp && st.content.compressed() == g.Compressed
	justRotated := st.rotated && st.live == string(g.Live) && g.Gone == 0
	if g.Offset < printSize && !justRotated && (!sameFile || st.inode == g.inode) || g.Compressed && g.Whole && g.Offset == 0 && !sameFile {
		return false, nil
	}
	found, err := g.isIn(st.content, st.opening)
	if st.content.compressed() && s.ctx.Err() == nil {
		err = nil
	}
	return found, err
}

// fallsShortOf reports whether a file is a copy of a generation that lacks its last lines, as they were
// written between the copy and the truncation, and moves the generation's position back to its end if need be.
func (s *source) fallsShortOf(st *stranger, g *generation) (bool, error) {
	if !st.rotated || len(st.opening) == 0 || st.live != string(g.Live) || g.Rotated || g.Gone != 0 {
		return false, nil
	}
	// Such a copy was begun before those lines were written. A later file only has the same banner.
	begun := st.Modified
	if st.content.compressed() && st.content.born != 0 {
		begun = min(begun, st.content.born)
	}
	if begun > g.Modified {
		return false, nil
	}
	short := len(st.opening) < g.Head.Len
	if short && !bytes.HasPrefix(g.opening, st.opening) || !short && (g.Head.Len < printSize || !g.Head.begins(st.opening)) {
		return false, nil
	}
	size, err := st.length()
	if err != nil || !short && size >= g.Offset {
		return false, err
	}
	g.Head, g.opening = printOf(st.opening), nil
	if size < g.Offset {
		err = g.moveTo(st.content, size)
	}
	return err == nil, err
}

// length returns how long the file's text is.
func (st *stranger) length() (int64, error) {
	if !st.content.compressed() {
		return st.Size, nil
	}
	return io.Copy(io.Discard, io.NewSectionReader(st.content, 0, 1<<62))
}

// relocate makes a stranger the file of a generation.
func (s *source) relocate(g *generation, st *stranger) {
	s.descriptors.close(g)
	if s.byInode[g.inode] == g {
		delete(s.byInode, g.inode)
	}
	known := g.checked
	if g.Compressed {
		known = 0
	}
	if !g.Whole || st.stamp != g.stamp {
		_, err := st.content.ReadAt(s.scratch[:1], g.Offset)
		g.Whole = st.content.compressed() && errors.Is(err, io.EOF)
	}
	s.attach(g, st)
	if !g.Compressed && g.Size < known && g.Offset < known {
		s.reportShortCopy(g, known-max(g.Size, g.Offset))
	}
	s.restore(g)
}

func (s *source) attach(g *generation, st *stranger) {
	g.Path, g.Rotated = pathText(st.path), st.rotated || st.live != string(g.Live)
	g.inode, g.stamp, g.Born, g.Compressed = st.inode, st.stamp, st.content.born, st.content.compressed()
	g.seenIn, g.trusted, g.unreadable, g.changedAt = s.scans, false, false, earliest(st.time(), time.Now())
	g.checked = g.Size
	g.noteOpening(st.opening)
	s.byInode[g.inode], s.byPath[st.path] = g, g
	s.descriptors.keep(g, st.content)
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
