package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

// plan is what a move does to one group.
type plan struct {
	Group  string         `json:"group"`
	DryRun bool           `json:"dry_run"`
	Moves  []offsets.Move `json:"moves"`
	Drops  []drop         `json:"dropped_state,omitempty"`
}

// move plans for all groups before it changes any, so that a refusal leaves everything as it was.
func (f *offsetsFlags) move(ctx context.Context, out io.Writer, readers []*reader) error {
	plans := make([]plan, len(readers))
	for i, r := range readers {
		var err error
		if plans[i], err = f.plan(ctx, r); err != nil {
			return err
		}
	}
	text := out
	if f.asJSON {
		text = io.Discard
	}
	for i, p := range plans {
		// The state goes first. If it outlived a move, the same command would no longer see a way back, and refuse nothing.
		if err := dropAll(ctx, text, p.Drops, f.dryRun); err != nil {
			return err
		}
		if !f.dryRun {
			if err := readers[i].group.Commit(ctx, p.Moves); err != nil {
				return err
			}
		}
		if err := p.print(out, f.asJSON); err != nil {
			return err
		}
	}
	return nil
}

func (f *offsetsFlags) plan(ctx context.Context, r *reader) (p plan, err error) {
	p = plan{Group: r.name, DryRun: f.dryRun}
	if i := slices.IndexFunc(f.topics, r.isShuffle); i >= 0 {
		return p, daemon.Misconfigured(fmt.Errorf("%s is a shuffle topic, whose offsets belong to its bolt's state and never move: "+
			"to start that bolt afresh, use 'millrace state drop'", f.topics[i]))
	}
	if err := r.group.CheckIdle(); err != nil {
		return p, err
	}
	partitions := slices.DeleteFunc(slices.Clone(r.group.Partitions), func(p offsets.Partition) bool { return r.isShuffle(p.Topic) })
	if len(partitions) == 0 {
		return p, fmt.Errorf("group %s has no partitions to move: check its name, and that its topics exist; for a new group, give --topic", r.name)
	}
	if p.Moves, err = r.group.Plan(ctx, partitions, *f.target); err != nil {
		return p, err
	}
	switch {
	case f.dropState:
		p.Drops, err = planDrops(ctx, r.client, r.topology, statefulNames(r.topology))
	case !f.keepState && slices.ContainsFunc(p.Moves, func(m offsets.Move) bool { return m.Rereads }):
		err = r.checkStateless(ctx)
	}
	return p, err
}

// checkStateless returns an error if the group has state that has counted what it has read.
func (r *reader) checkStateless(ctx context.Context) error {
	const twice = "going back would count events twice in the stored state: add --keep-state if that is meant, or "
	if r.topology == nil {
		if slices.ContainsFunc(r.group.Topics(), r.isShuffle) {
			return errors.New(twice + "give the topology's file and --drop-state to count afresh")
		}
		return nil
	}
	_, bolts, err := readStored(ctx, r.client, r.topology, statefulNames(r.topology))
	if err == nil && slices.ContainsFunc(bolts, func(s stored) bool { return s.header != nil || !isEmpty(s.shuffle) }) {
		return errors.New(twice + "--drop-state to count afresh")
	}
	return err
}

func (p plan) print(to io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(to).Encode(p)
	}
	out := newTable(to)
	if p.DryRun {
		fmt.Fprintf(out, "Would move the offsets of group %s:\n", p.Group)
	} else {
		fmt.Fprintf(out, "Moved the offsets of group %s:\n", p.Group)
	}
	fmt.Fprintln(out, "TOPIC\tPARTITION\tOLD\tNEW")
	for _, m := range p.Moves {
		fmt.Fprintf(out, "%s\t%d\t%s\t%d\n", m.Topic, m.ID, offsetText(m.Old), m.New)
	}
	return out.Flush()
}
