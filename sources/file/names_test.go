package file

import (
	"slices"
	"strings"
	"testing"
)

var stems = map[string]string{
	"app.log":                            "app.log",
	"app.log.12.gz":                      "app.log",
	"app.log-20261225.zst":               "app.log",
	"app.log.2026-12-25_10":              "app.log",
	"app.log-1798193044":                 "app.log",
	"app.log.old":                        "app.log",
	"app.1.log":                          "app.log",
	"app.2026-12-25.0.log.gz":            "app.log",
	"app-2026-12-25T10-00-00.000.log.gz": "app.log",
	"0.log.20261225-100000.tmp":          "0.log",
	"messages.1":                         "messages",
	"worker-1.log":                       "worker-1.log",
	"port8080.log":                       "port8080.log",
}

func TestRotatedNamesLeadToTheirLog(t *testing.T) {
	for name, want := range stems {
		if got := stemOf(name); got != want {
			t.Errorf("stemOf(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestNamesAreOrderedFromOldToNew(t *testing.T) {
	for _, names := range [][]string{
		{"app.log.10.gz", "app.log.9", "app.log.1", "app.log"},
		{"app.2.log", "app.1.log", "app.log"},
		{"app.log-20261231.gz", "app.log-20270101"},
		{"app.log.1798193044", "app.log.1798193045"},
		{"app.2026-12-25.9.log", "app.2026-12-25.10.log", "app.2026-12-26.0.log"},
	} {
		if !slices.IsSortedFunc(names, compareNames) {
			t.Errorf("got %q, want %q", slices.SortedFunc(slices.Values(names), compareNames), names)
		}
	}
}

func FuzzNames(f *testing.F) {
	for name := range stems {
		f.Add(name, "app.log.1")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		if stem := stemOf(a); len(stem) > len(a) || !strings.HasPrefix(a, unpacked(a)) || stem != "" && stem[0] != a[0] {
			t.Errorf("%q has the stem %q and is unpacked as %q", a, stem, unpacked(a))
		}
		if log := logOf(a); logOf(log) != log {
			t.Errorf("the log %q of %q still has a date", log, a)
		}
		if ab, ba := compareNames(a, b), compareNames(b, a); (ab < 0) != (ba > 0) || (ab == 0) != (a == b) {
			t.Errorf("%q and %q compare as %d and %d", a, b, ab, ba)
		}
	})
}
