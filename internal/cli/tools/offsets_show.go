package tools

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"

	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

func (f *offsetsFlags) show(out io.Writer, readers []*reader) error {
	for i, r := range readers {
		var err error
		if f.asJSON {
			lag, atMost := r.group.Lag()
			var behind int64
			for _, p := range r.group.Partitions {
				behind += p.Behind
			}
			err = json.NewEncoder(out).Encode(struct {
				*offsets.Group
				Behind int64 `json:"behind"`
				Lag    int64 `json:"lag"`
				AtMost bool  `json:"lag_at_most"`
			}{r.group, behind, lag, atMost})
		} else {
			if i > 0 {
				fmt.Fprintln(out)
			}
			err = printGroup(newTable(out), r.group)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printGroup(out *tabwriter.Writer, g *offsets.Group) error {
	if g.State == offsets.Unknown {
		fmt.Fprintf(out, "Group %s: %s. It has never run, has expired, or uses the newer group protocol.\n", g.Name, g.State)
	} else {
		fmt.Fprintf(out, "Group %s: %s, %s.\n", g.Name, g.State, counted(int64(len(g.Members)), "member"))
	}
	owners := map[string]string{"": "-"}
	for i, m := range g.Members {
		owners[m.ID] = fmt.Sprintf("#%d %s", i+1, printable(m.Host))
		fmt.Fprintf(out, "  %s\t%s\n", owners[m.ID], printable(m.ID))
	}
	for _, topic := range g.Missing {
		fmt.Fprintf(out, "Topic %s does not exist.\n", topic)
	}
	if len(g.Partitions) == 0 {
		fmt.Fprintln(out, "It has no partitions to show.")
		return out.Flush()
	}
	fmt.Fprintln(out, "\nTOPIC\tPARTITION\tCOMMITTED\tSTART\tEND\tLAG\tOWNER")
	for _, p := range g.Partitions {
		committed := offsetText(p.Committed)
		if p.Pending {
			committed += " (transaction pending)"
		} else if p.Committed != offsets.None && p.Committed != p.Next {
			committed += " (out of range)"
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%d\t%d\t%s%d\t%s\n", p.Topic, p.ID, committed, p.Start, p.End, bound(p.AtMost), p.Lag, owners[p.Owner])
	}
	lag, atMost := g.Lag()
	fmt.Fprintf(out, "\nTotal lag: %s%d\n", bound(atMost), lag)
	return out.Flush()
}

func offsetText(offset int64) string {
	if offset == offsets.None {
		return "-"
	}
	return strconv.FormatInt(offset, 10)
}
