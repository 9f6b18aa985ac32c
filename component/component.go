// Package component says what a source, a processor, a bolt and a sink must do, and how one is defined.
//
// The engine owns memory, retries, order, positions and metrics. A component does its own job: it
// reads, edits or writes batches, and returns an error when it cannot.
package component

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/event"
)

// ErrReplaced is the context.Cause of a source that a reload stops, and of a processor that the engine
// will wait for no longer.
var ErrReplaced = errors.New("the component is being replaced")

// A Source reads events and hands them to the engine.
type Source interface {
	// Run is called once, soon after the source was opened. It reads until ctx is done or its input has
	// ended or, with Env.Once, until it has sent what was there at the start; then it frees what it holds,
	// and returns nil or ctx's error. Any other error ends the daemon, so trouble that may pass goes to
	// Env.Report instead. Once ctx is done, it has 3 s to send what it could not read again.
	Run(ctx context.Context, in Intake) error
}

// Intake is the engine, as a source sees it. Its methods may be called from any goroutine.
type Intake interface {
	// Saved returns the positions that were stored when the source started.
	Saved() []event.Position
	// NewBatch returns an empty batch to fill and Send.
	NewBatch() *event.Batch
	// Send takes the batch over, runs the source's processors on it, and blocks while a channel is
	// full. Once this batch and all that were sent before it are durable, its positions are stored
	// and confirmed is called, unless it is nil; confirmed must not block.
	//
	// ctx bounds only the wait behind the source's other Sends. After ctx's error the batch is discarded
	// and the source may go on; one that could not read its events again passes context.WithoutCancel.
	// After any other error the daemon is ending, and the source must return. The engine counts
	// the events of a refused batch as lost, unless the source resumes or acknowledges.
	Send(ctx context.Context, b *event.Batch, confirmed func()) error
	// Flush says that the source is waiting for confirmations, so no sink should wait for a fuller batch.
	Flush()
	// SetBehind reports how many bytes the source knows of that it has not read yet.
	SetBehind(bytes int64)
	// SetPinned reports how many bytes of deleted files the source keeps on disk by holding them open.
	SetPinned(bytes int64)
}

// A Processor edits events in place, on a source or as a bolt.
type Processor interface {
	// Process is called for one batch at a time. It may edit, Drop or Fail each event, and must keep
	// nothing that the batch has lent. An error means an outage, not a bad event: the engine undoes
	// the edits, waits, and calls Process again. After ErrReplaced it makes dead letters instead.
	// After a panic it offers the events in smaller batches, and fails the one that causes it.
	Process(ctx context.Context, b *event.Batch) error
}

// A Sink delivers events.
//
// After any error from Send or a Wait, other than Rejected or a Fatal one, the engine closes the sink, opens a new
// one, and sends again every batch that was not confirmed.
type Sink interface {
	// Send starts to deliver a batch that is not empty. Calls come one at a time, in order. The batch
	// is lent, for reading only, until its Wait has returned nil or Rejected, or else until Close has
	// returned. A sink that is done at once returns a nil Wait and what the Wait would have returned.
	Send(ctx context.Context, b *event.Batch) (Wait, error)
	// Close gives up whatever is still in flight, and frees the sink's resources. It is called once,
	// when no Send or Wait is running.
	Close(ctx context.Context) error
}

// Wait blocks until a batch is durable, and returns nil then. The engine calls each Wait at most once,
// one at a time, while later batches are being sent.
type Wait func(ctx context.Context) error

// A Transactor is a Sink whose batches become visible together, at Commit. Its Wait only says that a
// batch is ready for that, and the batch stays lent. After an error it is not closed, but recovered.
type Transactor interface {
	// Recover is called before the first Send, and after any error. It gives up the open transaction,
	// shuts out earlier instances, and returns the latest checkpoint that was committed: 0 if there
	// is none, or it has been forgotten.
	Recover(ctx context.Context) (checkpoint int64, err error)
	// Commit commits, as one, all that was sent since the last Commit or Recover, and the checkpoint.
	// After an error it may have done so or not; Recover tells.
	Commit(ctx context.Context, checkpoint int64) error
}

type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// Fatal marks an error of a sink that no retry can mend. It ends the daemon, with nothing lost.
func Fatal(err error) error { return fatal{err} }

// IsFatal reports whether err has that mark.
func IsFatal(err error) bool {
	_, marked := errors.AsType[fatal](err)
	return marked
}

// Rejected is the error of a sink that has delivered a batch except for these events, which it can
// never deliver. The sink's on_error says what becomes of them. It must not be joined with an error
// that leaves other events undelivered.
type Rejected []event.Failure

func (r Rejected) Error() string {
	if len(r) == 0 {
		return "no events were rejected"
	}
	return fmt.Sprintf("%d events were rejected, the first because: %v", len(r), r[0].Err)
}

// SinkFunc makes a Sink of one blocking write, which returns nil once the batch is durable.
type SinkFunc func(ctx context.Context, b *event.Batch) error

// Send calls f.
func (f SinkFunc) Send(ctx context.Context, b *event.Batch) (Wait, error) { return nil, f(ctx, b) }

// Close does nothing.
func (SinkFunc) Close(context.Context) error { return nil }
