package journald

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// export writes one entry of NAME=value fields as journalctl does.
func export(fields ...string) []byte {
	var out []byte
	for _, f := range fields {
		if name, value, _ := strings.Cut(f, "="); strings.ContainsAny(value, "\n\x00") {
			out = append(binary.LittleEndian.AppendUint64(append(out, name+"\n"...), uint64(len(value))), value...)
		} else {
			out = append(out, f...)
		}
		out = append(out, '\n')
	}
	return append(out, '\n')
}

func readEntries(from io.Reader, maxValue int) (entries [][]string, cut int64, err error) {
	for r := newExportReader(from, maxValue); ; {
		e, err := r.next()
		if errors.Is(err, io.EOF) {
			return entries, cut, nil
		} else if err != nil {
			return entries, cut, err
		}
		var fields []string
		for _, f := range e.fields {
			fields = append(fields, fmt.Sprintf("%s=%s", e.name(f), e.value(f)))
		}
		entries, cut = append(entries, fields), cut+e.cut
	}
}

func TestOnlyWholeEntriesAreReadWhereverTheOutputEnds(t *testing.T) {
	value := rapid.Custom(func(t *rapid.T) string {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a=_\n\x00é"))).Draw(t, "text")
		return strings.Repeat(text, rapid.SampledFrom([]int{1, 1, 1, 1, 9000}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		var text []byte
		var want [][]string
		var ends []int
		for range rapid.IntRange(1, 4).Draw(t, "entries") {
			fields := []string{"__CURSOR=c"}
			for _, name := range rapid.SliceOfN(rapid.SampledFrom([]string{"MESSAGE", "A", "_", "__C"}), 0, 4).Draw(t, "names") {
				fields = append(fields, name+"="+value.Draw(t, "value"))
			}
			text = append(text, export(fields...)...)
			want, ends = append(want, fields), append(ends, len(text))
		}
		end := len(text) - rapid.IntRange(0, len(text)).Draw(t, "missing")
		whole, _ := slices.BinarySearch(ends, end+1)
		got, cut, err := readEntries(iotest.HalfReader(bytes.NewReader(text[:end])), maxEntry)
		if err != nil || cut != 0 || !slices.EqualFunc(got, want[:whole], slices.Equal) {
			t.Fatalf("got %d entries, want %d; %d bytes cut, error %v", len(got), whole, cut, err)
		}
	})
}

func TestWhatIsPastALimitIsCutAndCounted(t *testing.T) {
	huge := "MESSAGE=" + strings.Repeat("m", maxEntry+5)
	many := slices.Repeat([]string{"A=b"}, maxFields+3)
	text := slices.Concat(export("TEXT=0123456789", "BINARY=01\n3456789", "MESSAGE=0123456789"), export(huge, "B=c"), export(many...))
	got, cut, err := readEntries(bytes.NewReader(text), 4)
	want := [][]string{{"TEXT=0123", "BINARY=01\n3", "MESSAGE=0123456789"}, {huge[:len(huge)-5], "B=c"}, many[:maxFields]}
	if err != nil || cut != 6+6+5+3*2 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("got %.40q, %d bytes cut, error %v", got[0], cut, err)
	}
}

func TestAnEntryThatJournalctlGaveUpOnIsNotJoinedToTheNext(t *testing.T) {
	got, _, err := readEntries(strings.NewReader("__CURSOR=1\nA=b\n__CURSOR=2\nA=c\n\n"), 100)
	if want := [][]string{{"__CURSOR=1", "A=b"}, {"__CURSOR=2", "A=c"}}; err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("got %q, error %v", got, err)
	}
}

func TestOtherOutputIsRefused(t *testing.T) {
	for _, text := range []string{"-- No entries --\nand more\n", "=b\n\n", strings.Repeat("a", 2*readSize), "A\n\x01\x00\x00\x00\x00\x00\x00\x00bc\n\n"} {
		if _, _, err := readEntries(strings.NewReader(text), 100); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}

func FuzzExport(f *testing.F) {
	f.Add(export("__CURSOR=s=1;i=a;t=5", "MESSAGE=a long\nmessage", "PRIORITY=3", "A=1", "A=2", "_SYSTEMD_UNIT=a.service"))
	f.Fuzz(func(t *testing.T, text []byte) {
		whole, _, err := readEntries(bytes.NewReader(text), 8)
		bytewise, _, other := readEntries(iotest.OneByteReader(bytes.NewReader(text)), 8)
		if (err == nil) != (other == nil) || !slices.EqualFunc(whole, bytewise, slices.Equal) {
			t.Fatalf("%q (%v) differs from %q (%v)", whole, err, bytewise, other)
		}
		if e, err := newExportReader(bytes.NewReader(text), 8).next(); err == nil {
			if len(eventsOf(e, 8)) == 0 {
				t.Fatal("the entry has no event")
			}
		}
	})
}
