package file

import (
	"bytes"
	"fmt"
	"time"
)

// adopt makes a new generation of a file, unless that only repeats another.
func (s *source) adopt(st *stranger) (bool, error) {
	if st.rotated {
		original, err := s.originalOf(st)
		if original != nil {
			s.shadows[st.inode] = shadow{st.stamp, original, original.stamp}
		}
		if original != nil || err != nil {
			return false, err
		}
	}
	g := &generation{record: record{Version: recordVersion, Live: pathText(st.live), Home: pathText(st.home)}, due: true, foundIn: s.scans}
	if err := s.skip(g, st); err != nil {
		return false, err
	}
	s.attach(g, st)
	s.arrivals = append(s.arrivals, g)
	return true, nil
}

// originalOf returns the present generation of the same log that a rotated file repeats, if there is one.
func (s *source) originalOf(st *stranger) (*generation, error) {
	if g := s.byPath[unpacked(st.path)]; g != nil && st.content.compressed() && s.beginsAlike(st, g) {
		return g, nil
	}
	var relatives []*generation
	if lg := s.logs[logOf(st.live)]; lg != nil {
		relatives = append(relatives, lg.generations...)
	}
	for _, g := range append(relatives, s.arrivals...) {
		if string(g.Live) != st.live || !g.present() || len(st.opening) >= g.Head.Len && !g.Head.begins(st.opening) {
			continue
		}
		// Generations may well begin alike. So a short file is a copy only of the one that is being
		// rotated, and only if it was written after that was created.
		if len(st.opening) < printSize && !g.deleted && (g.Rotated || st.Modified < g.Born) {
			continue
		}
		same, err := s.repeats(st, g)
		if err != nil {
			return nil, err
		}
		if same {
			return g, nil
		}
		// If it was truncated meanwhile, the comparison says nothing, and the next pass finds it here.
		if !s.verify(g) {
			return nil, errReplaced
		}
	}
	return nil, nil
}

// repeats reports whether a generation begins with the file's text.
func (s *source) repeats(st *stranger, g *generation) (bool, error) {
	if !s.beginsAlike(st, g) {
		return false, nil
	}
	defer g.content.rewind()
	size, err := st.length()
	if err != nil {
		return false, err
	}
	ours, err := bytesBefore(st.content, size)
	theirs, _ := bytesBefore(g.content, size)
	return bytes.Equal(ours, theirs), err
}

// beginsAlike reports whether a generation begins with the file's opening. If so, the generation is open.
func (s *source) beginsAlike(st *stranger, g *generation) bool {
	if !g.present() || !s.open(g) {
		return false
	}
	defer g.content.rewind()
	opening, _ := readAt(g.content, s.scratch[:], 0) // a failed read matches nothing
	return bytes.HasPrefix(opening, st.opening)
}

// isHistory reports whether a rotated file is from before its log was first read, or is excluded.
func (s *source) isHistory(e *entry) bool {
	switch {
	case e.wanted:
		return false
	case e.excluded || s.firstRun:
		return true
	case s.logs[logOf(e.live)] == nil:
		return e.Modified < s.origin.Since
	}
	return e.Modified < s.origin.First
}

// skip moves a new generation past what the settings do not ask for.
func (s *source) skip(g *generation, st *stranger) (err error) {
	if settled, err := s.takeOver(g, st); settled || err != nil {
		return err
	}
	old := s.isHistory(st.entry) || s.IgnoreOlder > 0 && time.Since(st.time()) > s.IgnoreOlder && (s.logs[logOf(st.live)] == nil || !st.rotated)
	end := st.Size
	switch {
	case !old && (s.Start != latest || !s.firstRun):
		return nil
	case st.content.compressed():
		g.Whole, g.due = true, false
		return nil
	case old || st.rotated:
		g.State = s.decoder.StateAtEnd(st.opening)
	default: // the line that is being written is read whole
		if end, g.State, err = s.decoder.LastLineEnd(st.content, st.Size); err != nil {
			return err
		}
	}
	return g.moveTo(st.content, end)
}

func (s *source) reportShortCopy(g *generation, lost int64) {
	s.env.Report.Lost("truncated", fmt.Errorf("%d bytes were written to %s between its copy and its truncation, and are in neither file: "+
		"rotate it by renaming, not with copytruncate", lost, g.Live))
}
