package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func measured(name string, lines int64, cpu time.Duration, peak int64) result {
	return result{contender{name: name}, []usage{{lines: lines, cpu: cpu * time.Second, peak: peak * mebibyte}}}
}

func TestTargetsAreJudgedByWhatWasMeasured(t *testing.T) {
	f := findings{
		ship:   []result{measured("millrace", 6e6, 2, 41), measured("millrace-once", 6e6, 3, 44), measured(yardstick, 6e6, 6, 50)},
		steady: []latencyResult{{share: 0.02}},
		shapes: []shapeResult{
			{shape{lines: 1e6}, []result{measured("millrace", 1e6, 1, 40)}},
			{shape{lines: 1e7}, []result{measured("millrace", 1e7, 9, 50)}},
		},
		jobs: map[string][]result{"filter": {measured("millrace", 6e6, 3, 90), measured(stormName, 1e6, 10, 700)}},
	}
	want := []string{
		"3.00 yes", "41.00 no", "0.67 no", "44.00 yes", "- not measured", "2.00 no", "- not measured", "9.00 yes", "1.25 no",
		"- not measured", "20.00 yes", "90.00 yes", "- not measured", "- not measured",
	}
	for i, target := range f.targets() {
		if got := cell(target.figure) + " " + target.verdict(); got != want[i] {
			t.Errorf("%s: got %q, want %q", target.what, got, want[i])
		}
	}
}

func TestNoTargetIsMetWithoutFindings(t *testing.T) {
	for _, target := range (findings{}).targets() {
		if got := target.verdict(); got != "not measured" {
			t.Errorf("%s: got %q", target.what, got)
		}
	}
}

func TestShapeHasItsLinesWidthAndFiles(t *testing.T) {
	for _, s := range []shape{{lines: 50, width: 100, files: 1}, {lines: 10, width: 2000, files: 3}} {
		pattern, err := s.write(filepath.Join(t.TempDir(), "logs"))
		if err != nil {
			t.Fatal(err)
		}
		paths, _ := filepath.Glob(pattern)
		var lines int64
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for line := range bytes.Lines(text) {
				if lines++; len(line) != s.width {
					t.Fatalf("%+v: a line has %d bytes", s, len(line))
				}
			}
		}
		if lines != s.lines || len(paths) != s.files {
			t.Errorf("%+v: got %d lines in %d files", s, lines, len(paths))
		}
	}
}
