package event_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

func TestPartsFollowTheirEventUnlessItFails(t *testing.T) {
	own, common := event.Field("own"), event.Field("common")
	rapid.Check(t, func(t *rapid.T) {
		var b event.Batch
		b.SetCommon("common", event.Int(7))
		n := rapid.IntRange(1, 5).Draw(t, "events")
		for i := range n {
			b.Add([]byte{byte('a' + i)}, 0, 0).SetField([]byte("own"), event.Int(0))
		}
		b.Mark()
		if rapid.Bool().Draw(t, "after an outage") {
			b.At(0).AddPart(9, 9)
			b.Rollback()
		}

		parts, dropped, failed := make([][]int, n), make([]bool, n), make([]bool, n)
		last := make([]event.Event, n)
		for i := range n {
			last[i] = b.At(i)
		}
		for step := 1; step <= rapid.IntRange(0, 20).Draw(t, "steps"); step++ {
			switch i := rapid.IntRange(0, n-1).Draw(t, "event"); rapid.IntRange(0, 7).Draw(t, "action") {
			case 0:
				last[i].Fail(errors.New("no"))
				failed[i], dropped[i] = true, false
			case 1:
				b.At(i).Drop()
				dropped[i] = true
			default:
				last[i] = last[i].AddPart(int64(step), int64(step+1))
				last[i].SetField([]byte("own"), event.Int(int64(step)))
				parts[i] = append(parts[i], step)
			}
		}
		for _, f := range b.Failures() {
			if f.Index >= n || !failed[f.Index] {
				t.Fatalf("event %d has not failed", f.Index)
			}
		}
		b.Sweep()

		var got, want []string
		for i := range n {
			if !dropped[i] {
				want = append(want, fmt.Sprintf("%c 0 0 7", 'a'+i))
			}
			for _, step := range parts[i] {
				if !failed[i] {
					want = append(want, fmt.Sprintf("%c %d %d 7", 'a'+i, step, step))
				}
			}
		}
		for i := range b.Len() {
			e := b.At(i)
			got = append(got, fmt.Sprintf("%s %d %s %s", e.Body(), e.Origin().Start, e.Get(own), e.Get(common)))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
