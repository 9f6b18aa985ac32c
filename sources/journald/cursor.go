package journald

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// A cursor is journalctl's name for an entry, like s=...;i=1f;b=...;m=...;t=...;x=... An empty one is
// the place before all entries.
type cursor []byte

// The parts of a cursor.
const (
	series    = 's' // in which the entries are numbered
	index     = 'i'
	boot      = 'b'
	monotonic = 'm'
	realtime  = 't'
	hash      = 'x'
)

func (c cursor) part(key byte) []byte {
	for rest := []byte(c); len(rest) > 0; {
		var part []byte
		if part, rest, _ = bytes.Cut(rest, []byte(";")); len(part) > 1 && part[0] == key && part[1] == '=' {
			return part[2:]
		}
	}
	return nil
}

func (c cursor) number(key byte) int64 {
	n, _ := strconv.ParseInt(string(c.part(key)), 16, 64) // 0 will do for a part that is missing
	return n
}

func (c cursor) shares(other cursor, keys ...byte) bool {
	for _, key := range keys {
		if !bytes.Equal(c.part(key), other.part(key)) {
			return false
		}
	}
	return true
}

// is reports whether two cursors name one entry. journald numbers an entry anew when it moves it from
// /run to /var.
func (c cursor) is(other cursor) bool {
	if c.shares(other, series) {
		return bytes.Equal(c, other)
	}
	return c.shares(other, boot, monotonic, realtime, hash)
}

// skipped returns how many entries lie between c and a later cursor, or -1 if that is not known.
func (c cursor) skipped(next cursor) int64 {
	if !c.shares(next, series) {
		return -1
	}
	return max(next.number(index)-c.number(index)-1, 0)
}

const positionVersion = 1

type position struct {
	Version int    `json:"version"`
	Cursor  string `json:"cursor"`
}

// key names the position. Another folder is another journal, where the cursor would mean nothing.
func (s *Settings) key() string {
	if s.Directory == "" {
		return "journal"
	}
	return s.Directory
}

func (s *Settings) position(c cursor) event.Position {
	value, _ := json.Marshal(position{positionVersion, string(c)}) // a number and a string
	return event.Position{Key: s.key(), Value: value}
}

func readPosition(p event.Position) (cursor, error) {
	var stored position
	if err := json.Unmarshal(p.Value, &stored); err != nil || stored.Version != positionVersion {
		return nil, fmt.Errorf("its position in %s is not of version %d: run the Millrace that wrote it, or `millrace positions reset --source`", p.Key, positionVersion)
	}
	return cursor(stored.Cursor), nil
}

// ListPositions implements component.PositionLister.
func (s *Settings) ListPositions(saved []event.Position) (list []component.Progress, err error) {
	for _, p := range saved {
		c, err := readPosition(p)
		if err != nil {
			return nil, err
		}
		note := "before the first entry"
		if len(c) > 0 {
			note = "after the cursor " + string(c)
		}
		list = append(list, component.Progress{Key: p.Key, Name: p.Key, Offset: c.number(index), Note: note})
	}
	return list, nil
}
