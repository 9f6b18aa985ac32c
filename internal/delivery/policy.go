package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/monitor"
)

// Policy is a component's on_error, and what it takes to carry it out.
type Policy struct {
	OnError     config.OnError
	Part        *monitor.Part
	DeadLetters *DeadLetters
}

// Settle applies stop, skip or dead-letter. After nil, the failed events are done with.
func (p *Policy) Settle(ctx context.Context, b *event.Batch, failures []event.Failure) error {
	flow, fate := &p.Part.Dropped, "it is skipped (on_error: skip)"
	switch p.OnError {
	case config.Stop:
		p.Part.Failed.Add(int64(len(failures)))
		return component.Fatal(describe(b, failures[0], "stopping (on_error: stop)"))
	case config.DeadLetter:
		if err := p.DeadLetters.write(ctx, p.Part, b, failures); err != nil {
			return err
		}
		p.Part.SetAside(b, failures)
		flow, fate = &p.Part.DeadLettered, "it is set aside in "+p.DeadLetters.Place
	}
	p.Part.Failed.Add(int64(len(failures)))
	flow.Add(len(failures), failedBytes(b, failures))
	p.Part.Warn("failed", describe(b, failures[0], fate))
	return nil
}

// Blame adds the component to an error that ends the daemon.
func (p *Policy) Blame(err error) error {
	return fmt.Errorf("%s %s: %w", p.Part.Kind, p.Part.Name, err)
}

func describe(b *event.Batch, f event.Failure, fate string) error {
	origin := b.At(f.Index).Origin()
	return fmt.Errorf("the event at %d in %s has failed: %w; %s", origin.Start, origin.Log, f.Err, fate)
}

// retried is for a trouble, which the admin port and the reports show.
func retried(b *event.Batch, f event.Failure) error {
	f.Err = errors.New(monitor.Discreet(b, f))
	return describe(b, f, "it is retried (on_error: retry)")
}

func failedBytes(b *event.Batch, failures []event.Failure) int {
	n := 0
	for _, f := range failures {
		n += len(b.At(f.Index).Body())
	}
	return n
}
