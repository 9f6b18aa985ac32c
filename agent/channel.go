package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/disk"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// A channel is what sources feed, and one sink drains.
type channel struct {
	// memory is the whole of a memory channel, and the part of a disk channel that is on its way to the sink.
	memory *delivery.Channel
	disk   *diskChannel // nil for a memory channel
}

// diskChannel ties a log on disk to the store of positions.
type diskChannel struct {
	*disk.Log
	name      string // of its notes
	store     *positions.Store
	delivered atomic.Uint64
}

func channelsDir(c *config.Agent) string { return filepath.Join(c.DataDir, "channels") }

// openDisk opens a disk channel, and takes over the positions that are in its frames and not in the store.
func openDisk(d *daemon.Daemon, store *positions.Store, agent *config.Agent, c config.Channel) (*diskChannel, error) {
	ch := &diskChannel{name: positions.OfChannel(c.Name), store: store}
	ch.delivered.Store(store.All().Delivered(c.Name))
	var err error
	ch.Log, err = disk.Open(disk.Options{
		Dir: filepath.Join(channelsDir(agent), c.Name), MaxSize: int64(c.MaxSize), MinFree: int64(c.MinFree),
		WhenFull: disk.WhenFull(c.WhenFull), Part: d.Monitor.Part(monitor.Channel, c.Name),
	}, ch.delivered.Load())
	if err != nil {
		return nil, fmt.Errorf("channel %s: %w", c.Name, err)
	}
	applied := store.All().Number(ch.name, positions.Applied)
	last, err := ch.Positions(applied, func(source string, reached []event.Position) { store.Set(source, "", reached) })
	if err == nil {
		err = ch.disown(last)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("channel %s: %w", c.Name, err), ch.Close())
	}
	ch.noteApplied(last)
	d.Monitor.ExportChannel(c.Name, int64(c.MaxSize), ch.Used)
	return ch, nil
}

// disown takes the channel out of a checkpoint that is about frames beyond its last, as after its folder
// was deleted. New frames get those sequences, and must not pass for delivered.
func (ch *diskChannel) disown(last uint64) error {
	found := false
	ch.store.Amend(func(_ string, reached positions.Set) {
		if reached.Number(ch.name, positions.Delivered) > last {
			delete(reached, ch.name)
			found = true
		}
	})
	if !found {
		return nil
	}
	return ch.store.Save()
}

func (ch *diskChannel) noteApplied(seq uint64) {
	ch.store.Set(ch.name, "", []event.Position{positions.Number(positions.Applied, seq)})
}

// append writes a batch, and calls confirm once it is durable.
func (ch *diskChannel) append(ctx context.Context, source string, b *event.Batch, reached []event.Position, confirm func()) error {
	return ch.Append(ctx, source, b, reached, func(seq uint64) {
		confirm()
		ch.noteApplied(seq)
	})
}

// forward hands the frames to the sink, until ctx is done or nothing more will be written.
func (c *channel) forward(ctx context.Context, pool *delivery.Pool, d doubt) error {
	if err := d.wait(ctx); err != nil {
		return err
	}
	ch := c.disk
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
		err = pool.Dispatch(ctx, ch.name, b, []*delivery.Channel{c.memory}, func() {
			ch.store.Set(ch.name, "", []event.Position{reached})
			ch.delivered.Store(seq)
		})
		if err != nil {
			return err
		}
	}
}

// refuseOrphans refuses to leave events behind in a disk channel that is no longer configured.
func refuseOrphans(c *config.Agent, stored positions.Set) error {
	folders, err := os.ReadDir(channelsDir(c))
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	for _, folder := range folders {
		name := folder.Name()
		if !folder.IsDir() || slices.ContainsFunc(c.Channels, func(ch config.Channel) bool { return ch.Name == name && ch.Type == config.Disk }) {
			continue
		}
		dir := filepath.Join(channelsDir(c), name)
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
