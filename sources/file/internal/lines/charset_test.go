package lines

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func inCharset(t rapid.TB, c Charset, text string) string {
	t.Helper()
	_, enc := lookup(c)
	raw, err := enc.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func TestTextIsConvertedToUTF8(t *testing.T) {
	examples := map[string]example{}
	for name, x := range map[Charset]struct{ raw, text string }{
		"gbk":          {"\xc8\xd5\xd6\xbe\r\n", "日志"},
		"gb18030":      {"\x94\x39\xfc\x36\n", "😀"},
		"big5":         {"\xa4\xe9\xbb\x78\n", "日誌"},
		"shift_jis":    {"\x95\x5c\x8e\xa6\n", "表示"},
		"latin1":       {"caf\xe9\n", "café"},
		"windows-1251": {"\xeb\xee\xe3\n", "лог"},
		"utf-8":        {"é\xff\n", "é\uFFFD"},
		// These hold the bytes of a newline across two characters.
		"utf-16le": {"\x05\x0a\x00\x4e\r\x00\n\x00", "ਅ一"},
		"utf-16be": {"\x4e\x00\x0a\x05\x00\r\x00\n", "一ਅ"},
	} {
		examples[string(name)] = example{settings: Settings{Charset: name}, file: x.raw + x.raw, want: []string{x.text, x.text}}
	}
	runExamples(t, examples)
}

func TestAByteOrderMarkWinsAndIsDropped(t *testing.T) {
	gbk := Settings{Charset: "gbk"}
	runExamples(t, map[string]example{
		"UTF-8":                  {file: bomUTF8 + "é\xff\n", want: []string{"é\xff"}},
		"UTF-8 over a setting":   {settings: gbk, file: bomUTF8 + "日志日志\n", want: []string{"日志日志"}},
		"UTF-16 over a setting":  {settings: gbk, file: bomUTF16BE + "\x00a\x00\n", want: []string{"a"}},
		"over the other order":   {settings: Settings{Charset: "utf-16be"}, file: bomUTF16LE + "a\x00\n\x00", want: []string{"a"}},
		"alone":                  {file: bomUTF16LE},
		"only at the start":      {file: "a\n" + bomUTF8 + "b\n", want: []string{"a", bomUTF8 + "b"}},
		"the half of one is not": {file: "\xef\xbb", want: []string{"\xef\xbb"}},
		"it is remembered": {
			writes: []write{{bomUTF16LE + "a\x00", Finished}, {"\r\x00\n\x00b\x00\n\x00", Finished}}, want: []string{"a", "b"},
		},
		"a torn code unit spoils nothing else": {
			writes: []write{{bomUTF16LE + "a\x00b", Finished}, {"\x00c\x00\n\x00", Finished}}, want: []string{"a\uFFFD", "c"},
		},
	})
}

func TestTextInAnotherCharsetGivesAWarning(t *testing.T) {
	const chinese, french, english = "订单 42 已经创建，等待付款\n", "commande créée, déjà payée\n", "order 42 was created\n"
	for _, x := range []struct {
		stated    Charset
		raw, want string
	}{
		{"gbk", strings.Repeat(english, 200) + chinese, "looks like UTF-8"},
		{"latin1", french, "looks like UTF-8"},
		{"utf-16le", english, "looks like UTF-8"},
		{"utf-8", inCharset(t, "gbk", chinese), "not valid utf-8"},
		{"", inCharset(t, "utf-16le", english), "set charset: utf-16le"},
		{"gbk", inCharset(t, "utf-16be", english), "set charset: utf-16be"},
		{"utf-16le", inCharset(t, "utf-16be", english), "set charset: utf-16be"},
		{"", inCharset(t, "gbk", chinese), ""},
		{"gbk", inCharset(t, "gbk", chinese), ""},
		{"gbk", inCharset(t, "gbk", "联通\n"), ""},
		{"latin1", inCharset(t, "latin1", french), ""},
		{"utf-16le", inCharset(t, "utf-16le", english+chinese), ""},
		{"utf-16le", inCharset(t, "utf-16le", "一一一一一一一一一一\n"), ""},
		{"utf-8", chinese + "\xff\n", ""},
	} {
		r := newReader(t, Settings{Charset: x.stated})
		r.read(x.raw, Growing)
		if got := strings.Join(r.warnings, "\n"); !strings.Contains(got, x.want) || x.want == "" && got != "" {
			t.Errorf("%q as %q: got the warning %q, want %q", x.raw, x.stated, got, x.want)
		}
	}
}

func TestCharsetsGoByTheirUsualNames(t *testing.T) {
	for label, want := range map[string]Charset{
		"UTF8": "utf-8", "utf_8": "utf-8", "UTF-16": "utf-16le", "utf_16_be": "utf-16be", "GB2312": "gbk", "cp936": "gbk",
		"Shift-JIS": "shift_jis", "sjis": "shift_jis", "cp932": "shift_jis", "cp950": "big5", "euc_kr": "euc-kr",
		"ISO-8859-1": "windows-1252", "latin-1": "windows-1252", "latin9": "iso-8859-15", "cp1250": "windows-1250", "IBM437": "cp437",
		"klingon": "", "iso-2022-jp": "", "hz-gb-2312": "", "utf-32": "",
	} {
		var got Charset
		if err := got.UnmarshalText([]byte(label)); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q (%v), want %q", label, got, err, want)
		}
		if again, _ := lookup(got); again != got {
			t.Errorf("%s: its own name %q reads as %q", label, got, again)
		}
	}
}
