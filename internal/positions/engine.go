package positions

import (
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/event"
)

// The engine keeps its own notes beside the sources' positions, so that one save covers both. They are
// filed under names with a dot, which no source has.

// The keys of a disk channel's notes.
const (
	// Delivered is the sequence up to which the sink has confirmed.
	Delivered = "delivered"
	// Applied is the sequence up to which the positions in the frames are in the store.
	Applied = "applied"
)

// chainPrefix starts the keys of the audit's notes. These are filed among a source's own positions, so that
// they are in the same frames and checkpoints, and are renamed and reset with them.
const chainPrefix = "millrace.audit "

// OfChains returns the key of the note that says where a stream's audit chains end.
func OfChains(stream string) string { return chainPrefix + stream }

// SplitChains tells a source's own positions from the audit's notes, whose keys it turns into their streams.
func SplitChains(saved []event.Position) (own, chains []event.Position) {
	for _, p := range saved {
		if stream, found := strings.CutPrefix(p.Key, chainPrefix); found {
			chains = append(chains, event.Position{Key: stream, Value: p.Value})
		} else {
			own = append(own, p)
		}
	}
	return own, chains
}

// IsSource reports whether a name is a source's, not the engine's.
func IsSource(name string) bool { return !strings.Contains(name, ".") }

// OfChannel returns the name of a disk channel's notes.
func OfChannel(channel string) string { return "channel." + channel }

// OfSink returns the name of an exactly-once sink's notes.
func OfSink(sink string) string { return "sink." + sink }

// Number returns a note that is a number.
func Number(key string, n uint64) event.Position {
	return event.Position{Key: key, Value: strconv.AppendUint(nil, n, 10)}
}

// Value returns a position's value, or nil.
func (s Set) Value(name, key string) []byte {
	if s[name] == nil {
		return nil
	}
	return s[name].Positions[key]
}

// Number returns a note that is a number, or 0 if there is none.
func (s Set) Number(name, key string) uint64 {
	n, _ := strconv.ParseUint(string(s.Value(name, key)), 10, 64) // the checksum vouches for one that is there
	return n
}

// Delivered returns the sequence up to which a disk channel has been delivered.
func (s Set) Delivered(channel string) uint64 { return s.Number(OfChannel(channel), Delivered) }
