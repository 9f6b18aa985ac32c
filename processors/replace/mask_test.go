package replace_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/replace"
)

const maskAll = `mask: [email, card, token]`

// wantMasked takes lines in which «» mark what is to be masked.
func wantMasked(t *testing.T, kind string, lines ...string) {
	t.Helper()
	for _, marked := range lines {
		var line, want string
		for i, piece := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
			if line += piece; i%2 == 1 {
				piece = "[" + kind + "]"
			}
			want += piece
		}
		b := processortest.Lines(line)
		if err := run(t, "mask: "+kind, b); err != nil || string(b.At(0).Body()) != want {
			t.Errorf("got  %s, %v\nwant %s", b.At(0).Body(), err, want)
		}
	}
}

func TestEmailAddressesAreMasked(t *testing.T) {
	wantMasked(t, "email",
		`to «ann@example.com».`, `<«a.b+c_d@mail.example.co.uk»>,«x@y.io»`, `'«o'neil@example.com»'`, `«zoë@müller.de»`, `用户«ann@example.com»登录`,
		`GET /?to=«ann%40example.com»&x=1`, `{"m":"hi\n«ann@example.com»","n":"\u003c«zo\u00eb\u0040example.com»\u003e"}`,
		`{"m":"{\"a\":\"«\\u00e9a@example.com»\"}"}`, `\n@example.com root@localhost lodash@4.17.21 @ann a@ Object@1b6d3586`,
	)
}

func TestCardNumbersAreMasked(t *testing.T) {
	wantMasked(t, "card",
		`«4111111111111111»`, `paid «4111 1111 1111 1111», «5555-5555-5555-4444».`, `«3782 822463 10005» «378282246310005» «30569309025904» «4222222222222»`,
		`«2223003122003222» «6205 5000 0000 0000 004»`, `200 «4111 1111 1111 1111» 12/28 123`, `2026 «4111111111111111» 123`, `card«4111111111111111»x`,
		`?n=«4111+1111+1111+1111»&m=%20«4111%201111%201111%201111»`, `\u0020«4111111111111111»`,
		`4111111111111112 41111111111111111111 0.4111111111111111 1767323045123 20261225112636 abcdef014111111111111111abcdef01`,
	)
}

func TestTokensAreMasked(t *testing.T) {
	// The keys are put together here, so that no scanner takes this file for a leak.
	filler := strings.Repeat("aB3", 14)
	wantMasked(t, "token",
		`Authorization: Bearer «abc.DEF-123=» next`, `authorization: Basic «YW5uOnB3» next`, `sent bearer «0123456789abcdef».`,
		`«eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln».`, `key «AKIA`+filler[:16]+`», «ghp_`+filler+`» («sk-proj-`+filler+`») x=«xoxb-1-`+filler+`»`,
		`password=«hunter2» user=ann`, `?api_key=«a1»&b=2&access_token=«x%2Fy» HTTP/1.1`, `"GET /?token=«abc»" 200`, `next=%2F%3Ftoken%3D«abc»`,
		`DB_PASSWORD = '«a b»' X-Api-Key: «k1», pass=«a,b;c&d»`, `Uid=a;Pwd=«x"y»;Db=c`, `:secret => "«a\"b»", password='«it''s»'`,
		`{"clientSecret": "«a\\»", "n": 1}`, `{"m":"{\"password\":\"«a\\\"b»\"}"}`, `{"m":"token=«abc»\nnext"}`, `password="«never closed»`,
		`map[Authorization:[Bearer «abcDEF123456»] Host:[a]]`, `{Authorization=[Basic «YW5uOnB3»], a=[b]}`, `{"dsn":"pg:\/\/ann:«pw»@db\/x"}`,
		`user[password]=«hunter2»&user%5Btoken%5D=«abc»&a=1`, `[password] => «hunter2»`, `{"user[password]":"«hunter2»"}`,
		`{"m":"password='«cut off»","n":1}`, `no secret: «password:» «hunter2»`, `msg="with password="«$ecret»" failed"`,
		`postgres://ann:«p@ss»@db:5432/x https://example.com:8080/a@b`, "-----BEGIN RSA PRIVATE"+" KEY-----«\nMIIB\nAAAA\n»-----END RSA",
		`bearer authentication, max_tokens=5 bypass=1 password= user=ann token=null Token::new task-`+filler,
		`{"m":"Enter your password:","token":null,"secret":"","has_password":true}`,
	)
}

func TestMaskingKeepsJSONValid(t *testing.T) {
	b := processortest.Lines(`{"n":4111111111111111,"l":[-4111111111111111.5],"password":12,"secret":{"a":["}"]},"s":"4111111111111111"}`)
	const want = `{"n":"[card]","l":["[card]"],"password":"[token]","secret":"[token]","s":"[card]"}`
	if err := run(t, maskAll, b); err != nil || string(b.At(0).Body()) != want {
		t.Errorf("got %s, %v", b.At(0).Body(), err)
	}
}

// sendable returns all that a sink or a disk channel could write of a batch.
func sendable(b *event.Batch) []byte {
	all, _ := b.AppendEvents(nil)
	for i := range b.Len() {
		all = b.At(i).AppendJSON(all)
	}
	return all
}

func TestMaskingLeavesNoCopy(t *testing.T) {
	for _, c := range []struct{ parse, line, secret string }{
		{`format: json`, `{"a":{"b":[{"c":"ann@example.com"}]}}`, "ann@"},
		{`format: json`, `{"ann@example.com":{"ann@example.com":1}}`, "ann@"},
		{`format: json`, `{"a":[4111111111111111],"b":4111111111111111.0}`, "411111"},
		{`format: json`, `{"db":{"credentials":{"a":["hunter2"]}},"note":"tried hunter2"}`, "hunter2"},
		{`format: json`, `{"headers":{"Authorization":["Basic YW5uOnB3"]}}`, "YW5u"},
		{`format: logfmt`, `password="hunter two"`, "two"},
		{`format: csv, columns: [user, password]`, `ann,"hunter""2"`, "hunter"},
		{`format: grok, pattern: 'password=%{WORD:value}'`, `password=hunter2`, "hunter2"},
		{`format: combined`, `::1 - - [10/Oct/2026:13:55:36 -0700] "GET /?token=hunter2 HTTP/1.1" 200 1 "-" "-"`, "hunter2"},
	} {
		b := parsed(t, c.parse, processortest.Lines(c.line))
		b.At(0).SetKey([]byte(c.line))
		b.SetCommon("header", event.String(c.line))
		if err := run(t, maskAll, b); err != nil || bytes.Contains(sendable(b), []byte(c.secret)) {
			t.Errorf("%s leaves %s, %v", c.line, show(b.At(0)), err)
		}
	}
}

func TestWhatIsNoSecretStaysAsItIs(t *testing.T) {
	b := parsed(t, `format: json`, processortest.Lines(`{"password":"password","n":[1,2.5,true],"id":4111111111111111,"token":null}`, `{"next":"password"}`))
	err := run(t, maskAll+`, with: '*', except: id`, b)
	got := processortest.JSON(b.At(0)) + processortest.JSON(b.At(1))
	if want := `{"password":"*","n":[1,2.5,true],"id":4111111111111111,"token":null}{"next":"password"}`; err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
	log := processortest.AccessLog(2000, time.Second)
	if before := processortest.Bodies(log); run(t, maskAll, log) != nil || !slices.Equal(processortest.Bodies(log), before) {
		t.Error("an access log was changed")
	}
}

func TestAnEventWithTooManySecretsFails(t *testing.T) {
	var line []byte
	for i := range 257 {
		line = fmt.Appendf(line, "token=%04d ", i)
	}
	if err := run(t, maskAll, processortest.Lines(string(line))); !strings.Contains(fmt.Sprint(err), "more than 256") {
		t.Errorf("got %v", err)
	}
}

func TestAnEventWithTooManyCopiesOfItsSecretsFailsUnchanged(t *testing.T) {
	var line string
	for n := 4; n < 20; n++ {
		line += "pwd=" + strings.Repeat("a", n) + " "
	}
	line += strings.Repeat("a", 100_000)
	b := processortest.Lines(line, "pwd=a")
	if err := run(t, maskAll, b); !strings.Contains(fmt.Sprint(err), "copies") || !slices.Equal(processortest.Bodies(b), []string{line, "pwd=[token]"}) {
		t.Errorf("got %v", err)
	}
}

func TestASecretIsMaskedAmongAnyOtherText(t *testing.T) {
	p := processortest.Open(t, replace.Definition(), maskAll)
	noise := rapid.StringMatching(`([a-z0-9 "'{}:=,.@%-]|4111|\\n){0,12}`)
	rapid.Check(t, func(r *rapid.T) {
		c := rapid.SampledFrom([][2]string{
			{"ANN@example.com", "ANN"}, {"5555 5555 5555 4444", "5555 5555 5555"}, {"5555555555554444", "555555555555"},
			{"password=HUNTER", "HUNTER"}, {`"token":"HUNTER"`, "HUNTER"}, {"Bearer HUNTER12345", "HUNTER"},
		}).Draw(r, "secret")
		b := processortest.Lines(noise.Draw(r, "before") + " " + c[0] + " " + noise.Draw(r, "after"))
		if err := processortest.Run(t, p, b); err != nil || bytes.Contains(b.At(0).Body(), []byte(c[1])) {
			r.Fatalf("got %s, %v", b.At(0).Body(), err)
		}
	})
}

func FuzzMaskingAJSONStringLeavesNoSecret(f *testing.F) {
	for _, seed := range []string{`a@b.cc \`, `password="`, `token: '`, "4111 1111 1111 1111", "://a:b@ bearer x%3D", "-----BEGIN PRIVATE" + " KEY-----"} {
		f.Add(seed)
	}
	p := processortest.Open(f, replace.Definition(), maskAll)
	f.Fuzz(func(t *testing.T, text string) {
		line, _ := json.Marshal([]any{text, map[string]string{"password": "<HUNTER>"}, "ANNE@example.com"})
		b := processortest.Lines(text, string(line))
		if processortest.Run(t, p, b) != nil || strings.Contains(text, "HUNTER") || strings.Contains(text, "ANNE") {
			return
		}
		if got := b.At(1).Body(); bytes.Contains(got, []byte("HUNTER")) || bytes.Contains(got, []byte("ANNE")) {
			t.Fatalf("got %s", got)
		}
	})
}

const secretLine = `level=info msg="order placed" user=ann@example.com card="4111 1111 1111 1111" token=0123456789abcdef took=12ms`

func TestMaskingAllocatesNothing(t *testing.T) {
	processortest.AllocatesNothing(t, processortest.Open(t, replace.Definition(), maskAll), parsed(t, `format: logfmt`, processortest.Lines(secretLine)))
}

func BenchmarkReplace(b *testing.B) {
	log := processortest.AccessLog(1000, time.Millisecond)
	for _, c := range []struct {
		name, settings string
		input          *event.Batch
	}{
		{"masks", maskAll, log},
		{"masks-parsed", maskAll, parsed(b, `format: combined`, processortest.AccessLog(1000, time.Millisecond))},
		{"masks-found", maskAll, processortest.Lines(slices.Repeat([]string{secretLine}, 1000)...)},
		{"text", `text: HTTP/1.1, with: h1`, log},
		{"pattern", `pattern: '[\w.]+@[\w.]+', with: x`, log},
	} {
		b.Run(c.name, func(b *testing.B) {
			processortest.Benchmark(b, processortest.Open(b, replace.Definition(), c.settings), c.input)
		})
	}
}
