package positions

import (
	"encoding/json"

	"github.com/millrace-io/millrace/event"
)

// The keys of an exactly-once sink's notes.
const (
	confirmedKey = "confirmed"
	preparedKey  = "prepared"
)

// Prepared is a checkpoint that a sink may or may not have committed.
type Prepared struct {
	Number int64 `json:"number"`
	// Reached has the changes to the positions that count if it has.
	Reached Set `json:"reached"`
}

// NewPrepared returns a checkpoint with the last of each name's positions.
func NewPrepared(number int64, reached map[string][]event.Position) *Prepared {
	p := &Prepared{number, Set{}}
	for name, list := range reached {
		p.Reached.note(name, list)
	}
	return p
}

// Checkpoints returns what a sink's notes say: the latest checkpoint that is known to be committed,
// and the next if that is in doubt.
func (s Set) Checkpoints(notes string) (confirmed int64, prepared *Prepared) {
	_ = json.Unmarshal(s.Value(notes, preparedKey), &prepared) // the checksum vouches for one that is there
	return int64(s.Number(notes, confirmedKey)), prepared
}

// SetCheckpoints notes both for the next save.
func (s *Store) SetCheckpoints(notes string, confirmed int64, prepared *Prepared) {
	s.Set(notes, []event.Position{Number(confirmedKey, uint64(confirmed)), {Key: preparedKey, Value: prepared.encode()}})
}

func (p *Prepared) encode() []byte {
	if p == nil {
		return nil
	}
	text, _ := json.Marshal(p) // nothing in it can fail
	return text
}

// Adopt notes the positions of a checkpoint that has turned out to be committed.
func (s *Store) Adopt(p *Prepared) {
	for name := range p.Reached {
		s.Set(name, p.Reached.Saved(name))
	}
}

// Amend edits the positions of every checkpoint that is in doubt, which would else undo an edit of the
// stored ones if it turned out to be committed.
func (s *Store) Amend(edit func(notes string, reached Set)) {
	for notes := range s.all {
		if _, prepared := s.all.Checkpoints(notes); !IsSource(notes) && prepared != nil {
			edit(notes, prepared.Reached)
			s.all[notes].Positions[preparedKey] = prepared.encode()
			s.closeJournal()
			s.unsaved = true
		}
	}
}

// Has reports whether a source has positions, be it only in a checkpoint that is in doubt.
func (s Set) Has(source string) bool {
	for notes := range s {
		if _, prepared := s.Checkpoints(notes); !IsSource(notes) && prepared != nil && prepared.Reached[source] != nil {
			return true
		}
	}
	return s[source] != nil && len(s[source].Positions) > 0
}
