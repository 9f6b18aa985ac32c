package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// keptRecords is how many of a lane's records stay. Two are needed; more make sure that a listing
// which is not of one moment still shows a recent one.
const keptRecords = 4

// A Lane is one owner's hold on a sequence of commits. Calls come one at a time, but different Files may
// be written and finished at the same time. After an error from Commit, only Close is of use.
type Lane struct {
	ledger          *Ledger
	dir             string
	records, staged series
	owner           string
	epoch           int64 // the record by which this owner took over

	// The last record that this owner knows of.
	number int64
	record record
	data   []byte

	files  map[*File]bool // staged, and in no record
	count  int
	failed error
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// laneDir returns a folder whose name people can read, and that is another for each name even where case is ignored.
func laneDir(name []string) string {
	readable := unsafeInName.ReplaceAllString(strings.Join(name, "-"), "_")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", name))
	return fmt.Sprintf("%s/lanes/%.100s-%x", store.Private, readable, sum[:8])
}

func (l *Ledger) lane(dir string) *Lane {
	return &Lane{
		ledger: l, dir: dir, records: series{l, dir + "/records"}, staged: series{l, dir + "/staged"},
		owner: l.newID(), files: map[*File]bool{},
	}
}

// Open takes a lane over, finishes its last commit, and removes what earlier owners have only staged.
//
// The parts of name are any text: for a topology its name, the sink's, the topic and the partition; for an
// agent the id of its data folder and the sink's name. start becomes the position, durably, if the lane
// is new or was in a topic with another id.
func (l *Ledger) Open(ctx context.Context, name []string, start Position) (*Lane, error) {
	for {
		n := l.lane(laneDir(name))
		if err := n.takeOver(ctx, name, start); errors.Is(err, ErrFenced) {
			continue // the former owner was quicker
		} else if err != nil {
			return nil, err
		}
		if err := n.recover(ctx); err != nil {
			return nil, err
		}
		return n, nil
	}
}

// takeOver fences the former owner by a record that says what the last one did.
func (n *Lane) takeOver(ctx context.Context, name []string, start Position) error {
	if err := n.read(ctx); err != nil {
		return err
	}
	next := n.record
	if n.number == 0 {
		next = record{Lane: name, From: start.Next, Position: start}
	}
	next.follow(start)
	err := n.append(ctx, next)
	n.epoch = n.number
	return err
}

// Position returns how far the lane has come.
func (n *Lane) Position() Position { return n.record.Position }

// read learns the highest record.
func (n *Lane) read(ctx context.Context) (err error) {
	n.record = record{}
	if n.number, n.data, err = n.records.last(ctx); err != nil || n.number == 0 {
		return err
	}
	if n.record, err = decodeRecord(n.data); err != nil {
		return fmt.Errorf("%s: %w", n.ledger.Store.Location(n.records.name(n.number)), err)
	}
	return nil
}

// append makes r the next record, checks that it counts, and deletes old ones.
func (n *Lane) append(ctx context.Context, r record) error {
	r.Version, r.Owner = version, n.owner
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if won, err := n.records.put(ctx, n.number+1, data); err != nil {
		return err
	} else if !won {
		return n.fenced()
	}
	names, highest, err := n.records.list(ctx)
	if err != nil {
		return err
	} else if highest != n.number+1 {
		return n.fenced()
	}
	if n.number > 0 { // if the lane has been removed, nothing is higher
		if same, err := n.records.holds(ctx, n.number, n.data); err != nil {
			return err
		} else if !same {
			return n.fenced()
		}
	}
	n.number, n.record, n.data = highest, r, data
	return n.records.delete(ctx, slices.DeleteFunc(names, func(name string) bool { return number(name) > highest-keptRecords }))
}

func (n *Lane) fenced() error {
	return fmt.Errorf("%s: %w", n.ledger.Store.Location(n.dir), ErrFenced)
}

// recover finishes the last commit, and removes what earlier owners have only staged.
func (n *Lane) recover(ctx context.Context) error {
	if err := n.finish(ctx, true); err != nil {
		return err
	}
	names, _, err := n.staged.list(ctx)
	if err != nil {
		return err
	}
	return n.staged.delete(ctx, slices.DeleteFunc(names, func(name string) bool { return number(name) >= n.epoch }))
}
