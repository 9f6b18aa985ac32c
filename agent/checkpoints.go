package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/positions"
)

// The keys of an exactly-once sink's notes.
const (
	// confirmedKey has the number of the latest checkpoint that is known to be committed. The stored
	// positions are those of that checkpoint.
	confirmedKey = "confirmed"
	// preparedKey has the positions of the next one, by source, while it may or may not be committed.
	preparedKey = "prepared"
)

// checkpoints implements delivery.Checkpoints on the store of positions.
type checkpoints struct {
	store    *positions.Store
	name     string // of the notes
	identity string // the file, for the remedy
	log      zerolog.Logger

	confirmed int64
	prepared  bool
	// inherited are the positions of a checkpoint that the last run left in doubt. What feeds the sink
	// cannot start until it is settled.
	inherited map[string]map[string][]byte
	settled   chan struct{}
	release   func()
}

func newCheckpoints(store *positions.Store, c *config.Agent, sink string, log *zerolog.Logger) (*checkpoints, error) {
	name := positions.OfSink(sink)
	k := &checkpoints{
		store: store, name: name, identity: filepath.Join(c.DataDir, "sinks", sink, "identity"), log: log.With().Str("sink", sink).Logger(),
		confirmed: int64(store.All().Number(name, confirmedKey)), settled: make(chan struct{}),
	}
	k.release = sync.OnceFunc(func() { close(k.settled) })
	text := store.All().Value(name, preparedKey)
	if k.prepared = text != nil; !k.prepared {
		k.release()
		return k, nil
	}
	if err := json.Unmarshal(text, &k.inherited); err != nil {
		return nil, fmt.Errorf("read the checkpoint of sink %s: %w", sink, err)
	}
	for _, s := range c.Sources {
		if moved, found := k.inherited[s.RenamedFrom]; found {
			delete(k.inherited, s.RenamedFrom)
			k.inherited[s.Name] = moved
		}
	}
	return k, nil
}

// dropPrepared is for a sink that is no longer exactly-once. The positions move on without the prepared
// checkpoint, which must never take them back. Its number stays, as Kafka may have it.
func dropPrepared(store *positions.Store, name string) {
	if store.All().Value(name, preparedKey) != nil {
		store.Set(name, "", []event.Position{{Key: preparedKey, Value: []byte("{}")}})
	}
}

// wait returns once the stored positions are the committed ones. Nil checkpoints never wait.
func (k *checkpoints) wait(ctx context.Context) error {
	if k == nil {
		return nil
	}
	select {
	case <-k.settled:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *checkpoints) Prepare(bySource map[string][]event.Position) (int64, error) {
	latest := map[string]map[string][]byte{}
	for source, list := range bySource {
		latest[source] = map[string][]byte{}
		for _, p := range list {
			latest[source][p.Key] = p.Value
		}
	}
	text, err := json.Marshal(latest)
	if err != nil {
		return 0, err
	}
	k.prepared = true
	k.store.Set(k.name, "", []event.Position{{Key: preparedKey, Value: text}})
	return k.confirmed + 1, k.store.Save()
}

func (k *checkpoints) Settle(committed int64) (landed bool, err error) {
	switch {
	case k.prepared && committed == k.confirmed+1:
		return true, nil
	case committed != 0 && committed != k.confirmed:
		return false, fmt.Errorf("the sink has committed checkpoint %d, but this data folder is at %d: it was restored, or a copy of it has run. "+
			"Put the newer folder back; or delete %s to go on from here, and accept that what was shipped since comes twice", committed, k.confirmed, k.identity)
	case committed == 0 && k.prepared && k.confirmed > 0:
		k.log.Warn().Msg("the sink has forgotten its checkpoints (after 7 days, or with their topic) while one was in doubt; " +
			"going on from the last confirmed one, so one transaction's lines may come twice")
	}
	if k.prepared {
		k.store.Set(k.name, "", []event.Position{{Key: preparedKey}})
	}
	k.prepared, k.inherited = false, nil
	k.release()
	return false, nil
}

func (k *checkpoints) Confirm() {
	for source, values := range k.inherited {
		var list []event.Position
		for key, value := range values {
			list = append(list, event.Position{Key: key, Value: value})
		}
		k.store.Set(source, "", list)
	}
	k.confirmed++
	k.prepared, k.inherited = false, nil
	k.store.Set(k.name, "", []event.Position{positions.Number(confirmedKey, uint64(k.confirmed)), {Key: preparedKey}})
	k.release()
}
