package lines

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLastLineEndSkipsOnlyWholeLines(t *testing.T) {
	long := strings.Repeat("x", 2*searchBlock+1)
	for name, x := range map[string]struct {
		settings   Settings
		old, later string
		want       []string
	}{
		"empty":                  {later: bomUTF8 + "a\n", want: []string{"a"}},
		"at a line's end":        {old: "a\nb\n", later: "\nc\n", want: []string{"", "c"}},
		"inside a line":          {old: "a\nb", later: "c\n", want: []string{"bc"}},
		"inside the first line":  {old: "a", later: "b\n", want: []string{"ab"}},
		"several blocks back":    {old: "a\n" + long, later: "\n", want: []string{long}},
		"further than a window":  {settings: Settings{MaxEventSize: 8}, old: "a\n" + long, later: "\nb\n", want: []string{"b"}},
		"inside a UTF-16 symbol": {old: bomUTF16LE + "a\x00\n\x00\x05\x0a\x00\x4eb", later: "\x00\n\x00", want: []string{"ਅ一b"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReader(t, x.settings)
			var err error
			if r.offset, r.state, err = r.decoder.LastLineEnd(strings.NewReader(x.old), int64(len(x.old))); err != nil {
				t.Fatal(err)
			}
			r.read(x.old[r.offset:]+x.later, Growing)
			r.expect(x.want...)
		})
	}
}

func TestLastLineEndReportsAFileThatShrank(t *testing.T) {
	if _, _, err := New(&Settings{}).LastLineEnd(strings.NewReader("abc\n"), 100); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want EOF", err)
	}
}

func TestStateAtEndKnowsTheByteOrder(t *testing.T) {
	r := newReader(t, Settings{})
	r.offset, r.state = 1000, r.decoder.StateAtEnd([]byte(bomUTF16BE+"\x00a"))
	r.read("\x00b\x00\n", Growing)
	r.expect("b")
}
