package cases

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxShown bounds the differences of one expectation, and maxWidth each line of them.
	maxShown, maxWidth = 10, 400
	// maxTable bounds the work of lining two lists up. Past it they are compared place by place.
	maxTable = 1 << 20
	none     = -1
)

// A mismatch is the index of a wanted event and of the one that came in its place. Either may be none.
type mismatch struct{ want, got int }

// compare returns nil if the events are as expected.
func (x *expectation) compare(got []*sent) *Failure {
	want := len(x.events)
	var wrong []mismatch
	switch {
	case x.count != nil:
		if want = *x.count; want == len(got) {
			return nil
		}
		return &Failure{x.line, fmt.Sprintf("%s: want %s, got %d", describe(x.sink), count(want, "event"), len(got)), listed(got)}
	case x.anyOrder:
		wrong = alignAnyhow(x.events, got)
	default:
		wrong = alignInOrder(x.events, got)
	}
	if len(wrong) == 0 {
		return nil
	}
	f := &Failure{Line: x.line, Summary: fmt.Sprintf("%s: want %s, got %d", describe(x.sink), count(want, "event"), len(got))}
	if want == len(got) {
		f.Summary = describe(x.sink) + ": the events differ"
		if !x.anyOrder && len(alignAnyhow(x.events, got)) == 0 {
			f.Summary = describe(x.sink) + ": the events are in another order; if any will do, write {order: any, events: [...]}"
		}
	}
	for _, m := range wrong[:min(len(wrong), maxShown)] {
		if m.want != none {
			f.Details = append(f.Details, entry("- line", x.events[m.want].line, x.events[m.want].text))
		}
		if m.got != none {
			f.Details = append(f.Details, entry("+ event", m.got+1, got[m.got].text))
		}
		if m.want != none && m.got != none {
			for _, remark := range x.events[m.want].differences(got[m.got]) {
				f.Details = append(f.Details, "    "+printable(remark))
			}
		}
	}
	f.Details = append(f.Details, andMore(len(wrong))...)
	return f
}

// alignInOrder returns what is outside a longest common subsequence.
func alignInOrder(want []wanted, got []*sent) (wrong []mismatch) {
	// common[i][j] is the length of that for want[i:] and got[j:].
	var common [][]int32
	if len(want)*len(got) <= maxTable {
		for range len(want) + 1 {
			common = append(common, make([]int32, len(got)+1))
		}
		for i := range slices.Backward(want) {
			for j := range slices.Backward(got) {
				if common[i][j] = max(common[i+1][j], common[i][j+1]); want[i].matches(got[j]) {
					common[i][j] = common[i+1][j+1] + 1
				}
			}
		}
	}
	for i, j := 0, 0; i < len(want) || j < len(got); {
		switch both := i < len(want) && j < len(got); {
		case both && want[i].matches(got[j]):
			i, j = i+1, j+1
		case both && (common == nil || common[i+1][j+1] == common[i][j]):
			wrong, i, j = append(wrong, mismatch{i, j}), i+1, j+1
		case j == len(got) || both && common[i+1][j] >= common[i][j+1]:
			wrong, i = append(wrong, mismatch{i, none}), i+1
		default:
			wrong, j = append(wrong, mismatch{none, j}), j+1
		}
	}
	return wrong
}

// alignAnyhow returns what is outside a largest matching. To take the first that fits would not do: an
// event may fit several wanted ones, and be the only fit of a later one.
func alignAnyhow(want []wanted, got []*sent) (wrong []mismatch) {
	owner := slices.Repeat([]int{none}, len(got))
	tried := make([]bool, len(got))
	var place func(i int) bool
	place = func(i int) bool {
		for _, free := range []bool{true, false} {
			for j := range got {
				if tried[j] || free != (owner[j] == none) || !want[i].matches(got[j]) {
					continue
				}
				if tried[j] = true; free || place(owner[j]) {
					owner[j] = i
					return true
				}
			}
		}
		return false
	}
	for i := range want {
		if place(i) {
			clear(tried) // after a search that fails, what it has tried is still of no use
		} else {
			wrong = append(wrong, mismatch{i, none})
		}
	}
	for k := range wrong {
		m, fewest := &wrong[k], 0
		for j := 0; j < len(got) && (k < maxShown || m.got == none); j++ {
			if owner[j] != none {
				continue
			}
			if n := len(want[m.want].differences(got[j])); m.got == none || n < fewest {
				m.got, fewest = j, n
			}
		}
		if m.got != none {
			owner[m.got] = m.want
		}
	}
	for j := range got {
		if owner[j] == none {
			wrong = append(wrong, mismatch{none, j})
		}
	}
	return wrong
}

func listed(got []*sent) (details []string) {
	for j, s := range got[:min(len(got), maxShown)] {
		details = append(details, entry("+ event", j+1, s.text))
	}
	return append(details, andMore(len(got))...)
}

func entry(label string, number int, text string) string {
	if text == "" || strings.TrimSpace(text) != text {
		text = strconv.Quote(text)
	}
	return fmt.Sprintf("%-11s %s", fmt.Sprintf("%s %d:", label, number), printable(text))
}

func andMore(all int) []string {
	if all <= maxShown {
		return nil
	}
	return []string{fmt.Sprintf("and %d more", all-maxShown)}
}

func describe(sink string) string {
	if sink == deadLetters {
		return "dead letters"
	}
	return fmt.Sprintf("sink %q", sink)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// printable returns one short line that does nothing to a terminal.
func printable(text string) string {
	if utf8.RuneCountInString(text) > maxWidth {
		text = fmt.Sprintf("%.*s...", maxWidth, text)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
