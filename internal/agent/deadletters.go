package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/atomicfile"
)

// letterFiles is the sink of an agent's dead letters: one file a day, and one letter a line.
func letterFiles(dir string) component.Sink {
	return component.SinkFunc(func(_ context.Context, letters *event.Batch) error {
		var text []byte
		for i := range letters.Len() {
			text = append(append(text, letters.At(i).Body()...), '\n')
		}
		if err := appendLines(dir, time.Now().UTC().Format(time.DateOnly)+".ndjson", text); err != nil {
			return fmt.Errorf("write dead letters: %w", err)
		}
		return nil
	})
}

func appendLines(dir, name string, text []byte) (err error) {
	if err := atomicfile.MakeDir(dir); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// A write that was cut short has left half a letter, which must not swallow the next.
	last := []byte{'\n'}
	if info.Size() == 0 {
		err = atomicfile.SyncDir(dir)
	} else {
		_, err = f.ReadAt(last, info.Size()-1)
	}
	if err != nil {
		return err
	}
	if last[0] != '\n' {
		text = append([]byte{'\n'}, text...)
	}
	if _, err := f.Write(text); err != nil {
		return err
	}
	return f.Sync()
}
