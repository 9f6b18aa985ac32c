// Package stream reads lines from pipes and other streams that cannot be read again, so that a stop
// leaves nothing behind that was already written.
package stream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

// ErrRefused marks an error of the intake, after which the source must return.
var ErrRefused = errors.New("the agent takes no more events")

// Lines sends each line of a source's streams as an event.
type Lines struct {
	Env   component.Env
	Limit framing.Limit
	// File, unless empty, is the field file.
	File string
}

// Send reads from to its end, where a last line needs no ending. from must end soon after ctx does.
func (l *Lines) Send(ctx context.Context, in component.Intake, from io.Reader) error {
	r := framing.NewReader(from, framing.Newline, int(l.Limit.MaxEventSize))
	log, stream := l.Env.Host+":"+l.Env.Name, rand.Text()
	b := in.NewBatch()
	for {
		err := r.Read()
		b.Reset()
		b.Begin(log, stream, time.Now())
		if l.File != "" {
			b.SetCommon("file", event.String(l.File))
		}
		r.Fill(b, err != nil)
		if warning := r.Warning(); warning != nil {
			l.Env.Report.Warn("long line", warning)
		}
		if b.Len() > 0 {
			if refusal := in.Send(context.WithoutCancel(ctx), b, nil); refusal != nil {
				if err == nil && ctx.Err() != nil {
					l.giveUp(r)
				}
				return fmt.Errorf("%w: %w", ErrRefused, refusal)
			}
			b = in.NewBatch()
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// giveUp counts the lines that follow a refused batch. The engine has counted that.
func (l *Lines) giveUp(r *framing.Reader) {
	var b event.Batch
	lines := 0
	for end := false; !end; lines += b.Len() {
		end = r.Read() != nil
		b.Reset()
		r.Fill(&b, end)
	}
	if lines > 0 {
		l.Env.Report.LostEvents("stopped", int64(lines), fmt.Errorf("%d lines were still waiting to be read when the agent stopped", lines))
	}
}
