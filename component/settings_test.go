package component_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
)

func TestSizesAreReadInBothKindsOfUnit(t *testing.T) {
	for text, want := range map[string]component.Size{"0": 0, "512": 512, "64KiB": 64 << 10, "1.5 MiB": 3 << 19, "10GB": 10e9, "8mib": 8 << 20} {
		var got component.Size
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q: got %d and %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "MiB", "1 parsec", "8EiB", "99999999999999999999", "1,5MiB"} {
		var got component.Size
		if err := got.UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestZonesAreNamesOrOffsets(t *testing.T) {
	winter := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{"UTC": "+00:00", "Asia/Shanghai": "+08:00", "+05:30": "+05:30", "-0800": "-08:00", "+08": "+08:00"} {
		var zone component.Zone
		if err := zone.UnmarshalText([]byte(text)); err != nil || winter.In(zone.Location()).Format("-07:00") != want {
			t.Errorf("%q: got %v and %v, want %s", text, zone.Location(), err, want)
		}
	}
	for _, text := range []string{"Mars/Olympus", "+8", "+99:00", "../UTC"} {
		var zone component.Zone
		if err := zone.UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was read as %v", text, zone.Location())
		}
	}
	if got := (component.Zone{}).Location(); got != time.UTC {
		t.Errorf("the zero Zone is %v", got)
	}
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"512", "64KiB", "1.5 GB", "8EiB", "9223372036854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size component.Size
		err := size.UnmarshalText([]byte(text))
		if n, bad := strconv.ParseUint(text, 10, 53); size < 0 || bad == nil && (err != nil || uint64(size) != n) {
			t.Fatalf("got %d and %v", size, err)
		}
	})
}

func FuzzZone(f *testing.F) {
	for _, seed := range []string{"UTC", "Local", "Europe/Paris", "+08:00", "-0330", "x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var zone component.Zone
		err := zone.UnmarshalText([]byte(text))
		_, offset := time.Unix(0, 0).In(zone.Location()).Zone()
		if max(offset, -offset) > 26*3600 || err != nil && zone.Location() != time.UTC {
			t.Fatalf("got the offset %d and %v", offset, err)
		}
	})
}
