package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/positions"
)

// maxStride bounds the random step from one checkpoint's number to the next. With steps of one, a copy
// of the data folder would give its next checkpoint the same number as ours, for other positions.
const maxStride = 1 << 24

// checkpoints implements delivery.Checkpoints on the store of positions.
type checkpoints struct {
	store    *positions.Store
	notes    string
	identity string // the file, for the remedy
	log      zerolog.Logger

	confirmed int64
	prepared  *positions.Prepared
	// inherited is not nil while prepared is what the last run left in doubt.
	inherited doubt
}

// A doubt is closed once some stored positions are the committed ones. Nil is no doubt.
type doubt chan struct{}

func (d doubt) wait(ctx context.Context) error {
	if d == nil {
		return nil
	}
	select {
	case <-d:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// newCheckpoints also notes in doubts whose positions cannot be used yet, whatever they feed now.
func newCheckpoints(store *positions.Store, dataDir, sink string, log *zerolog.Logger, doubts map[string]doubt) *checkpoints {
	k := &checkpoints{
		store: store, notes: positions.OfSink(sink), identity: filepath.Join(dataDir, "sinks", sink, "identity"),
		log: log.With().Str("sink", sink).Logger(),
	}
	if k.confirmed, k.prepared = store.All().Checkpoints(k.notes); k.prepared != nil {
		k.inherited = make(doubt)
		for name := range k.prepared.Reached {
			doubts[name] = k.inherited
		}
	}
	return k
}

// abandonDoubts is for the sinks that are gone, or no longer exactly-once. The positions move on without
// the prepared checkpoint, which must never take them back. Its number stays, as Kafka may have it.
func abandonDoubts(store *positions.Store, c *config.Agent, log *zerolog.Logger) {
	store.Amend(func(notes string, reached positions.Set) {
		settles := func(s config.Sink) bool { return positions.OfSink(s.Name) == notes && s.Describe().ExactlyOnce }
		if len(reached) > 0 && !slices.ContainsFunc(c.Sinks, settles) {
			log.Warn().Msgf("%s is gone or no longer exactly-once, and its last transaction is in doubt, so those lines may come twice", notes)
			clear(reached)
		}
	})
}

func (k *checkpoints) Prepare(reached map[string][]event.Position) (int64, error) {
	k.prepared = positions.NewPrepared(k.confirmed+1+rand.Int64N(maxStride), reached)
	k.store.SetCheckpoints(k.notes, k.confirmed, k.prepared)
	return k.prepared.Number, k.store.Save()
}

func (k *checkpoints) Settle(committed int64) (landed bool, err error) {
	switch {
	case k.prepared != nil && committed == k.prepared.Number:
		return true, nil
	case committed > k.confirmed:
		return false, fmt.Errorf("the sink has committed checkpoint %d, but this data folder is at %d: it was restored, or a copy of it has run. "+
			"Put the newer folder back; or delete %s to go on from here, and accept that what was shipped since comes twice", committed, k.confirmed, k.identity)
	case committed < k.confirmed && k.prepared != nil:
		k.log.Warn().Msg("the sink has forgotten its checkpoints (after 7 days, with their topic, or with this host's name) while one was in doubt; " +
			"going on from the last confirmed one, so one transaction's lines may come twice")
	case committed < k.confirmed && committed != 0:
		k.log.Warn().Msgf("the sink is back at checkpoint %d from %d; going on from the latter. "+
			"Unless its topic or cluster was changed, Kafka has lost what it had confirmed", committed, k.confirmed)
	}
	if k.prepared != nil {
		k.resolve()
	}
	return false, nil
}

func (k *checkpoints) Confirm() {
	if k.inherited != nil {
		k.store.Adopt(k.prepared)
	}
	k.confirmed = k.prepared.Number
	k.resolve()
}

// resolve drops the prepared checkpoint. That need not be saved: Kafka would tell the next run the same.
func (k *checkpoints) resolve() {
	k.prepared = nil
	k.store.SetCheckpoints(k.notes, k.confirmed, nil)
	if k.inherited != nil {
		close(k.inherited)
		k.inherited = nil
	}
}
