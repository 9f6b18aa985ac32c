package file

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// stampLag is more than a file system's clock lags or is coarse. A second write within it may leave a
// file's stamp as it was.
const stampLag = 2 * time.Second

// open opens a generation's file, unless it is open. A file that is not the generation's detaches it.
func (s *source) open(g *generation) bool {
	if g.content != nil {
		s.descriptors.used(g)
		return true
	}
	c, err := s.descriptors.open(s.ctx, string(g.Path), g.inode)
	if err == nil && (c.compressed() != g.Compressed || c.born != g.Born && c.born != 0 && g.Born != 0) {
		c.close()
		err = errReplaced
	} else if errors.Is(err, errFormat) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errReplaced // by an archive that has got its inode
	}
	if err != nil {
		s.stumble(g, err)
		return false
	}
	g.unreadable = false
	s.descriptors.keep(g, c)
	return true
}

// stumble handles an error with a generation's file. One that cannot be read keeps its position, and
// is tried again by every scan.
func (s *source) stumble(g *generation, err error) {
	if errors.Is(err, errReplaced) || errors.Is(err, fs.ErrNotExist) {
		s.detach(g)
		return
	}
	g.unreadable, g.trusted = true, false
	s.problems[string(g.Path)] = err
	if !g.deleted {
		s.descriptors.close(g)
	}
}

// refresh takes an open generation's size from its descriptor.
func (s *source) refresh(g *generation) bool {
	st, err := g.content.status()
	if err != nil {
		s.stumble(g, err)
		return false
	}
	g.deleted = g.deleted || st.deleted
	if st.stamp == g.stamp || s.env.Once && g.seenIn > 0 && g.live() && st.Size >= g.Size && s.Spool == nil {
		return true // --once ships what a live file held when it was found
	}
	if g.Compressed {
		g.content.rewind() // it was still being written
	} else if st.Size < g.Size {
		// What is left may look the same, but was written anew.
		s.detach(g)
		return false
	}
	g.stamp, g.Whole, g.Damaged = st.stamp, false, false
	g.due, g.trusted, g.changedAt = true, false, time.Now()
	g.puttingBy, g.stuck = false, nil
	return true
}

// verify reports whether the file at a generation's path holds it, by its content. An unreadable file
// gets the benefit of the doubt.
func (s *source) verify(g *generation) bool {
	wasPresent, before := g.present(), g.stamp
	if !s.open(g) {
		return g.unreadable && wasPresent
	}
	st, err := g.content.status()
	holds := err == nil && (g.Compressed || st.Size >= g.Size)
	// A compressed file is not written twice, and looking at its position would take unpacking it.
	if holds && (!g.Compressed || st.stamp != before) {
		var opening []byte
		if opening, err = readAt(g.content, s.scratch[:], 0); g.Compressed {
			holds, err = g.Head.begins(opening), nil
			g.content.rewind()
		} else if err == nil {
			holds, err = g.isIn(g.content, opening)
		}
		if holds {
			g.checked = st.Size
			g.noteOpening(opening)
		}
	}
	if err != nil {
		s.stumble(g, err)
		return g.unreadable && wasPresent
	}
	if !holds || !s.refresh(g) {
		s.detach(g)
		if s.byInode[g.inode] == g {
			delete(s.byInode, g.inode)
		}
		return false
	}
	if !wasPresent {
		s.restore(g)
	}
	g.trusted = time.Since(g.time()).Abs() > stampLag
	return true
}

// restore notes that a missing or gone generation has been found.
func (s *source) restore(g *generation) {
	s.arrivals = append(s.arrivals, g)
	g.missing, g.Gone, g.deleted, g.due = false, 0, false, g.unread() > 0 || s.Spool != nil
	s.touch(g)
}
