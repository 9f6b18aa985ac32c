package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// version is that of the format of records and registers.
const version = 1

// A Position says how far a lane has come.
type Position struct {
	// TopicID says what Next counts in. It may be empty.
	TopicID string `json:"topic_id,omitempty"`
	// Next is the first offset that has not landed, or a number of the writer's own, such as a segment's.
	Next int64 `json:"next"`
}

type record struct {
	Version int      `json:"version"`
	Lane    []string `json:"lane,omitempty"` // for people
	// Owner is random, so that no two writers' records are alike.
	Owner string `json:"owner"`
	// From is where the last commit began.
	From int64 `json:"from"`
	Position
	// Former is where the lane stood in the topic that had the name before.
	Former Position `json:"former,omitzero"`
	// Files may have yet to be published, and Folders were vacant before them.
	Files   []store.Move `json:"files,omitempty"`
	Folders []string     `json:"folders,omitempty"`
}

// follow moves to the topic that start is in. It remembers the one that it leaves, or an owner that has
// not heard of the new topic yet could wipe out the position there.
func (r *record) follow(start Position) {
	switch start.TopicID {
	case "", r.TopicID:
	case r.Former.TopicID:
		r.Position, r.Former = r.Former, r.Position
	default:
		if r.TopicID == "" {
			r.TopicID = start.TopicID
		} else {
			r.Position, r.Former = start, r.Position
		}
	}
}

func damaged(cause error) error {
	return fmt.Errorf("it is damaged (%w): restore it from a backup", cause)
}

func decode(data []byte, into any) error {
	var head struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return damaged(err)
	case head.Version > version:
		return fmt.Errorf("it has format %d, and this Millrace reads up to %d: upgrade it", head.Version, version)
	case head.Version < 1:
		return damaged(errors.New("no version"))
	}
	if err := json.Unmarshal(data, into); err != nil {
		return damaged(err)
	}
	return nil
}

func decodeRecord(data []byte) (record, error) {
	var r record
	if err := decode(data, &r); err != nil {
		return r, err
	}
	for _, m := range r.Files {
		if !fs.ValidPath(m.Final) || !fs.ValidPath(m.Staged) || !strings.HasPrefix(m.Staged, store.Private+"/") {
			return r, damaged(fmt.Errorf("%q or %q is outside the table", m.Staged, m.Final))
		}
	}
	for _, folder := range r.Folders {
		if err := checkFolder(folder); err != nil {
			return r, damaged(err)
		}
	}
	return r, nil
}
