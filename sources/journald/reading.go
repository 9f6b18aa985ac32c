package journald

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	batchBytes = 256 << 10
	// idleEvery is how often the position moves while the filter takes nothing, as each move is an fsync.
	idleEvery = 5 * time.Second
	// probeEvery is how often a journal whose numbers have gaps by nature is asked about one.
	probeEvery = 10 * time.Second
)

// reading turns the output of one journalctl into batches.
type reading struct {
	*source
	maker
	in   component.Intake
	last cursor // with Once, the entry to stop after

	at       cursor // the last entry that was read
	resuming bool   // at was read by an earlier journalctl, and may come again
	batch    *event.Batch
	sentAt   time.Time
	probedAt time.Time
}

// readerFunc is an io.Reader.
type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (r *reading) run(ctx context.Context, stdout io.Reader) error {
	var refused error
	entries := newExportReader(readerFunc(func(p []byte) (int, error) {
		// The read may wait, so what is complete goes first.
		if refused == nil && (r.batch != nil || r.moved() && time.Since(r.sentAt) >= idleEvery) {
			refused = r.send(ctx)
		}
		if refused != nil {
			return 0, refused
		}
		return stdout.Read(p)
	}), r.limit)
	var err error
	for err == nil {
		var e *entry
		if e, err = entries.next(); err == nil {
			err = r.take(ctx, e)
		}
	}
	if _, is := errors.AsType[refusal](err); is {
		return err
	}
	if r.moved() {
		if err := r.send(ctx); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (r *reading) moved() bool { return !bytes.Equal(r.at, r.sent) }

func (r *reading) take(ctx context.Context, e *entry) error {
	c := cursor(e.get("__CURSOR"))
	if len(c) == 0 {
		return errors.New("journalctl has printed an entry without a cursor")
	}
	if !r.isRepeat(c) {
		if err := r.checkWhole(e, c); err != nil {
			return err
		}
		if err := r.checkGap(ctx, c); err != nil {
			return err
		}
		if r.filter.takes(e) {
			r.keep(e, c)
		}
		r.at, r.resuming = append(r.at[:0], c...), false
	}
	switch {
	case r.last != nil && c.is(r.last):
		return errEnough
	case r.batch != nil && r.batch.Size() >= batchBytes:
		return r.send(ctx)
	}
	return nil
}

var errReadAgain = errors.New("an entry is to be read again")

// checkWhole has an incomplete entry read again, once: journalctl may have come upon it while it was being written.
func (r *reading) checkWhole(e *entry, c cursor) error {
	switch {
	case !e.incomplete():
	case !c.is(r.doubted):
		r.doubted = append(r.doubted[:0], c...)
		return errReadAgain
	default:
		r.env.Report.Lost("damaged", fmt.Errorf("journalctl cannot read all of the entry %s", c))
	}
	return nil
}

// isRepeat reports whether an earlier journalctl has shown c. In a new series, the place is found by the
// time, which several entries may share.
func (r *reading) isRepeat(c cursor) bool {
	switch {
	case !r.resuming:
		return false
	case c.is(r.at):
		r.at, r.resuming = append(r.at[:0], c...), false
		return true
	case c.shares(r.at, series):
		return c.number(index) <= r.at.number(index)
	}
	return c.shares(r.at, boot, monotonic)
}

// checkGap reports the entries before c that were vacuumed unread.
func (r *reading) checkGap(ctx context.Context, c cursor) error {
	const remedy = "let the journal keep more (SystemMaxUse= and Storage=persistent in journald.conf)"
	skipped := r.at.skipped(c)
	if skipped == 0 || !r.resuming && (skipped < 0 || time.Since(r.probedAt) < probeEvery) {
		return nil
	}
	if !r.resuming {
		// A folder may hold only some of a series' files. Vacuuming would have taken the entry before too.
		found, err := r.find(ctx, from(r.at)...)
		if err != nil || found.is(r.at) {
			r.probedAt = time.Now()
			return err
		}
	}
	if skipped > 0 {
		r.env.Report.LostEvents("vacuumed", skipped, fmt.Errorf("%d entries of %s were deleted before they were read: %s", skipped, r.describe(), remedy))
	} else {
		r.env.Report.Lost("vacuumed", fmt.Errorf("the last entry that was read is gone from %s, and so is any that followed it before %s: %s",
			r.describe(), time.UnixMicro(c.number(realtime)).UTC().Format(time.RFC3339), remedy))
	}
	return nil
}

func (r *reading) keep(e *entry, c cursor) {
	if e.cut > 0 {
		r.env.Report.Lost("oversize", fmt.Errorf("%d bytes are cut from the entry %s: a field may have max_event_size, and an entry 16 MiB", e.cut, c))
	}
	if r.batch == nil {
		r.batch = r.in.NewBatch()
		r.begin(time.Now())
	}
	if warning := r.add(r.batch, e, c); warning != nil {
		r.env.Report.Warn("long message", warning)
	}
}

// send sends the batch so far, or the position alone.
func (r *reading) send(ctx context.Context) error {
	b := r.batch
	if r.batch = nil; b == nil {
		b = r.in.NewBatch()
		ctx = context.WithoutCancel(ctx) // so that a stop keeps what the filter has passed over
	}
	b.AddPosition(r.position(r.at))
	if err := r.in.Send(ctx, b, nil); err != nil {
		return refusal{err}
	}
	r.sent, r.sentAt = append(r.sent[:0], r.at...), time.Now()
	return nil
}
