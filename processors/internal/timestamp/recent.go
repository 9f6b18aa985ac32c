package timestamp

import (
	"bytes"
	"time"

	"github.com/millrace-io/millrace/event"
)

// recent remembers the minute of the last time that was read in full. Neighbouring lines of a log
// mostly differ only in their seconds, and then need no calendar and no zone.
type recent struct {
	before, after []byte // the text around the seconds and their fraction
	minute        time.Time
	text          []byte // the last that was recalled, which a busy log repeats
	time          time.Time
}

// remember notes that s has read its whole text as t.
func (r *recent) remember(s *scanner, t time.Time) {
	if !s.hasYear || s.secondsEnd == 0 {
		return
	}
	r.before = append(r.before[:0], s.text[:s.secondsAt]...)
	r.after = append(r.after[:0], s.text[s.secondsEnd:]...)
	r.minute = t.Add(-s.pastTheMinute())
}

func (r *recent) recall(text []byte) (time.Time, bool) {
	if len(r.text) > 0 && bytes.Equal(text, r.text) {
		return r.time, true
	}
	if len(r.before) == 0 || !bytes.HasPrefix(text, r.before) {
		return time.Time{}, false
	}
	s := scanner{text: text, at: len(r.before)}
	if !s.seconds() || s.second > 59 || !bytes.Equal(text[s.at:], r.after) {
		return time.Time{}, false
	}
	t := r.minute.Add(s.pastTheMinute())
	if !event.InRange(t) {
		return time.Time{}, false
	}
	r.text, r.time = append(r.text[:0], text...), t
	return t, true
}

func (r *reading) pastTheMinute() time.Duration {
	return time.Duration(r.second)*time.Second + time.Duration(r.nanos)
}
