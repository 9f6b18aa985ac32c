package kafka

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace-io/millrace/internal/atomicfile"
)

const (
	pinsVersion = 1
	// pinLife keeps the pins of dated topics from piling up.
	pinLife = 90 * 24 * time.Hour
)

// pins remember how many partitions each topic had when the sink first wrote to it. Logs are placed by
// that number, so that none moves when partitions are added.
type pins struct {
	path    string         // empty in a topology, whose pins last as long as the sink
	Version int            `json:"version"`
	Topics  map[string]pin `json:"topics"`
}

type pin struct {
	Partitions int       `json:"partitions"`
	Used       time.Time `json:"used"` // to within a day
}

func loadPins(dir string) (*pins, error) {
	p := &pins{Version: pinsVersion, Topics: map[string]pin{}}
	if dir == "" {
		return p, nil
	}
	p.path = filepath.Join(dir, "partitions.json")
	text, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	// The version comes first: the members of a later one may have other types.
	switch err := json.Unmarshal(text, p); {
	case p.Version != pinsVersion:
		return nil, fmt.Errorf("%s has version %d: run the newer Millrace that wrote it", p.path, p.Version)
	case err != nil || p.Topics == nil:
		return nil, fmt.Errorf("%s is damaged: delete it, and logs may move to other partitions once", p.path)
	}
	return p, nil
}

// partitions returns how many of a topic's current partitions logs are placed on. A new pin is
// durable before it is used.
func (p *pins) partitions(topic string, current int) (int, error) {
	now := time.Now().UTC().Truncate(time.Second)
	found := p.Topics[topic]
	if found.Partitions < 1 || found.Partitions > current {
		found = pin{Partitions: current}
	}
	if now.Sub(found.Used) < 24*time.Hour {
		return found.Partitions, nil
	}
	found.Used = now
	p.Topics[topic] = found
	maps.DeleteFunc(p.Topics, func(_ string, old pin) bool { return now.Sub(old.Used) > pinLife })
	if p.path == "" {
		return found.Partitions, nil
	}
	text, err := json.Marshal(p)
	if err == nil {
		err = atomicfile.Write(p.path, text)
	}
	if err != nil {
		return 0, fmt.Errorf("note the partitions of topic %s: %w", topic, err)
	}
	return found.Partitions, nil
}
