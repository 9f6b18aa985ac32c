package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	maxHandover = 64 << 20
	// handoverFresh is a little more than Flume's pause between two writes of its positions.
	handoverFresh = 4 * time.Second
)

// A handover is where Flume's Taildir source stopped. It is used only in a run that began with no positions.
type handover struct {
	written int64
	marks   map[uint64]mark // by inode, until they are used
}

type mark struct {
	Inode uint64 `json:"inode"`
	Pos   int64  `json:"pos"`
	File  string `json:"file"`
}

// parseMarks returns the entries before any damage, as Flume overwrites its file in place.
func parseMarks(text []byte) (marks map[uint64]mark, whole bool) {
	marks = map[uint64]mark{}
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")))
	d := json.NewDecoder(bytes.NewReader(text))
	if open, err := d.Token(); err != nil || open != json.Delim('[') {
		return marks, len(text) == 0
	}
	for d.More() {
		m := mark{Pos: -1}
		if d.Decode(&m) != nil || m.Pos < 0 || m.File == "" {
			return marks, false
		}
		marks[m.Inode] = m
	}
	_, err := d.Token()
	return marks, err == nil
}

func (s *source) loadHandover() error {
	log := s.env.Log.With().Str("file", s.TakeOver).Logger()
	f, err := os.Open(s.TakeOver)
	if errors.Is(err, fs.ErrNotExist) {
		log.Info().Msg("there are no positions of Flume's to take over")
		return nil
	} else if err != nil {
		return fmt.Errorf("take over Flume's positions: %w; give the agent's user access", err)
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(f, maxHandover))
	info, statErr := f.Stat()
	if err = errors.Join(err, statErr); err != nil {
		return fmt.Errorf("take over Flume's positions: %w", err)
	}
	marks, whole := parseMarks(text)
	if !whole {
		log.Warn().Msg("Flume's position file is cut off or damaged: the files that it lacks are read as new ones")
	}
	if time.Since(info.ModTime()) < handoverFresh {
		log.Warn().Msg("Flume wrote its positions a moment ago: if it still runs, stop it, or lines are sent twice")
	}
	s.handover = &handover{info.ModTime().UnixNano(), marks}
	return nil
}

// takeOver moves a new generation to where Flume stopped. It reports whether that settles where reading starts.
func (s *source) takeOver(g *generation, st *stranger) (bool, error) {
	h := s.handover
	if h == nil {
		return false, nil
	}
	younger := st.content.born > h.written // if it has an inode that Flume knew, that was used again
	m, known := h.marks[st.Ino]
	if !known || younger || st.content.compressed() || m.File != st.live && m.File != st.path && !s.names(m.File) {
		return s.firstRun && !st.excluded && (st.rotated && st.Modified > h.written || !st.rotated && younger), nil
	}
	end, state, err := s.decoder.LastLineEnd(st.content, min(m.Pos, st.Size))
	if err != nil {
		return false, err
	}
	// Flume stops within a line only at the end of a file that had fallen silent.
	if m.Pos > st.Size || end != m.Pos && m.Pos != st.Size {
		s.env.Log.Warn().Str("file", st.path).Msg("Flume's position is at no line's end, so the file counts as rewritten, and is read from its start")
		delete(h.marks, st.Ino)
		return true, nil
	}
	if err := g.moveTo(st.content, m.Pos); err != nil {
		return false, err
	}
	state.File.Unterminated = state.File.Unterminated || end != m.Pos
	g.State = state
	delete(h.marks, st.Ino)
	return true, nil
}
