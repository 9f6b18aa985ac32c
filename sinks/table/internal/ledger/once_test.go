package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// worldsPerCheck makes up for how rare the worst orders of events are.
const worldsPerCheck = 2

func inWorlds(t *testing.T, test func(w *world)) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		copies, faults := rapid.Bool().Draw(t, "copies"), rapid.SampledFrom([]float64{0, 0.05, 0.25}).Draw(t, "faults")
		for i := range uint64(worldsPerCheck) {
			test(&world{
				random: rand.New(rand.NewPCG(seed, i)), fatalf: t.Fatalf, copies: copies, faults: faults,
				files: map[string]string{}, unsynced: map[string]bool{},
				seen: map[string]string{}, deleted: map[string]bool{}, announced: map[string]bool{},
			})
		}
	})
}

// churn runs up to three processes at a time, and starts, freezes, stops and kills them at random.
// Those that are left then run to their ends.
func (w *world) churn(turns int, run func(context.Context, *Ledger)) {
	var running []*process
	defer func() {
		for _, p := range running {
			p.kill()
		}
	}()
	for turn := 0; turn < turns || len(running) > 0; turn++ {
		if turn < turns && (len(running) == 0 || len(running) < 3 && w.random.IntN(50) == 0) {
			running = append(running, w.start(run))
		}
		i := w.random.IntN(len(running))
		switch p, dice := running[i], w.random.IntN(300); {
		case dice < 2:
			p.kill()
		case dice < 3:
			p.cancel()
		case dice < 9:
			p.frozen = w.random.IntN(150)
		case dice < 15:
			w.compact()
		case dice < 25 && len(w.late) > 0:
			j := w.random.IntN(len(w.late))
			w.late[j]()
			w.late = slices.Delete(w.late, j, j+1)
		case p.frozen > 0 && len(running) > 1:
			p.frozen--
		default:
			if _, more := p.step(); !more {
				running = slices.Delete(running, i, i+1)
			}
		}
	}
	for _, arrive := range w.late {
		arrive()
	}
}

// calmly runs one process, with no faults.
func (w *world) calmly(run func(context.Context, *Ledger)) {
	w.faults = 0
	for p, more := w.start(run), true; more; {
		_, more = p.step()
	}
}

// land commits one row for each offset, in a few folders.
func (w *world) land(ctx context.Context, n *Lane, from, to int64) error {
	files := map[int64]*File{}
	for row := from; row < to; row++ {
		folder := row / 2
		if files[folder] == nil {
			f, err := n.Stage(ctx, fmt.Sprint("k=", folder%7), ".parquet")
			if err != nil {
				return err
			}
			files[folder] = f
		}
		fmt.Fprint(files[folder], row, " ")
		if row%2 == 1 || row == to-1 {
			fmt.Fprint(files[folder], "by ", n.owner, " end")
		}
	}
	return n.Commit(ctx, to)
}

func (w *world) expect(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrFenced) {
		w.fatalf("%v", err)
	}
}

// rows counts how often each was published, and checks that the hooks have heard of all that is there.
func (w *world) rows() map[int64]int {
	counts := map[int64]int{}
	for name, content := range w.seen {
		rows, _, _ := strings.Cut(content, "by")
		for row := range strings.FieldsSeq(rows) {
			n, _ := strconv.ParseInt(row, 10, 64)
			counts[n]++
		}
		if _, there := w.files[name]; !there && !w.deleted[name] {
			w.fatalf("%s has vanished", name)
		}
		for _, name := range []string{name, path.Dir(name)} {
			if !w.announced[name] && !w.deleted[name] {
				w.fatalf("no hook has heard of %s", name)
			}
		}
	}
	return counts
}

func TestEachOffsetLandsOnceWhateverItsOwnersSuffer(t *testing.T) {
	t.Parallel()
	inWorlds(t, func(w *world) {
		var confirmed, end int64
		w.churn(800, func(ctx context.Context, l *Ledger) {
			before := confirmed
			n, err := l.Open(ctx, laneName, Position{})
			if w.expect(ctx, err); err != nil {
				return
			}
			defer n.Close()
			if n.Position().Next < before {
				w.fatalf("the lane is back at %d from %d", n.Position().Next, before)
			}
			for range 8 {
				from := n.Position().Next
				to := from + 1 + w.random.Int64N(4)
				err := w.land(ctx, n, from, to)
				if w.expect(ctx, err); err != nil {
					return
				}
				confirmed = max(confirmed, to)
			}
		})
		w.calmly(func(ctx context.Context, l *Ledger) {
			n, err := l.Open(ctx, laneName, Position{})
			if err != nil {
				w.fatalf("%v", err)
			}
			end = n.Position().Next
		})
		rows := w.rows()
		for row := range end {
			if rows[row] != 1 {
				w.fatalf("row %d has landed %d times", row, rows[row])
			}
		}
		if int64(len(rows)) != end || end < confirmed {
			w.fatalf("%d rows, of which %d were confirmed, and the lane is at %d", len(rows), confirmed, end)
		}
		if left := w.names(store.Private); len(left) > keptRecords || len(w.names(laneDir(laneName)+"/staged")) > 0 {
			w.fatalf("left over: %q", left)
		}
	})
}

func TestSweepingLanesThatAreInUseLosesNoConfirmedRow(t *testing.T) {
	t.Parallel()
	inWorlds(t, func(w *world) {
		var next int64
		var confirmed []int64
		sweep := func(ctx context.Context, l *Ledger) { w.expect(ctx, l.Sweep(ctx, time.Now())) }
		w.churn(800, func(ctx context.Context, l *Ledger) {
			if w.random.IntN(2) == 0 {
				sweep(ctx, l)
				return
			}
			n, err := l.OpenTemporary(ctx)
			if w.expect(ctx, err); err != nil {
				return
			}
			for range 4 {
				row := next
				next++
				if w.land(ctx, n, row, row+1) != nil {
					break
				}
				confirmed = append(confirmed, row)
			}
			w.expect(ctx, n.Remove(ctx))
		})
		w.calmly(sweep)
		rows := w.rows()
		for _, row := range confirmed {
			if rows[row] != 1 {
				w.fatalf("row %d has landed %d times", row, rows[row])
			}
		}
		if left := w.names(store.Private); len(left) > 0 {
			w.fatalf("left over: %q", left)
		}
	})
}

func TestARegisterLosesNoChange(t *testing.T) {
	t.Parallel()
	inWorlds(t, func(w *world) {
		var confirmed []string
		var count int
		w.churn(150, func(ctx context.Context, l *Ledger) {
			count++
			mine := fmt.Sprintf("<%d>", count)
			for r := l.Register("schema"); ; {
				value, rev, err := r.Get(ctx)
				if err == nil {
					var list string
					_ = json.Unmarshal(value, &list)
					err = r.Swap(ctx, rev, []byte(strconv.Quote(list+mine)))
				}
				if !errors.Is(err, ErrConflict) {
					if w.expect(ctx, err); err == nil {
						confirmed = append(confirmed, mine)
					}
					return
				}
			}
		})
		w.calmly(func(ctx context.Context, l *Ledger) {
			value, _, err := l.Register("schema").Get(ctx)
			var list string
			_ = json.Unmarshal(value, &list)
			for _, change := range confirmed {
				if strings.Count(list, change) != 1 {
					w.fatalf("%s is not once in %s (%v)", change, list, err)
				}
			}
		})
	})
}
