package disk

import (
	"fmt"
	"sort"
	"time"

	"github.com/millrace-io/millrace/event"
)

// A View is a look at a log that may be in use. It changes nothing, and takes no lock.
type View struct {
	dir    string
	folder folder
	survey survey
}

// Inspect looks at the log in dir. A folder that does not exist is an empty log.
func Inspect(dir string, delivered uint64) (*View, error) {
	v := &View{dir: dir, folder: osFolder(dir)}
	var err error
	v.survey, err = takeSurvey(v.folder, delivered)
	return v, v.wrap(err)
}

func (v *View) wrap(err error) error {
	if err != nil {
		return fmt.Errorf("read the disk channel in %s: %w", v.dir, err)
	}
	return nil
}

// Waiting returns how many events above delivered the log in dir holds.
func Waiting(dir string, delivered uint64) (events uint64, err error) {
	v, err := Inspect(dir, delivered)
	if err != nil {
		return 0, err
	}
	return v.Depth().Events, nil
}

// Positions is as for a Log.
func (v *View) Positions(after uint64, apply func(source string, positions []event.Position)) error {
	return v.wrap(walkPositions(v.folder, v.survey.segments, after, apply))
}

// Depth is what waits in a log.
type Depth struct {
	// Events counts the waiting events, and Bytes their bodies.
	Events, Bytes uint64
	// First is the first waiting sequence, and Last the log's last.
	First, Last uint64
	// Used is the size of the segments, with what is delivered and not yet deleted.
	Used int64
}

// Depth returns what waits.
func (v *View) Depth() Depth {
	s := &v.survey
	d := Depth{Events: s.end.events - s.next.events, Bytes: s.end.bytes - s.next.bytes, First: s.next.seq + 1, Last: s.end.seq}
	for _, seg := range s.segments {
		d.Used += seg.size
	}
	return d
}

// Oldest returns when the oldest waiting event was appended, or the zero time if none waits.
func (v *View) Oldest() (appended time.Time, err error) {
	if v.survey.next.events == v.survey.end.events {
		return appended, nil
	}
	err = walk(v.folder, v.survey.segments, v.survey.next.seq, func(_ *segment, p *piece) bool {
		if p.header.events > 0 {
			appended = time.Unix(0, p.header.written)
		}
		return p.header.events == 0
	})
	return appended, v.wrap(err)
}

// SequenceAt returns the first sequence that was appended at or after t.
func (v *View) SequenceAt(t time.Time) (seq uint64, err error) {
	segments := v.survey.segments
	// firstFrame returns the first frame from a segment on that is late enough, or else a zero header.
	firstFrame := func(i int, notBefore time.Time) (h header) {
		if err == nil {
			err = walk(v.folder, segments[i:], 0, func(_ *segment, p *piece) bool {
				if p.damaged || time.Unix(0, p.header.written).Before(notBefore) {
					return true
				}
				h = p.header
				return false
			})
		}
		return h
	}
	later := sort.Search(len(segments), func(i int) bool {
		h := firstFrame(i, time.Time{})
		return h.size == 0 || !time.Unix(0, h.written).Before(t)
	})
	if h := firstFrame(max(later-1, 0), t); h.size > 0 {
		return h.start.seq + 1, nil
	}
	return v.survey.end.seq + 1, v.wrap(err)
}

// Scan decodes every frame that holds sequences from from on. It lends the events to visit until that
// returns false, and tells damaged of what cannot be read.
func (v *View) Scan(from uint64, visit func(*event.Batch) bool, damaged func(Damage)) error {
	var (
		d decoder
		b event.Batch
	)
	after := max(from, 1) - 1
	return v.wrap(walk(v.folder, v.survey.segments, after, func(seg *segment, p *piece) bool {
		var cause error
		if !p.damaged {
			if _, _, cause = decodeNotes(p.body[:p.header.notesSize]); cause == nil {
				cause = d.decode(&p.header, p.body, after, &b)
			}
			if cause == nil {
				return visit(&b)
			}
		}
		// Sequences that are skipped without bytes or events were delivered from a folder since emptied.
		if (p.size > 0 || p.end.events > p.start.events) && !v.deleted(seg) {
			damaged(describe(seg, p, after, cause))
		}
		return true
	}))
}

// deleted reports whether the agent has deleted a segment since the view was made.
func (v *View) deleted(seg *segment) bool {
	sizes, err := v.folder.list()
	_, exists := sizes[seg.name]
	return err == nil && !exists
}
