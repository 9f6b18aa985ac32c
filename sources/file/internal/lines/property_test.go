package lines

import (
	"encoding/json"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
)

// TestMain fixes rapid's seed, so that every run checks the same cases unless -rapid.seed names others.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// smallReader picks settings by number, with limits so low that short inputs pass them.
func smallReader(t rapid.TB, charset, multiline, container, size uint8) *reader {
	charsets := []Charset{"", "", "utf-8", "utf-16le", "utf-16be", "gb18030", "big5", "shift_jis", "latin1"}
	rules := []*Multiline{nil, indented(1), indented(3), preset("java"), preset("python"), preset("go")}
	containers := []Container{"", Auto}
	r := newReader(t, Settings{
		Charset: charsets[int(charset)%len(charsets)], Multiline: rules[int(multiline)%len(rules)],
		Container: containers[container%2], MaxEventSize: component.Size(4 + size%40),
	})
	if d := r.decoder; d.container != "" {
		d.recordLimit, d.window = 160, 400
	}
	return r
}

func snippets() []string {
	return []string{
		"\n", "\n", "\r\n", "\r", " ", "a", "word", "日本", "😀", "\x00", "\x00\x00\x00", "\n\x00", "\x00\n", "\xff", "\xd8", "\x81\x30",
		bomUTF8, bomUTF16LE, bomUTF16BE, strings.Repeat("long ", 40), "\tat a\n", "a.Error\n", "panic: a\n", "goroutine 1 [a]:\n",
		"Traceback (most recent call last):\n", cri(0, "stdout F a"), cri(0, "stdout P 日本語の長い行"), cri(0, "stdout P "),
		cri(0, "stderr F  b"), cri(5, "stderr P \r"), cri(30, "stdout F  c"), docker(0, "stdout", "d"), docker(0, "stderr", " e<>\n"),
	}
}

func TestEventsDoNotDependOnWhereReadsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := strings.Join(rapid.SliceOfN(rapid.SampledFrom(snippets()), 10, 80).Draw(t, "file"), "")
		pick := rapid.SliceOfN(rapid.Uint8(), 3, 3).Draw(t, "settings")
		for container := range uint8(2) {
			whole, stepwise := smallReader(t, pick[0], pick[1], container, pick[2]), smallReader(t, pick[0], pick[1], container, pick[2])
			whole.read(file, Finished)
			whole.checkEvents()
			for rest := file; rest != ""; {
				n := min(rapid.IntRange(1, 90).Draw(t, "read"), len(rest))
				stepwise.read(rest[:n], Growing)
				rest = rest[n:]
			}
			stepwise.read("", Finished)
			if !slices.Equal(whole.events, stepwise.events) || whole.state != stepwise.state {
				t.Fatalf("at once %q, %+v\nstepwise %q, %+v", whole.events, whole.state, stepwise.events, stepwise.state)
			}
		}
	})
}

func TestEachStreamsTextArrivesWholeAndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := smallReader(t, 0, rapid.Uint8().Draw(t, "multiline"), 1, rapid.Uint8().Draw(t, "size"))
		want, got, second := map[string]string{}, map[string]string{}, 0
		for range rapid.IntRange(1, 60).Draw(t, "records") {
			stream := rapid.SampledFrom([]string{"stdout", "stderr"}).Draw(t, "stream")
			text := rapid.StringOfN(rapid.RuneFrom([]rune(" ab日\"")), 0, 20, -1).Draw(t, "text")
			second += rapid.SampledFrom([]int{0, 0, 0, 3, 20}).Draw(t, "pause")
			record := rapid.SampledFrom([]string{
				cri(second, stream+" P "+text), cri(second, stream+" F "+text), docker(second, stream, text), docker(second, stream, text+"\n"),
			}).Draw(t, "record")
			r.readBy(50, record, rapid.SampledFrom([]Flush{Growing, Growing, Growing, Growing, Silent, Finished}).Draw(t, "flush"))
			want[stream] += text
		}
		r.read("", Finished)
		r.checkEvents()
		for _, e := range r.events {
			got[e.stream] += strings.ReplaceAll(e.body, "\n", "")
		}
		if got["stdout"] != want["stdout"] || got["stderr"] != want["stderr"] || got[""] != "" {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for i := range uint8(18) {
		f.Add(strings.Join(snippets()[i:], ""), i/2, i, i, i, i)
	}
	f.Fuzz(func(t *testing.T, file string, charset, multiline, container, size, step uint8) {
		whole, stepwise := smallReader(t, charset, multiline, container, size), smallReader(t, charset, multiline, container, size)
		whole.read(file, Finished)
		whole.checkEvents()
		stepwise.readBy(int(step)+1, file, Finished)
		if !slices.Equal(whole.events, stepwise.events) {
			t.Fatalf("at once %q\nstepwise %q", whole.events, stepwise.events)
		}
		// Every byte is in an event's range, unless it is a NUL or the byte order mark.
		_, covered := cutBOM([]byte(file))
		for _, e := range append(whole.events, sent{start: int64(len(file))}) {
			if gap := file[min(covered, int(e.start)):e.start]; strings.Trim(gap, "\x00") != "" {
				t.Fatalf("%q is in no event", gap)
			}
			covered = max(covered, int(e.end))
			if whole.decoder.stated != nil && whole.decoder.container == "" && !utf8.ValidString(e.body) {
				t.Fatalf("%q is not UTF-8", e.body)
			}
		}
	})
}

func FuzzBodiesHoldAllText(f *testing.F) {
	f.Add(strings.Join(snippets(), ""), uint8(2), uint8(3), uint8(5))
	f.Fuzz(func(t *testing.T, text string, multiline, size, step uint8) {
		r := smallReader(t, 0, multiline, 0, size)
		for i, rest := 0, "first"+text; rest != ""; i++ {
			n := min(int(step)+1, len(rest))
			r.read(rest[:n], Flush(i%3))
			rest = rest[n:]
		}
		r.read("", Finished)
		r.checkEvents()
		var bodies strings.Builder
		for _, e := range r.events {
			bodies.WriteString(e.body)
		}
		bare := strings.NewReplacer("\n", "", "\r", "", "\x00", "")
		if got, want := bare.Replace(bodies.String()), bare.Replace("first"+text); got != want {
			t.Fatalf("got  %q\nwant %q", got, want)
		}
	})
}

func FuzzUnescapeAgreesWithEncodingJSON(f *testing.F) {
	f.Add(`a\n\"\\\/\u003c\ud83d\ude00\ud83d\u0041é`)
	f.Fuzz(func(t *testing.T, inside string) {
		got, _ := unescape(nil, []byte(inside+`"`))
		var want string
		if json.Unmarshal([]byte(`"`+inside+`"`), &want) == nil && utf8.ValidString(inside) && string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
