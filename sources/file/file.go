// Package file is the source that reads log files as they grow.
package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fsnotify/fsnotify"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings configure the source.
type Settings struct {
	Paths []string `yaml:"paths" required:"true" path:"glob" help:"The files to read, as patterns."`
	Start string   `yaml:"start" default:"earliest" enum:"earliest,latest" help:"latest skips what the files hold at the very first run."`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("file", "Reads log files as they grow.",
		func(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
			return &source{Settings: s, env: env, places: map[string]place{}, buf: make([]byte, blockSize)}, nil
		})
}

const (
	blockSize = 256 << 10
	headSize  = 1024
)

type place struct {
	Offset int64  `json:"offset"`
	Head   uint32 `json:"head"`
}

type source struct {
	*Settings
	env    component.Env
	places map[string]place // by device and inode
	buf    []byte
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	for _, p := range in.Saved() {
		var at place
		if err := json.Unmarshal(p.Value, &at); err != nil {
			return fmt.Errorf("read the position of %s: %w", p.Key, err)
		}
		s.places[p.Key] = at
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Close() }()
	for skip := s.Start == "latest" && len(s.places) == 0; ; skip = false {
		for _, pattern := range s.Paths {
			paths, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly())
			if err != nil {
				return err
			}
			for _, path := range paths {
				_ = watcher.Add(filepath.Dir(path)) // the scan finds what a watch misses
				if err := s.read(ctx, in, path, skip); err != nil {
					return err
				}
			}
		}
		if s.env.Once {
			return nil
		}
		select {
		case <-watcher.Events:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}

func head(f *os.File, offset int64) uint32 {
	p := make([]byte, min(offset, headSize))
	n, _ := f.ReadAt(p, 0) // a short read gives another sum
	return crc32.ChecksumIEEE(p[:n])
}

func (s *source) read(ctx context.Context, in component.Intake, path string, skip bool) error {
	f, err := os.Open(path)
	if err != nil {
		s.env.Report.Trouble(path, err)
		return nil
	}
	defer func() { _ = f.Close() }()
	s.env.Report.Recovered(path)
	info, err := f.Stat()
	if err != nil {
		return err
	}
	stat := info.Sys().(*syscall.Stat_t)
	id := fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
	at := s.places[id]
	if at.Offset > info.Size() || at.Head != head(f, at.Offset) {
		at = place{}
	}
	for at.Offset < info.Size() {
		n, err := f.ReadAt(s.buf, at.Offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		block := s.buf[:n]
		if end := bytes.LastIndexByte(block, '\n') + 1; n == blockSize && end > 0 || n < blockSize && !s.env.Once {
			block = block[:end]
		}
		if len(block) == 0 {
			break
		}
		b := in.NewBatch()
		b.Begin(s.env.Host+":"+path, id, time.Now())
		b.SetCommon("file", event.String(path))
		for line := range bytes.Lines(block) {
			if !skip {
				b.Add(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), at.Offset, at.Offset+int64(len(line)))
			}
			at.Offset += int64(len(line))
		}
		at.Head = head(f, at.Offset)
		s.places[id] = at
		value, err := json.Marshal(at)
		if err != nil {
			return err
		}
		b.AddPosition(event.Position{Key: id, Value: value})
		in.SetBehind(max(info.Size()-at.Offset, 0))
		if err := in.Send(ctx, b, nil); err != nil {
			return err
		}
	}
	return nil
}
