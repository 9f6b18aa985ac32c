package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// numbered returns the lines from first to last, both included. Each is valid logfmt.
func numbered(first, last int) string {
	var text []byte
	for n := first; n <= last; n++ {
		text = fmt.Appendf(text, "n=%d msg=hello\n", n)
	}
	return string(text)
}

// wholeLines splits a text, and leaves out a last line that has no end.
func wholeLines(text string) []string {
	lines := strings.Split(text, "\n")
	return lines[:len(lines)-1]
}

func numberOf(t *testing.T, line string) int {
	digits, starts := strings.CutPrefix(line, "n=")
	digits, ends := strings.CutSuffix(digits, " msg=hello")
	n, err := strconv.Atoi(digits)
	if !starts || !ends || err != nil {
		t.Helper()
		t.Fatalf("%.200q is not a numbered line", line)
	}
	return n
}

// wantExactly checks that lines are those from first to last: none missing, none twice, in order.
func wantExactly(t *testing.T, lines []string, first, last int) {
	t.Helper()
	for i, line := range lines {
		if n := numberOf(t, line); n != first+i {
			t.Fatalf("got line %d where %d belongs", n, first+i)
		}
	}
	if len(lines) != last-first+1 {
		t.Fatalf("got %d lines, want those from %d to %d", len(lines), first, last)
	}
}

// wantAtLeastOnce checks that lines are those from first to last, in any order and perhaps repeated.
func wantAtLeastOnce(t *testing.T, lines []string, first, last int) {
	t.Helper()
	seen := make([]bool, last-first+1)
	for _, line := range lines {
		n := numberOf(t, line)
		if n < first || n > last {
			t.Fatalf("got line %d, want only those from %d to %d", n, first, last)
		}
		seen[n-first] = true
	}
	var missing []int
	for i, found := range seen {
		if !found {
			missing = append(missing, first+i)
		}
	}
	if len(missing) > 0 {
		t.Fatalf("%d lines are missing, from %d to %d", len(missing), missing[0], missing[len(missing)-1])
	}
}

// wantEachOnce checks that lines are those from first to last, in any order.
func wantEachOnce(t *testing.T, lines []string, first, last int) {
	t.Helper()
	wantAtLeastOnce(t, lines, first, last)
	if repeats := len(lines) - (last - first + 1); repeats > 0 {
		t.Fatalf("%d lines are repeats", repeats)
	}
}

// wantText checks that a text has each of the parts.
func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

func wantLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got the lines %.300q, want %.300q", got, want)
	}
}
