package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/atomicfile"
)

// writer appends to the files below one folder, and rolls them. It may be used for several files at a time.
type writer struct {
	folder, ending string
	codec          *codec // nil for plain text
	rollSize       int64
	schedule       *schedule // nil without roll_every
	report         component.Reporter
	packed         sync.Pool // of *[]byte
}

func newWriter(s *Settings, names *namer, report component.Reporter) (*writer, error) {
	w := &writer{
		folder: names.folder, ending: names.ending, rollSize: cmp.Or(int64(s.RollSize), math.MaxInt64), report: report,
		packed: sync.Pool{New: func() any { return new([]byte) }},
	}
	err := w.makeFolder()
	if err != nil {
		return nil, err
	}
	if w.codec, err = newCodec(names.ending); err != nil {
		return nil, err
	}
	if s.RollEvery > 0 {
		w.schedule = &schedule{every: s.RollEvery, zone: names.zone, live: map[string]bool{}}
		if names.fixed != "" {
			w.schedule.watch(names.fixed)
		}
		w.schedule.start(w.rollIdle)
	}
	return w, nil
}

func (w *writer) close(ctx context.Context) {
	if w.schedule != nil {
		w.schedule.stop(ctx)
	}
}

func (w *writer) makeFolder() error {
	if err := atomicfile.MakeDir(w.folder); err != nil {
		return fmt.Errorf("make the folder %s: %w", w.folder, err)
	}
	return nil
}

// write makes the lines durable. After an error, l says how far it has come.
func (w *writer) write(ctx context.Context, l *lines) error {
	const mostMoves = 10 // more are no rotation, and are reported
	for moves := 0; l.durable < len(l.ends); {
		if err := cmp.Or(ctx.Err(), w.makeFolder()); err != nil {
			return err
		}
		switch err := w.writeSome(ctx, l); {
		case err == nil:
			moves = 0
		case errors.Is(err, errMoved) && moves < mostMoves:
			moves++
		default:
			return fmt.Errorf("write %q: %w", path.Join(w.folder, l.name), err)
		}
	}
	return nil
}

// writeSome appends what fits in the file, or else rolls it.
func (w *writer) writeSome(ctx context.Context, l *lines) error {
	f, err := acquire(ctx, w.folder, l.name, os.O_CREATE)
	if err != nil {
		return err
	}
	defer f.release()
	if appendable, err := w.mend(f); err != nil {
		return err
	} else if !appendable {
		return f.roll(w.ending)
	}

	room := w.rollSize - f.size
	text, events := l.next(room)
	full := int64(len(text)) > room
	if w.codec != nil { // how much room the lines take is known only afterwards
		text, events = l.next(w.rollSize)
		full = room <= 0
	}
	now := time.Now()
	if f.size > 0 && (full || w.schedule != nil && w.schedule.isOver(f.modified, now)) {
		return f.roll(w.ending)
	}
	if w.codec != nil {
		packed := w.packed.Get().(*[]byte)
		defer w.packed.Put(packed)
		*packed = w.codec.pack((*packed)[:0], text, f.size == 0)
		text = *packed
	}
	if err := f.append(text); err != nil {
		return err
	}
	l.durable += events
	if w.schedule != nil {
		// The kernel's own stamp may fall on the other side of a period's end.
		f.setModified(now)
		w.schedule.watch(l.name)
	}
	return nil
}

// mend deals with what a crash has left at the file's end, and reports whether lines may be added to it.
func (w *writer) mend(f *held) (appendable bool, err error) {
	if f.size == 0 {
		return true, nil
	}
	if w.codec == nil {
		var last [1]byte
		if _, err := f.ReadAt(last[:], f.size-1); err != nil || last[0] == '\n' {
			return true, err
		}
		// It is not cut off, as it may be someone else's.
		if err := f.append([]byte{'\n'}); err != nil {
			return false, err
		}
		w.report.Warn("torn", fmt.Errorf("%q ended in the middle of a line, as after a crash; that part is left as a line of its own", f.path()))
		return true, nil
	}
	end, sealed, err := w.codec.soundEnd(f, f.size)
	if err != nil || !sealed || end == f.size {
		return sealed, err
	}
	torn := f.size - end
	if err := f.cut(end); err != nil {
		return false, err
	}
	w.report.Warn("torn", fmt.Errorf("%q ended in an unfinished write, as after a crash; its %d bytes were never confirmed, and are cut off", f.path(), torn))
	return true, nil
}

// rollIdle rolls a file whose period is over, although no line has come to do so.
func (w *writer) rollIdle(ctx context.Context, name string) {
	err := w.rollIfOver(ctx, name)
	if err != nil && ctx.Err() == nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, errMoved) {
		w.report.Warn("roll", fmt.Errorf("roll %q: %w; it is tried again before its next line", path.Join(w.folder, name), err))
	}
}

func (w *writer) rollIfOver(ctx context.Context, name string) error {
	f, err := acquire(ctx, w.folder, name, 0)
	if err != nil {
		return err
	}
	defer f.release()
	if _, err := w.mend(f); err != nil || f.size == 0 {
		return err
	}
	if !w.schedule.isOver(f.modified, time.Now()) {
		w.schedule.watch(name)
		return nil
	}
	return f.roll(w.ending)
}
