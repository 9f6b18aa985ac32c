package spool

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-io/millrace/internal/atomicfile"
)

const (
	version   = 1
	labelName = "spool.json"
)

// ErrVersion says that a spool cannot be read by this program.
var ErrVersion = errors.New("it was written by a later version of Millrace: run that until it has published the rows, and then delete the folder")

// label says whose spool it is, and how its segments are to be read.
type label struct {
	Version int             `json:"version"`
	ID      string          `json:"id"`
	Host    string          `json:"host"`
	Schema  json.RawMessage `json:"schema,omitempty"`
}

// readLabel makes a new label if there is none. So it does for an empty spool from another host, which may be a clone.
func readLabel(dir, host string, empty bool) (l label, _ error) {
	text, err := os.ReadFile(filepath.Join(dir, labelName))
	switch damage := json.Unmarshal(text, &l); {
	case errors.Is(err, fs.ErrNotExist) && empty:
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return l, err
	case l.Version > version: // before the rest, which a later version may have changed
		return l, ErrVersion
	case damage != nil || l.Version < 1 || l.ID == "":
		return l, fmt.Errorf("%s is missing or damaged: restore it, or delete the folder and lose the rows that it holds", labelName)
	case !empty:
		return l, nil
	case l.Host == host:
		l.Schema = nil
		return l, nil
	}
	l = label{Version: version, ID: strings.ToLower(rand.Text()[:16]), Host: host}
	return l, l.write(dir)
}

func (l *label) write(dir string) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, labelName), text)
}

// ID tells the spool from all others, and lasts through restarts.
func (s *Spool) ID() string { return s.label.ID }

// Schema returns the JSON that was last given to SetSchema, or nil if the spool was opened empty since.
func (s *Spool) Schema() []byte { return s.label.Schema }

// SetSchema stores the schema of the rows, before those that need it are appended.
func (s *Spool) SetSchema(schema []byte) error {
	if bytes.Equal(schema, s.label.Schema) {
		return nil
	}
	next := s.label
	next.Schema = schema
	if err := next.write(s.dir); err != nil {
		return s.explain(err)
	}
	s.label.Schema = schema
	return nil
}
