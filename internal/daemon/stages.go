package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
)

// NewStage opens a processor of an agent.
func (d *Daemon) NewStage(ctx context.Context, c config.Processor) (*delivery.Stage, error) {
	part := d.Monitor.Part(monitor.Processor, c.Name)
	processor, err := component.Open[component.Processor](ctx, c.Configured, d.Env(part))
	if err != nil {
		return nil, fmt.Errorf("processor %s: %w", c.Name, err)
	}
	stage := &delivery.Stage{Policy: d.policy(c.OnError, part), Processor: processor}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stages = append(d.stages, stage)
	return stage, nil
}

// RetainStages closes all other stages, once a source that is being stopped has had the time to send through them.
func (d *Daemon) RetainStages(used []*delivery.Stage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, stage := range d.stages {
		if slices.Contains(used, stage) {
			continue
		}
		time.AfterFunc(handOverTime, func() {
			stage.Close()
			d.mu.Lock()
			defer d.mu.Unlock()
			d.stages = slices.DeleteFunc(d.stages, func(other *delivery.Stage) bool { return other == stage })
		})
	}
}

// CloseStages comes at the daemon's end. It does not wait long for a processor that will not return.
func (d *Daemon) CloseStages() {
	var closing sync.WaitGroup
	d.mu.Lock()
	for _, stage := range d.stages {
		closing.Go(stage.Close)
	}
	d.mu.Unlock()
	closed := make(chan struct{})
	go func() {
		closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}
