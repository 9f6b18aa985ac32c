package flume

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/internal/settings"
)

func TestPropertiesReadAsInJava(t *testing.T) {
	for text, want := range map[string]string{
		"a=b":                         `1 "a"="b"`,
		"  a : b c  ":                 `1 "a"="b c"`,
		"a b":                         `1 "a"="b"`,
		"a\t= = b":                    `1 "a"="= b"`,
		"a":                           `1 "a"=""`,
		"a = b # no comment":          `1 "a"="b # no comment"`,
		"# c\\\n! d\n\na=b":           `4 "a"="b"`,
		"a=b,\\\r\n    c\r\nd=e\rf=g": `1 "a"="b,c" 3 "d"="e" 4 "f"="g"`,
		"a=b\\\n# c":                  `1 "a"="b# c"`,
		"a=b\\\\\nc=d\\":              `1 "a"="b\\" 2 "c"="d"`,
		`a\=b\ c=\d\t\u00e9x`:         `1 "a=b c"="d\téx"`,
		`a=\uD83D\uDE00`:              `1 "a"="😀"`,
		"a=\xe9":                      `1 "a"="é"`,
		"\ufeffa=b":                   `1 "a"="b"`,
		"\xff\xfea\x00=\x00b\x00":     `1 "a"="b"`,
	} {
		var got []string
		for _, p := range parseProperties(decode([]byte(text))) {
			got = append(got, fmt.Sprintf("%d %q=%q", p.line, p.key, p.value))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %s, not %s", text, got, want)
		}
	}
}

func TestWhatJavaStoresIsReadBack(t *testing.T) {
	store := func(text string) (escaped string) {
		for _, unit := range utf16.Encode([]rune(text)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}
	rapid.Check(t, func(t *rapid.T) {
		key, value := rapid.StringN(1, -1, -1).Draw(t, "key"), rapid.String().Draw(t, "value")
		all := parseProperties(store(key) + rapid.SampledFrom([]string{"=", " ", " : ", "=\\\n  "}).Draw(t, "between") + store(value))
		if len(all) != 1 || all[0].key != trim(key) || all[0].value != trim(value) {
			t.Fatalf("got %+v", all)
		}
	})
}

func TestAnyTextStaysTextInTheYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[$a{}A:'"\\ #\n0~,\[-]{0,8}`), rapid.SampledFrom([]string{"null", "No", "1e3", "0x1"})).Draw(t, "text")
		written, _ := new(mapping).set("v", text).set("list", []string{text}).render(nil)
		var parsed yaml.Node
		root, problems := settings.Read([]byte(written), func(string) (string, bool) { return "expanded", true })
		if err := yaml.Unmarshal([]byte(written), &parsed); err != nil || len(problems) > 0 {
			t.Fatalf("%q: %v %v", written, err, problems)
		}
		list := parsed.Content[0].Content[3].Content
		if got, _ := root.Lookup("v"); got.Text != text || len(list) != 1 || list[0].ShortTag() != "!!str" {
			t.Fatalf("%q reads as %q", written, got.Text)
		}
	})
}

func FuzzProperties(f *testing.F) {
	f.Add([]byte("a1.sources = r1\\\n r2\n# c\na\\ b:\\u00e9${a}"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		last := 0
		for _, p := range parseProperties(decode(raw)) {
			if p.line <= last || p.value != trim(p.value) {
				t.Fatalf("%+v after line %d", p, last)
			}
			last = p.line
			p.misread()
			p.losesBackslash()
		}
	})
}
