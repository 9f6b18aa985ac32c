package file

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

const (
	recordVersion = 1
	// originKey is the position that says when the source first ran. Every other is a generation's.
	originKey = "source"
)

// record is what is stored of a generation.
type record struct {
	Version int `json:"version"`
	// Live is the path that its log is written at, as the patterns name it. Home is what its rotated
	// files are named after, and Path where it is now; those two have no links.
	Live     pathText `json:"live"`
	Home     pathText `json:"home"`
	Path     pathText `json:"path"`
	Rotated  bool     `json:"rotated,omitempty"` // Path is not where Live leads
	Sequence int64    `json:"sequence"`          // its place in its log

	inode
	Born int64 `json:"born,omitempty"`
	stamp
	Compressed bool `json:"compressed,omitempty"`
	Whole      bool `json:"whole,omitempty"`   // a compressed file with this stamp has been read to its end
	Damaged    bool `json:"damaged,omitempty"` // and that end came early

	Offset int64       `json:"offset"`
	Head   fingerprint `json:"head"`
	Tail   fingerprint `json:"tail"` // of the bytes before Offset
	State  lines.State `json:"state,omitzero"`

	Gone int64 `json:"gone,omitempty"` // since when, in nanoseconds
}

// origin is what is stored of the source itself.
type origin struct {
	Version int `json:"version"`
	// First is when it first ran, and Since when it first ran with Paths, in nanoseconds.
	First int64    `json:"first"`
	Since int64    `json:"since"`
	Paths []string `json:"paths"`
}

// pathText keeps a path that is not UTF-8 whole in JSON.
type pathText string

func (p pathText) MarshalText() ([]byte, error) {
	quoted := strconv.AppendQuote(nil, string(p))
	return quoted[1 : len(quoted)-1], nil
}

func (p *pathText) UnmarshalText(text []byte) error {
	s, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = pathText(s)
	return err
}

func positionOf(key string, stored any) event.Position {
	value, err := json.Marshal(stored)
	if err != nil {
		panic(err) // a record and an origin hold only numbers and text
	}
	return event.Position{Key: key, Value: value}
}

func decodePositions(saved []event.Position) (*origin, []*generation, error) {
	var first *origin
	var generations []*generation
	for _, p := range saved {
		g := &generation{id: p.Key}
		stored, version := any(&g.record), &g.Version
		if p.Key == originKey {
			first = new(origin)
			stored, version = first, &first.Version
		} else {
			generations = append(generations, g)
		}
		if err := json.Unmarshal(p.Value, stored); err != nil && *version <= recordVersion {
			return nil, nil, fmt.Errorf("read the position %s: %w", p.Key, err)
		}
		if *version != recordVersion {
			return nil, nil, fmt.Errorf("the position %s has version %d: run the newer Millrace that wrote it", p.Key, *version)
		}
		if g.Offset < 0 || g.Head.Len < 0 || g.Head.Len > printSize || int64(g.Tail.Len) != min(g.Offset, printSize) {
			return nil, nil, fmt.Errorf("the position %s is damaged: reset it with `millrace positions reset`", p.Key)
		}
	}
	return first, generations, nil
}

// ListPositions implements component.PositionLister.
func (*Settings) ListPositions(saved []event.Position) ([]component.Progress, error) {
	_, generations, err := decodePositions(saved)
	var list []component.Progress
	for _, g := range generations {
		p := component.Progress{Key: g.id, Name: string(g.Path), Offset: g.Offset}
		info, err := os.Stat(p.Name)
		switch {
		case g.Gone != 0:
			p.Note = "gone"
		case err != nil || statusOf(info).inode != g.inode || !g.Compressed && info.Size() < g.Offset:
			p.Remaining, p.Note = g.unread(), "moved or gone since the last save"
		case g.Compressed && !g.Whole:
			p.Remaining, p.Note = g.unread(), "compressed, so what remains is a guess"
		case g.Compressed:
			p.Note = "compressed"
		default:
			p.Remaining = info.Size() - g.Offset
		}
		list = append(list, p)
	}
	return list, err
}
