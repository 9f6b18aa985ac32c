package sample_test

import (
	"bytes"
	"net/netip"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/millrace-io/millrace/internal/sample"
)

var start = time.Date(2026, time.December, 31, 23, 59, 0, 0, time.FixedZone("", 2*60*60))

const step = 250 * time.Millisecond

func generate(seed uint64, lines int) []byte {
	log := sample.NewAccessLog(seed, start, step)
	var text []byte
	for range lines {
		text = log.Append(text)
	}
	return text
}

func TestSeedDecidesTheLines(t *testing.T) {
	if !bytes.Equal(generate(1, 100), generate(1, 100)) {
		t.Error("one seed gave two different logs")
	}
	if bytes.Equal(generate(1, 100), generate(2, 100)) {
		t.Error("two seeds gave the same log")
	}
}

func TestLinesAreCombinedFormatFromDocumentationAddressesInTimeOrder(t *testing.T) {
	combined := regexp.MustCompile(`^(\S+) - \S+ \[([^]]+)\] "[A-Z]+ /[^\s"#$*]* HTTP/1\.1" [2-5]\d\d (?:\d+|-) "[^\s"#$*]+" "[^"]+"\n$`)
	reserved := []netip.Prefix{
		netip.MustParsePrefix("192.0.2.0/24"),
		netip.MustParsePrefix("198.51.100.0/24"),
		netip.MustParsePrefix("203.0.113.0/24"),
	}
	log := sample.NewAccessLog(1, start, step)
	for i := range 5000 {
		line := string(log.Append(nil))
		match := combined.FindStringSubmatch(line)
		if match == nil {
			t.Fatalf("not in combined format: %q", line)
		}
		client, err := netip.ParseAddr(match[1])
		if err != nil || !slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(client) }) {
			t.Fatalf("client is not a documentation address: %q", line)
		}
		if want := start.Add(time.Duration(i) * step).Format("02/Jan/2006:15:04:05 -0700"); match[2] != want {
			t.Fatalf("line %d is stamped %s, want %s", i, match[2], want)
		}
	}
}

func TestLogHasRealisticProportions(t *testing.T) {
	const lines = 20_000
	text := generate(1, lines)
	failed := len(regexp.MustCompile(`HTTP/1\.1" 5\d\d `).FindAllIndex(text, -1))
	for _, c := range []struct {
		name          string
		got, min, max float64
	}{
		{"bytes per line", float64(len(text)) / lines, 162, 168},
		{"percentage of 5xx", 100 * float64(failed) / lines, 1.5, 2.5},
		{"snappy's ratio", float64(len(text)) / float64(len(s2.EncodeSnappy(nil, text))), 3, 6},
	} {
		t.Logf("%s: %.2f", c.name, c.got)
		if c.got < c.min || c.got > c.max {
			t.Errorf("%s is %.2f, want %v to %v", c.name, c.got, c.min, c.max)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	log := sample.NewAccessLog(1, start, step)
	buf := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(1000, func() { buf = log.Append(buf[:0]) }); n != 0 {
		t.Errorf("a line costs %v allocations", n)
	}
}
