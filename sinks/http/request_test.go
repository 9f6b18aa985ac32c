package http

import (
	"compress/gzip"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func TestABatchIsOneRequestInEachFormat(t *testing.T) {
	const a, b = `{"time":"1970-01-01T00:00:00Z","v":"a","message":"a"}`, `{"time":"1970-01-01T00:00:00Z","v":"b","message":"b"}`
	for settings, expected := range map[string]string{
		"":               "POST text/plain; charset=utf-8 a\nb\n",
		"format: ndjson": "POST application/x-ndjson " + a + "\n" + b + "\n",
		"format: json":   "POST application/json [" + a + "," + b + "]",
		"method: PUT, headers: {content-type: text/csv}": "PUT text/csv a\nb\n",
	} {
		r := newRig(t, "url: 'http://SERVER', "+settings, nil)
		must(t, r.send(batch("a", "b")))
		got := r.received()[0]
		want(t, got.Method+" "+got.Header.Get("Content-Type")+" "+got.body, expected)
	}
}

func TestRequestsAreCompressed(t *testing.T) {
	for name, reader := range map[string]func(io.Reader) (io.Reader, error){
		"gzip": func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"zstd": func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) },
	} {
		r := newRig(t, "url: 'http://SERVER', compression: "+name, nil)
		for i, line := range numbered(1, 2) {
			must(t, r.send(batch(line)))
			z, err := reader(strings.NewReader(r.received()[i].body))
			must(t, err)
			text, err := io.ReadAll(z)
			must(t, err)
			want(t, r.received()[i].Header.Get("Content-Encoding")+" "+string(text), name+" "+line+"\n")
		}
	}
}

func TestAWebhookEscapesValuesForTheirPlace(t *testing.T) {
	const sly = "a\"/?&<\r\nX: 1"
	for settings, body := range map[string]string{
		`body: '{"text": "\"%{body}", "v": %{v}, "n": %{n:-null}}', headers: {`:      `{"text": "\"a\"/?&<\r\nX: 1", "v": "a\"/?&<\r\nX: 1", "n": null}`,
		`body: 'v=%{v}', headers: {Content-Type: application/x-www-form-urlencoded,`: "v=a%22%2F%3F%26%3C%0D%0AX%3A%201",
		`body: '<v>%{v}</v>', headers: {Content-Type: text/xml,`:                     "<v>a&#34;/?&amp;&lt;&#xD;&#xA;X: 1</v>",
		`body: '[%Y] %{v}', headers: {`:                                              "[1970] " + sly,
	} {
		r := newRig(t, "url: 'http://SERVER/a%2Fb%e2/%{v}?q=%{v}&y=%Y', "+settings+" X-V: '%3D%{v}', Host: logs.test}", nil)
		must(t, r.send(batch(sly, sly)))
		want(t, len(r.received()), 2)
		got := r.received()[1]
		want(t, got.body, body)
		want(t, got.RequestURI, "/a%2Fb%e2/a%22%2F%3F%26%3C%0D%0AX%3A%201?q=a%22%2F%3F%26%3C%0D%0AX%3A%201&y=1970")
		want(t, got.Header.Get("X-V"), "%3Da\"/?&<  X: 1")
		want(t, got.Host, "logs.test")
	}
}

func FuzzAValueStaysAValue(f *testing.F) {
	for _, seed := range []string{"", `\`, `","admin":"1`, "../x?y#z", "\xff\n"} {
		f.Add(seed)
	}
	var body component.Template
	must(f, body.UnmarshalText([]byte(`{"a":"%{v}","b":%{v},"c":"\\%{v}"}`)))
	f.Fuzz(func(t *testing.T, value string) {
		text, err := body.AppendEscaped(nil, batch(value).At(0), time.UTC, escapeJSON)
		must(t, err)
		var got map[string]string
		must(t, json.Unmarshal(text, &got))
		if len(got) != 3 || utf8.ValidString(value) && (got["a"] != value || got["b"] != value || got["c"] != `\`+value) {
			t.Errorf("got %s", text)
		}
		u, err := url.Parse("/" + string(escapeURL([]byte("?v="), event.String(value))))
		must(t, err)
		want(t, u.Query().Get("v"), value)
	})
}

func FuzzNoEventChoosesTheServer(f *testing.F) {
	for _, seed := range []string{"http://a.test", "https://u:p@a.test:1/%{v}?%Y", "http://%{v}.test", "http://a.test%{v}", "HTTP://[::1]?%{v}"} {
		f.Add(seed, "@b.test/")
	}
	f.Fuzz(func(t *testing.T, text, value string) {
		var a address
		if a.UnmarshalText([]byte(text)) != nil {
			return
		}
		rest, missing := a.rest.AppendEscaped(nil, batch(value).At(0), time.UTC, escapeURL)
		if u, err := a.with(string(rest)); missing == nil && err == nil {
			want(t, u.Scheme+"://"+u.Host, a.origin)
		}
	})
}

func TestEventsAreGroupedByTheirURLsAndThoseWithoutOneAreRejected(t *testing.T) {
	r := newRig(t, "url: 'http://SERVER/hunter2/%{v}'", nil)
	b := batch("a", "b", "..", "a", strings.Repeat("x", maxRoute))
	b.Add([]byte("has no field"), 0, 0)
	rejected, _ := errors.AsType[component.Rejected](r.send(b))
	if len(rejected) != 3 || len(r.received()) != 2 {
		t.Fatalf("got %v and %d requests", rejected, len(r.received()))
	}
	for i, index := range []int{2, 4, 5} {
		want(t, rejected[i].Index, index)
		want(t, strings.Contains(rejected[i].Err.Error(), "hunter2"), false)
	}
	for i, expected := range []string{"/hunter2/a a\na\n", "/hunter2/b b\n"} {
		want(t, r.received()[i].RequestURI+" "+r.received()[i].body, expected)
	}
}

func TestCredentialsAreSentAsTheirFileHasThemNow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "secret")
	for settings, expected := range map[string]string{
		"url: 'http://SERVER', username: u, password: p":            "Basic dTpw",
		"url: 'http://u:p@SERVER'":                                  "Basic dTpw",
		"url: 'http://SERVER', username: u, password_file: " + file: "Basic dTpuZXc=",
		"url: 'http://SERVER', token: t":                            "Bearer t",
		"url: 'http://SERVER', token_file: " + file:                 "Bearer new",
	} {
		must(t, os.WriteFile(file, []byte("old"), 0o600))
		r := newRig(t, settings, nil)
		must(t, os.WriteFile(file, []byte("new\r\n"), 0o600))
		must(t, r.send(batch("a")))
		want(t, r.received()[0].Header.Get("Authorization"), expected)
	}
}

func TestAServerIsTrustedThroughCAFile(t *testing.T) {
	r := newServer(t, nil)
	r.server.EnableHTTP2 = true
	r.server.StartTLS()
	file := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw}), 0o600))
	wantText(t, r.open("url: 'https://SERVER'").firstTrouble(), "certificate")
	wantText(t, r.open("url: 'http://SERVER'").firstTrouble(), "https:// url")
	must(t, r.open("url: 'https://SERVER', tls: {ca_file: "+file+"}").send(batch("a")))
	want(t, len(r.received()), 1)
}

func TestSettingsThatCannotWorkAreRefusedWithoutTheirSecrets(t *testing.T) {
	const ok = "url: 'http://a.test', "
	for settings, expected := range map[string]string{
		"url: a.test/hunter2":                           "write it like https://",
		"url: 'http://%{v}.test/hunter2'":               "fields and dates can only come after",
		"url: 'http://a.test/hunter2%q'":                "% must be followed by",
		ok + "headers: {X-Key: 'hunter2%'}":             "% must be followed by",
		ok + `headers: {X-Key: "hunter2\n"}`:            "line break",
		ok + "headers: {'X-Key: hunter2': a}":           "a header's name",
		ok + "headers: {Content-Length: 1}":             "set by the sink",
		ok + "headers: {Host: '%{v}'}":                  "cannot have a field",
		ok + "token: hunter2, username: u":              "choose one of",
		ok + "password: hunter2":                        "needs a username",
		ok + "token: hunter2, token_file: a":            "remove one",
		ok + "token_file: missing":                      "no such file",
		ok + "format: json, timezone: Japan":            "only for the dates",
		ok + "tls: {}":                                  "https://",
		ok + "body: a, format: json":                    "remove one",
		ok + `body: '{"key": "hunter2", "v": "%{v}",}'`: "does not give JSON",
	} {
		_, err := configure(settings)
		wantText(t, err, expected)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestAValueStaysInOnePartOfAPathThatNeedsEncodingItself(t *testing.T) {
	r := newRig(t, "url: 'http://SERVER/é |/%{v}?q=é[]'", nil)
	must(t, r.send(batch("../../admin")))
	want(t, r.received()[0].RequestURI, "/%C3%A9%20%7C/..%2F..%2Fadmin?q=%C3%A9[]")
}
