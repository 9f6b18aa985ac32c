package file

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-io/millrace/event"
)

const (
	// maxPasses bounds a scan of files that keep changing under it. The next scan goes on from there.
	maxPasses = 4
	// forgetAfter is how long the position of a file that is gone is kept, in case it comes back.
	forgetAfter = 72 * time.Hour
)

// scan brings the generations up to date with the file system. Listing folders is not atomic, and a
// rotation takes several steps, so it lists them again until a pass changes nothing. Only then is a
// missing generation given up, or a new one read.
func (s *source) scan() {
	var l *listing
	stable := false
	for pass := 0; pass < maxPasses && !stable && s.ctx.Err() == nil; pass++ {
		started := time.Now()
		s.scans++
		l = s.list()
		if s.handover != nil && s.scans == 1 {
			s.warnOfMissingMarks(l)
			s.handover.followCopies(l)
		}
		s.watcher.watch(l.watch)
		s.problems = l.denied
		unknown := s.recognise(l)
		s.scanCost = time.Since(started)
		stable = !s.identify(unknown) && !s.wentMissing
		s.wentMissing = false
	}
	if l == nil {
		return
	}
	now := time.Now()
	s.firstRun, s.scannedAt, s.scanWanted = false, now, !stable
	s.placeArrivals()
	for _, g := range s.byID {
		s.review(g, now, stable)
	}
	s.reportProblems(l.unmatched)
	s.reportBacklog()
}

// recognise finds the generations by their inodes, and returns the files that are none.
func (s *source) recognise(l *listing) (unknown []*entry) {
	clear(s.byPath)
	for _, e := range l.entries {
		if g := s.byInode[e.inode]; g == nil || !s.confirm(g, e) {
			unknown = append(unknown, e)
		}
	}
	for _, g := range s.byInode {
		if g.seenIn == s.scans || g.Gone != 0 {
			continue
		}
		if g.content != nil && s.refresh(g) && g.deleted {
			g.seenIn = s.scans
			continue
		}
		if s.Spool == nil && s.follows(g) && l.byInode[g.inode] == nil {
			if e := l.search(g); e != nil && s.confirm(g, e) {
				continue
			}
			if path := string(g.Path); l.denied[path] != nil && g.present() { // it may well be there still
				g.unreadable, g.trusted = g.content == nil, false
				if l.denied[filepath.Dir(path)] != nil {
					delete(l.denied, path) // the folder's report covers it
				}
				continue
			}
		}
		if g.content == nil || !s.refresh(g) { // else it was moved far away, and is finished like a deleted one
			s.detach(g)
		} else {
			g.Rotated, g.deleted = true, true
		}
	}
	return unknown
}

// confirm reports whether the file that has a generation's inode still holds it.
func (s *source) confirm(g *generation, e *entry) bool {
	was := g.Path
	g.Path = pathText(e.path)
	if (e.stamp != g.stamp || !g.trusted || !g.present()) && !s.verify(g) {
		g.Path = was
		return false
	}
	renamed := e.live != string(g.Live)
	if renamed && !e.rotated && (s.Spool != nil || !s.names(string(g.Live))) {
		g.Live, g.Home = pathText(e.live), pathText(e.home) // the patterns know it by this name only
		s.touch(g)
	}
	if rotated := e.rotated || e.live != string(g.Live); was != g.Path || g.Rotated != rotated {
		g.Rotated = rotated
		s.touch(g)
	}
	g.seenIn, g.deleted = s.scans, false
	s.byPath[e.path] = g
	return true
}

// follows reports whether the settings still ask for a stored generation.
func (s *source) follows(g *generation) bool {
	return g.seenIn > 0 || s.names(string(g.Live)) || s.names(string(g.Path))
}

// detach notes that a generation is no longer in its file.
func (s *source) detach(g *generation) {
	s.descriptors.close(g)
	if g.present() {
		g.missing, s.wentMissing, s.scanWanted = true, true, true
	}
}

// review does what a scan leaves to do for one generation.
func (s *source) review(g *generation, now time.Time, stable bool) {
	if g.foundIn != 0 && (stable || s.scans-g.foundIn >= maxPasses) {
		g.foundIn = 0
		s.enqueue(g.log)
	}
	if g.stuck != nil && g.present() {
		if g.stuck = s.putAway(spooled{g, g.stamp}); g.stuck != nil {
			s.problems[string(g.Path)] = g.stuck
		}
	}
	switch {
	case g.missing && (stable || s.scans-g.seenIn > 2*maxPasses):
		s.giveUp(g, now)
	case g.Gone != 0 && now.Sub(time.Unix(0, g.Gone)) > forgetAfter:
		s.forget(g)
	case !g.present():
	case g.due:
		s.enqueue(g.log)
	case g.deleted && !g.pending && now.Sub(g.changedAt) >= s.timing.deleted:
		s.detach(g)
	default:
		s.closeIfIdle(g, now)
	}
}

func (s *source) closeIfIdle(g *generation, now time.Time) {
	if !g.deleted && !g.pending && now.Sub(g.changedAt) >= s.timing.idle {
		s.descriptors.close(g)
		g.opening = nil
	}
}

func (s *source) giveUp(g *generation, now time.Time) {
	if !g.Compressed {
		g.Size = max(g.checked, g.Offset)
	}
	if left := g.unread(); left > 0 && s.follows(g) {
		s.env.Report.Lost("gone", fmt.Errorf("%s was deleted or truncated with about %d bytes unread, and no copy is to be found: "+
			"keep rotated files for longer, and beside the log", g.Path, left))
	}
	g.missing, g.Gone, g.opening = false, now.UnixNano(), nil
	g.due, g.pending = false, false
	s.touch(g)
	s.enqueue(g.log)
}

func (s *source) forget(g *generation) {
	s.descriptors.close(g)
	delete(s.byID, g.id)
	delete(s.changed, g)
	if s.byInode[g.inode] == g {
		delete(s.byInode, g.inode)
	}
	g.Gone = max(g.Gone, 1)
	lg := g.log
	if lg.generations = slices.DeleteFunc(lg.generations, func(other *generation) bool { return other == g }); len(lg.generations) == 0 {
		delete(s.logs, lg.name)
	}
	s.notes = append(s.notes, event.Position{Key: g.id})
}

// reportProblems reports what this scan could not read, and the end of what the last one could not.
func (s *source) reportProblems(unmatched []string) {
	troubles := map[string]error{}
	for path, err := range s.problems {
		troubles[path] = explain(path, err)
	}
	for _, pattern := range unmatched {
		if s.Spool == nil { // whose folder is empty when all is well
			troubles[pattern] = fmt.Errorf("no file matches %s: check the pattern, or wait; a file is read as soon as it is there", pattern)
		}
	}
	for with := range s.troubles {
		if troubles[with] == nil {
			s.env.Report.Recovered(with)
		}
	}
	for with, err := range troubles {
		if s.troubles[with] == nil {
			s.env.Report.Trouble(with, err)
		}
	}
	s.troubles = troubles
}

func explain(path string, err error) error {
	if _, stuck := errors.AsType[stuckError](err); stuck {
		return fmt.Errorf("%s stays in the spool: %w", path, err)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot read %s: %w; give the agent's user access, by a group or an ACL, and it is picked up", path, err)
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}

func (s *source) reportBacklog() {
	var behind, pinned int64
	for _, g := range s.byInode {
		if g.present() {
			behind += g.unread()
			if g.deleted {
				pinned += g.Size
			}
		}
	}
	if held := pinned > 0 && behind > 0; held && !s.pinning {
		s.env.Log.Info().Int64("pinned_bytes", pinned).Msg("deleted files are kept open until they have been read")
	}
	s.behind, s.pinning = behind, pinned > 0 && behind > 0
	s.in.SetBehind(behind)
	s.in.SetPinned(pinned)
}
