package cli

import (
	"fmt"
	"slices"
	"testing"
)

func mapping(start int, permissions, file string, anonymous, swapped int) string {
	return fmt.Sprintf("%x-%x %s 00000000 fe:00 10   %s\nRss: 4 kB\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd\n", start, start+1, permissions, file, anonymous, swapped)
}

func TestOnlyPagesThatTheFileCanGiveBackAreUnmapped(t *testing.T) {
	const self = "/opt/my tools/millrace"
	smaps := mapping(1, "r-xp", self, 0, 0) + mapping(2, "r--p", self, 4, 0) + mapping(3, "r--p", self, 0, 4) +
		mapping(4, "rw-p", self, 0, 0) + mapping(5, "r--p", "/lib/other", 0, 0) + mapping(6, "r--p", "", 0, 0) + mapping(7, "r--p", self, 0, 0)
	if got := cleanAreas(smaps, self); !slices.Equal(got, [][2]uintptr{{1, 2}, {7, 8}}) {
		t.Errorf("got %v", got)
	}
	if got := cleanAreas(smaps, ""); got != nil {
		t.Errorf("with no name, got %v", got)
	}
}

func FuzzCleanAreas(f *testing.F) {
	f.Add(mapping(1, "r-xp", "/a", 0, 0))
	f.Fuzz(func(t *testing.T, smaps string) {
		if got := cleanAreas(smaps, ""); got != nil {
			t.Fatalf("got %v", got)
		}
	})
}
