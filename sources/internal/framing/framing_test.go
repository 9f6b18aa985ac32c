package framing

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

var modes = []Mode{Newline, OctetCounting, LengthPrefixed, Datagram, Syslog, LF, FilledLF}

func readAll(t rapid.TB, from io.Reader, mode Mode, limit int) (b *event.Batch, warning error) {
	b = new(event.Batch)
	r := NewReader(from, mode, limit)
	for err := error(nil); err == nil; {
		err = r.Read()
		r.Fill(b, err != nil)
		if len(r.buf) > limit+Slack {
			t.Fatalf("%d bytes are waiting, with a limit of %d", len(r.buf), limit)
		}
	}
	return b, r.Warning()
}

// shown writes a part as BODY#N, with a + if it is partial.
func shown(b *event.Batch) (bodies []string) {
	for i := range b.Len() {
		body := string(b.At(i).Body())
		part, partial := Part(b.At(i))
		if part > 0 {
			body += fmt.Sprint("#", part)
		}
		if partial {
			body += "+"
		}
		bodies = append(bodies, body)
	}
	return bodies
}

var cases = []struct {
	name    string
	mode    Mode
	input   string
	want    []string
	warning string
}{
	{"LF, CRLF and a lone CR", Newline, "a\nb\r\n\nc\rd\n", []string{"a", "b", "", "c\rd"}, ""},
	{"a last line without an ending", Newline, "a\nb", []string{"a", "b"}, ""},
	{"a byte order mark", Newline, "\ufeffa\n\ufeffb\n", []string{"a", "\ufeffb"}, ""},
	{"a line of just the limit", Newline, "12345678\r\nb\n", []string{"12345678", "b"}, ""},
	{"a long line", Newline, "12345678abcdefgh!\r\nb\n", []string{"12345678#1+", "abcdefgh#2+", "!#3", "b"}, "max_event_size"},
	{"a cut between characters", Newline, "1234567€\n", []string{"1234567#1+", "€#2"}, "max_event_size"},
	{"LF alone", LF, "\ufeffa\r\n\nb\x00\r", []string{"\ufeffa\r", "", "b\x00\r"}, ""},
	{"a CR that is over the limit", FilledLF, "\n\r\n\n12345678\r\n", []string{"\r", "12345678#1+", "\r#2"}, "max_event_size"},
	{"counts", OctetCounting, "3 a\nb0 1 c\r\n1 d", []string{"a\nb", "", "c", "d"}, ""},
	{"a long counted message", OctetCounting, "10 12345678901 a", []string{"12345678#1+", "90#2", "a"}, "max_event_size"},
	{"a message cut short", OctetCounting, "5 abc", []string{"abc#1+"}, "2 bytes before"},
	{"a count that is none", OctetCounting, "1 a12b\nc\n", []string{"a", "12b", "c"}, "at byte 3"},
	{"prefixes", LengthPrefixed, "\x00\x00\x00\x02a\n\x00\x00\x00\x00", []string{"a\n", ""}, ""},
	{"text without a prefix", LengthPrefixed, "hello\n", []string{"hello"}, "length-prefixed"},
	{"a datagram", Datagram, "\ufeffa\nb\r\n", []string{"a\nb"}, ""},
	{"a long datagram", Datagram, "1234\n6789\n", []string{"1234\n678#1+", "9#2"}, "max_event_size"},
	{"counted syslog", Syslog, "5 <1>a\n4 <1>b", []string{"<1>a\n", "<1>b"}, ""},
	{"syslog in lines", Syslog, "<1>a\n\n<1>b\x00<1>c\n\x00", []string{"<1>a", "<1>b", "<1>c"}, ""},
	{"syslog that starts with a number", Syslog, "12 cats\n", []string{"12 cats"}, ""},
}

func TestStreamsAreCutIntoTheirMessages(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			b, warning := readAll(t, strings.NewReader(c.input), c.mode, 8)
			if got := shown(b); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if (warning == nil) != (c.warning == "") || !strings.Contains(fmt.Sprint(warning), c.warning) {
				t.Errorf("got the warning %v, want %q", warning, c.warning)
			}
		})
	}
}

func TestPartsJoinUpToWhatWasSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mode := rapid.SampledFrom(modes[:3]).Draw(t, "mode")
		sent := rapid.SliceOf(rapid.StringMatching(`[a1 €😀]{0,30}`)).Draw(t, "messages")
		var stream []byte
		for _, m := range sent {
			switch mode {
			case Newline:
				stream = append(stream, m+"\n"...)
			case OctetCounting:
				stream = fmt.Appendf(stream, "%d %s", len(m), m)
			default:
				stream = append(binary.BigEndian.AppendUint32(stream, uint32(len(m))), m...)
			}
		}
		s, b := NewSplitter(mode, rapid.IntRange(4, 40).Draw(t, "limit")), new(event.Batch)
		var rest []byte
		for chunk := range slices.Chunk(stream, rapid.IntRange(1, 50).Draw(t, "read")) {
			rest = append(rest, chunk...)
			rest = rest[s.Split(b, rest, false):]
			if len(rest) > Slack && rapid.Bool().Draw(t, "cut") {
				s.Cut(b, rest)
				rest = nil
			}
		}
		s.Split(b, rest, true)
		var got []string
		joined, offset := "", int64(0)
		for i := range b.Len() {
			e := b.At(i)
			if e.Origin().Start != offset {
				t.Fatalf("event %d starts at %d, want %d", i, e.Origin().Start, offset)
			}
			joined, offset = joined+string(e.Body()), e.Origin().End
			if _, partial := Part(e); !partial {
				got, joined = append(got, joined), ""
			}
		}
		if !slices.Equal(got, sent) || s.Messages() != int64(len(sent)) {
			t.Fatalf("got %d messages, %q", s.Messages(), got)
		}
	})
}

func FuzzEventsDoNotDependOnWhereReadsEnd(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.input), uint8(4))
	}
	f.Fuzz(func(t *testing.T, input []byte, size uint8) {
		limit := int(size) + 4
		for _, mode := range modes {
			whole, _ := readAll(t, iotest.DataErrReader(bytes.NewReader(input)), mode, limit)
			bytewise, _ := readAll(t, iotest.OneByteReader(bytes.NewReader(input)), mode, limit)
			if !slices.Equal(shown(whole), shown(bytewise)) {
				t.Fatalf("%s: got %q at once, and %q byte by byte", mode, shown(whole), shown(bytewise))
			}
			for i := range whole.Len() {
				if e := whole.At(i); len(e.Body()) > limit || e.Origin() != bytewise.At(i).Origin() {
					t.Fatalf("%s: %q is at %v, or at %v", mode, e.Body(), e.Origin(), bytewise.At(i).Origin())
				}
			}
		}
	})
}

func BenchmarkLines(b *testing.B) {
	data := bytes.Repeat([]byte(strings.Repeat("x", 199)+"\n"), 600)
	s, batch := NewSplitter(Newline, 1e6), new(event.Batch)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		batch.Reset()
		s.Split(batch, data, false)
	}
}
