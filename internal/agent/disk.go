package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/disk"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// optionalPatience is how long an optional channel's disk may hold a source back, once.
const optionalPatience = time.Second

// diskChannel ties a log on disk to the store of positions.
type diskChannel struct {
	*disk.Log
	name      string // of its notes
	store     *positions.Store
	part      *monitor.Part
	delivered atomic.Uint64
	stalled   atomic.Bool // the latest offer found that the disk does not keep up

	stopForwarding func()
	forwarded      chan struct{}
}

// openDisk opens a disk channel, and takes over the positions that are in its frames and not in the store.
func openDisk(d *daemon.Daemon, store *positions.Store, agent *config.Agent, c config.Channel) (*diskChannel, error) {
	ch := &diskChannel{name: positions.OfChannel(c.Name), store: store, part: d.Monitor.Part(monitor.Channel, c.Name)}
	notes := store.Current(ch.name)
	ch.delivered.Store(notes.Delivered(c.Name))
	var err error
	ch.Log, err = disk.Open(disk.Options{
		Dir: agent.ChannelDir(c.Name), MaxSize: int64(c.MaxSize), MinFree: int64(c.MinFree),
		WhenFull: disk.WhenFull(c.WhenFull), Part: ch.part,
	}, ch.delivered.Load())
	if err != nil {
		return nil, fmt.Errorf("channel %s: %w", c.Name, err)
	}
	applied := notes.Number(ch.name, positions.Applied)
	last, err := ch.Positions(applied, func(source string, reached []event.Position) { store.Set(source, reached) })
	if err == nil {
		ch.noteApplied(last)
		// New frames may get sequences that the notes have passed, so the notes must be durable first.
		if ch.disown(last) || applied > last {
			err = store.Save()
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("channel %s: %w", c.Name, err), ch.Close())
	}
	return ch, nil
}

// disown takes the channel out of a checkpoint that is about frames beyond its last, as after its folder
// was deleted. New frames get those sequences, and must not pass for delivered.
func (ch *diskChannel) disown(last uint64) (found bool) {
	ch.store.Edit(func() {
		ch.store.Amend(func(_ string, reached positions.Set) {
			if reached.Number(ch.name, positions.Delivered) > last {
				delete(reached, ch.name)
				found = true
			}
		})
	})
	return found
}

func (ch *diskChannel) noteApplied(seq uint64) {
	ch.store.Set(ch.name, []event.Position{positions.Number(positions.Applied, seq)})
}

// append writes a batch, and calls confirm once it is durable.
func (ch *diskChannel) append(ctx context.Context, source string, b *event.Batch, reached []event.Position, confirm func()) error {
	return ch.Append(ctx, source, b, reached, func(seq uint64) {
		confirm()
		ch.noteApplied(seq)
	})
}

// offer is append for an optional channel.
func (ch *diskChannel) offer(ctx context.Context, source string, b *event.Batch) {
	if b.Len() == 0 {
		return
	}
	patience := optionalPatience
	if ch.stalled.Load() {
		patience = 0
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := ch.append(ctx, source, b, nil, func() {})
	if ch.stalled.Store(err != nil); err != nil {
		ch.part.In.AddBatch(b)
		ch.part.Dropped.AddBatch(b)
		ch.part.Warn("stalled", errors.New("the disk does not keep up, so the optional channel drops events"))
	}
}

// start forwards the frames in the background.
func (ch *diskChannel) start(ctx context.Context, d *daemon.Daemon, to *delivery.Channel, doubt doubt) {
	ctx, ch.stopForwarding = context.WithCancel(ctx)
	ch.forwarded = make(chan struct{})
	go func() {
		defer close(ch.forwarded)
		d.Fail(ch.forward(ctx, &d.Pool, to, doubt))
	}()
}

// finish follows the last append. Unless ctx is done, it waits until all is written and forwarded.
func (ch *diskChannel) finish(ctx context.Context, d *daemon.Daemon, optional bool) {
	if !optional {
		ch.Sync(ctx)
	}
	ch.CloseWrite()
	if optional && !d.Patiently(ch.forwarded) {
		ch.stopForwarding()
	}
	<-ch.forwarded
}

// forward hands the frames to the sink, until ctx is done or nothing more will be written.
func (ch *diskChannel) forward(ctx context.Context, pool *delivery.Pool, to *delivery.Channel, d doubt) error {
	if err := d.wait(ctx); err != nil {
		return err
	}
	// Settling a checkpoint may have moved this on since the log was opened.
	delivered := ch.store.Current(ch.name).Number(ch.name, positions.Delivered)
	for {
		b := pool.Get()
		seq, err := ch.Read(ctx, b)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if seq <= delivered {
			pool.Put(b)
			ch.delivered.Store(seq)
			continue
		}
		reached := positions.Number(positions.Delivered, seq)
		b.AddPosition(reached)
		err = pool.Dispatch(ctx, delivery.Sender{Name: ch.name}, b, []*delivery.Channel{to}, func() {
			ch.store.Set(ch.name, []event.Position{reached})
			ch.delivered.Store(seq)
		})
		if err != nil {
			return err
		}
	}
}

// refuseOrphans refuses to leave events behind in a disk channel that is no longer configured.
func refuseOrphans(c *config.Agent, stored positions.Set) error {
	folders, err := os.ReadDir(c.ChannelDir(""))
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	for _, folder := range folders {
		name := folder.Name()
		if !folder.IsDir() || slices.ContainsFunc(c.Channels, func(ch config.Channel) bool { return ch.Name == name && ch.Type == config.Disk }) {
			continue
		}
		dir := c.ChannelDir(name)
		waiting, err := disk.Waiting(dir, stored.Delivered(name))
		if err != nil {
			return err
		}
		if waiting > 0 {
			return daemon.Misconfigured(fmt.Errorf("%d events wait in the disk channel %s, which is not configured: "+
				"configure it until they are delivered, or delete %s to give them up", waiting, name, dir))
		}
	}
	return nil
}
