package agentcli

import (
	"testing"
	"unicode/utf8"

	"github.com/millrace-io/millrace/internal/settings"
)

func FuzzQuotedTextIsReadAsItWas(f *testing.F) {
	for _, text := range []string{
		"", "null", "it's", `"a" \n`, "${HOME}", "$${HOME}", "$$${A:-b}", "${lower}", "%{host}", "a: b # c", "*a", "[a]", " a ",
		"a\nb: c", "a\r\n\tb", "\x00\x1b\x7f", "\u0085\u2028\ufeff\ufffd\uffff", "日志 🙂",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > settings.MaxFileSize/16 {
			return
		}
		root, problems := settings.Read([]byte("value: "+quote(text)), func(string) (string, bool) { return "replaced", true })
		if len(problems) > 0 {
			t.Fatalf("%s: %v", quote(text), problems)
		}
		if got, _ := root.Lookup("value"); got.Text != text {
			t.Errorf("%s is read as %q, want %q", quote(text), got.Text, text)
		}
	})
}
