package cases

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// fitsSomehow tries every order.
func fitsSomehow(want []wanted, got []*sent) bool {
	for j := range got {
		if len(want) > 0 && want[0].matches(got[j]) && fitsSomehow(want[1:], slices.Delete(slices.Clone(got), j, j+1)) {
			return true
		}
	}
	return len(want)+len(got) == 0
}

func TestEventsPassExactlyWhenTheyCanBePaired(t *testing.T) {
	fields := rapid.SampledFrom([]object{{}, {{Key: "a", Value: true}}, {{Key: "b", Value: true}}, {{Key: "a", Value: true}, {Key: "b", Value: true}}})
	rapid.Check(t, func(t *rapid.T) {
		var want []wanted
		var got []*sent
		for _, f := range rapid.SliceOfN(fields, 0, 6).Draw(t, "want") {
			want = append(want, wantFields(1, f, false))
		}
		for _, f := range rapid.SliceOfN(fields, max(len(want)-1, 0), len(want)+1).Draw(t, "got") {
			got = append(got, &sent{text: jsonOf(f)})
		}
		inOrder := slices.EqualFunc(want, got, func(w wanted, s *sent) bool { return w.matches(s) })
		for anyOrder, passes := range map[bool]bool{false: inOrder, true: fitsSomehow(want, got)} {
			if f := (&expectation{events: want, anyOrder: anyOrder}).compare(got); (f == nil) != passes {
				t.Fatalf("any order %v: got %v, want a pass: %v", anyOrder, f, passes)
			}
		}
	})
}
