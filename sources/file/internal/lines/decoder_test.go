package lines

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func TestLinesEndAtLFOrCRLF(t *testing.T) {
	runExamples(t, map[string]example{
		"both endings":               {file: "a\nb\r\nc\n", want: []string{"a", "b", "c"}},
		"empty lines are events":     {file: "\n\r\na\n\n", want: []string{"", "", "a", ""}},
		"a lone CR is text":          {file: "a\rb\r\r\n", want: []string{"a\rb\r"}},
		"any bytes go through":       {file: "\xff\x80a\x00b\n", want: []string{"\xff\x80a\x00b"}},
		"an unterminated line waits": {writes: []write{{"a\nb", Growing}, {"", Silent}}, want: []string{"a"}},
		"until the file is finished": {file: "a\nb", want: []string{"a", "b"}},
		"its late ending is swallowed, once": {
			writes: []write{{"a", Finished}, {"\r\n\nb\n", Finished}}, want: []string{"a", "", "b"},
		},
		"also between CR and LF": {
			writes: []write{{"a\r", Finished}, {"\nb", Finished}, {"\r", Finished}, {"\nc\n", Finished}}, want: []string{"a", "b", "c"},
		},
		"its late text is a new event": {writes: []write{{"a", Finished}, {"b\n\n", Finished}}, want: []string{"a", "b", ""}},
	})
}

func TestAFileOfLoneCRsIsOneLineWithAWarning(t *testing.T) {
	const warning = "lone CR"
	runExamples(t, map[string]example{
		"short":  {file: "a\rb\rc\r", want: []string{"a\rb\rc"}, warning: warning},
		"long":   {settings: Settings{MaxEventSize: 4}, file: "a\rb\rc\r", want: []string{"a\rb\r <1+>", "c <2>"}, warning: warning},
		"marked": {file: inCharset(t, "utf-16le", "\ufeffa\rb\r"), want: []string{"a\rb"}, warning: warning},

		"not a progress bar after other lines": {file: "begun\n1%\r2%\r", want: []string{"begun", "1%\r2%"}},
	})
}

func TestLongLinesGoOutInMarkedParts(t *testing.T) {
	const warning = "raise max_event_size"
	tiny := Settings{MaxEventSize: 4}
	runExamples(t, map[string]example{
		"the ending does not count": {settings: tiny, file: "abcd\r\nefgh\n", want: []string{"abcd", "efgh"}},
		"the next line is as usual": {settings: tiny, file: "abcdefghi\nj\n", want: []string{"abcd <1+>", "efgh <2+>", "i <3>", "j"}, warning: warning},
		"no empty last part":        {settings: tiny, file: "abcdefgh\r\n", want: []string{"abcd <1+>", "efgh <2>"}, warning: warning},
		"characters stay whole":     {settings: tiny, file: "ab日本😀", want: []string{"ab <1+>", "日 <2+>", "本 <3+>", "😀 <4>"}, warning: warning},
		"NULs inside are kept":      {settings: tiny, file: "abcd\x00e\n", want: []string{"abcd <1+>", "\x00e <2>"}, warning: warning},
		"the size is that after conversion": {
			settings: Settings{MaxEventSize: 4, Charset: "latin1"}, file: "\xe9\xe9\xe9\n", want: []string{"éé <1+>", "é <2>"}, warning: warning,
		},
		"surrogate pairs stay whole": {
			settings: tiny, file: inCharset(t, "utf-16be", "\ufeffa😀b\n"), want: []string{"a <1+>", "😀 <2+>", "b <3>"}, warning: warning,
		},
	})
}

func TestAnEndlessLineIsNotHeld(t *testing.T) {
	r := newReader(t, Settings{MaxEventSize: 1000})
	for range 100 {
		if r.read(strings.Repeat("x", 777), Growing); len(r.unread) >= r.decoder.Window() {
			t.Fatalf("%d bytes are held", len(r.unread))
		}
	}
	r.read("\n", Growing)
	r.checkEvents()
	if len(r.events) != 78 || len(r.warnings) != 1 {
		t.Errorf("got %d parts and the warnings %q, want 78 and one", len(r.events), r.warnings)
	}
}

func TestHolesAreSkipped(t *testing.T) {
	hole := strings.Repeat("\x00", 150)
	le, be := Settings{Charset: "utf-16le"}, Settings{Charset: "utf-16be"}
	runExamples(t, map[string]example{
		"at any line's start":   {file: hole + "\x00a\n" + hole + "b\n" + hole, want: []string{"a", "b"}},
		"longer than a line":    {settings: Settings{MaxEventSize: 4}, file: hole + "a\n", want: []string{"a"}},
		"little-endian":         {settings: le, file: hole + inCharset(t, "utf-16le", "一a\n") + hole + "\x00", want: []string{"一a"}},
		"big-endian":            {settings: be, file: hole + inCharset(t, "utf-16be", "a\nb\n"), want: []string{"a", "b"}},
		"one ends a record":     {settings: Settings{Multiline: indented(9)}, file: "a\n b\n" + hole + " c\n", want: []string{"a\n b", " c"}},
		"in a container's file": {settings: Settings{Container: CRI}, file: hole + cri(0, "stdout F a"), want: []string{"stdout: a"}},
	})
}

func TestTheReaderMayJumpWithinAHole(t *testing.T) {
	r := newReader(t, Settings{Charset: "utf-16be"})
	r.read(strings.Repeat("\x00", 4096), Growing)
	if len(r.unread) > 0 {
		t.Fatalf("%d NULs are left", len(r.unread))
	}
	r.offset = 8 << 30
	r.read("\x00\x00\x00a\x00\n", Growing)
	r.expect("a")
	if e := r.events[0]; e.start != 8<<30+2 || e.end != 8<<30+6 {
		t.Errorf("the event covers %d to %d", e.start, e.end)
	}
}

func TestAFullBatchStopsWithMore(t *testing.T) {
	for line, s := range map[string]Settings{
		"a\n": {}, "b\n": {Charset: "gbk"}, "c\n": {Multiline: indented(9)}, cri(0, "stdout F d"): {Container: CRI},
	} {
		s.MaxEventSize = 1024
		var b event.Batch
		got := New(&s).Decode(&b, bytes.Repeat([]byte(line), maxEvents+5), 0, new(State), Finished)
		if want := (Result{Consumed: maxEvents * len(line), More: true}); got != want || b.Len() != maxEvents {
			t.Errorf("%q: got %+v and %d events, want %+v", line, got, b.Len(), want)
		}
	}
}

func TestTheStoredFormOfStateIsFixed(t *testing.T) {
	for want, st := range map[string]State{
		`{}`: {},
		`{"bom":"utf-16le","file":{"unterminated":true},"stdout":{"part":3,"mid_line":true,"trace":2},"stderr":{"ahead":90,"skip":4}}`: {
			BOM: charsetUTF16LE, File: progress{Unterminated: true},
			Stdout: progress{Part: 3, MidLine: true, Trace: inFrames}, Stderr: progress{Ahead: 90, Skip: 4},
		},
	} {
		if got, err := json.Marshal(st); string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

const accessLine = `203.0.113.7 - - [25/Dec/2026:10:00:00 +0000] "GET /cart/items?id=42 HTTP/1.1" 200 512 "-" "Mozilla/5.0"`

// decodeAgain returns a function that decodes the same read of the line's copies, and that read's size.
func decodeAgain(tb testing.TB, s Settings, line string) (func(), int) {
	s.MaxEventSize = 1_000_000
	d, b, p := New(&s), new(event.Batch), bytes.Repeat([]byte(line), 2000)
	var st State
	return func() {
		b.Reset()
		b.Begin("", "", time.Time{})
		if got := d.Decode(b, p, 0, &st, Silent); got != (Result{Consumed: len(p)}) {
			tb.Fatalf("got %+v for %d bytes", got, len(p))
		}
	}, len(p)
}

type workload struct {
	name     string
	settings Settings
	line     string
}

func workloads() []workload {
	return []workload{
		{"plain", Settings{}, accessLine + "\n"},
		{"gbk", Settings{Charset: "gbk"}, accessLine + "\xc8\xd5\xd6\xbe\n"},
		{"java", Settings{Multiline: preset("java")}, accessLine + "\n"},
		{"cri", Settings{Container: CRI}, cri(0, "stdout F "+accessLine)},
		{"docker", Settings{Container: Docker}, docker(0, "stdout", accessLine+"<\n")},
	}
}

func TestALineCostsNoAllocation(t *testing.T) {
	for _, w := range workloads() {
		decode, _ := decodeAgain(t, w.settings, w.line)
		if n := testing.AllocsPerRun(5, decode); n > 0 {
			t.Errorf("%s: %v allocations for a read", w.name, n)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) {
			decode, size := decodeAgain(b, w.settings, w.line)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				decode()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*size/len(w.line)), "ns/line")
		})
	}
}
