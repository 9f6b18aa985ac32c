package store

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace-io/millrace/internal/certs"
	"github.com/millrace-io/millrace/internal/s3test"
)

// proxy puts a TLS server before the real one, and points s at it.
func proxy(t *testing.T, s *S3, handle func(w http.ResponseWriter, r *http.Request, behind http.Handler)) {
	target, err := url.Parse(s.Endpoint)
	check(t, err)
	behind := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, behind) }))
	t.Cleanup(front.Close)
	s.Endpoint, s.TLS = front.URL, &certs.Client{CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	check(t, os.WriteFile(s.TLS.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), s3test.SecretKey) {
		t.Fatalf("got %v, want an error with %q and no secret", err, part)
	}
}

// onTheWay has what can go wrong between the settings and a real server.
var onTheWay = map[string]func(t *testing.T, s *S3){
	"a server that ignores conditions is refused": func(t *testing.T, s *S3) {
		honest := open(t, s)
		proxy(t, s, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			if !strings.HasSuffix(r.URL.Path, probe) {
				t.Errorf("%s was written", r.URL.Path)
			}
			w.Header().Set("ETag", `"1"`)
		})
		err := open(t, s).Put(t.Context(), "record", []byte("x"))
		if wantError(t, err, "upgrade the server"); !Hopeless(err) {
			t.Fatal("it would be retried")
		}
		check(t, honest.Put(t.Context(), "record", []byte("x")))
	},
	"every call can be repeated after a lost answer": func(t *testing.T, s *S3) {
		var lose atomic.Bool
		proxy(t, s, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
			if lose.Swap(false) {
				behind.ServeHTTP(httptest.NewRecorder(), r)
				w.WriteHeader(http.StatusGatewayTimeout)
				return
			}
			behind.ServeHTTP(w, r)
		})
		b, m := open(t, s), Move{Private + "/s/1", "k=1/f.parquet"}
		again := func(call func() error) error {
			lose.Store(true)
			if err := call(); err == nil || Hopeless(err) || errors.Is(err, ErrExists) {
				t.Fatalf("a lost answer gave %v", err)
			}
			return call()
		}
		check(t, b.Put(t.Context(), "first", []byte("x")))
		if err := again(func() error { return b.Put(t.Context(), "second", []byte("x")) }); !errors.Is(err, ErrExists) {
			t.Fatal(err)
		}
		w, err := b.Create(m.Staged)
		check(t, err)
		_, err = w.Write([]byte("rows"))
		check(t, err)
		check(t, again(func() error { return w.Finish(t.Context()) }))
		check(t, again(func() error { return b.Publish(t.Context(), []Move{m}) }))
		check(t, again(func() error { return b.Delete(t.Context(), "first", "second") }))
		wantNames(t, b, "", m.Final)
		wantContent(t, b, m.Final, []byte("rows"))
	},
	"a copy that is not confirmed keeps the staged file": func(t *testing.T, s *S3) {
		direct, m := open(t, s), Move{Private + "/s/1", "k=1/f.parquet"}
		stage(t, direct, m.Staged, []byte("rows"))
		for _, status := range []int{http.StatusOK, http.StatusNotFound} {
			s := *s
			proxy(t, &s, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
				if r.Method == http.MethodDelete {
					behind.ServeHTTP(w, r)
					return
				}
				w.WriteHeader(status)
				fmt.Fprint(w, "<Error><Code>InternalError</Code></Error>")
			})
			wantError(t, open(t, &s).Publish(t.Context(), []Move{m}), "publish s3://")
			wantNames(t, direct, "", m.Staged)
		}
	},
	"a renewed key is read": func(t *testing.T, s *S3) {
		s.SecretKey, s.SecretKeyFile = "", filepath.Join(t.TempDir(), "secret")
		check(t, os.WriteFile(s.SecretKeyFile, []byte("expired\n"), 0o600))
		b := open(t, s)
		wantError(t, b.Put(t.Context(), "a", []byte("x")), "check secret_key")
		check(t, os.WriteFile(s.SecretKeyFile, []byte(s3test.SecretKey+"\r\n"), 0o600))
		check(t, b.Put(t.Context(), "a", []byte("x")))
	},
	"a missing bucket is not an empty table": func(t *testing.T, s *S3) {
		s.URL = "s3://absent/table"
		wantError(t, open(t, s).List(t.Context(), "", func(Entry) {}), "create the bucket")
	},
}

func TestSettingsThatCannotWorkSayWhatToDo(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "from-the-environment")
	for want, change := range map[string]func(*S3){
		"s3://bucket/prefix":     func(s *S3) { s.URL = "tables/logs" },
		`a part ".."`:            func(s *S3) { s.URL += "/../b" },
		"may have 200":           func(s *S3) { s.URL += strings.Repeat("x", 200) },
		"https://host":           func(s *S3) { s.Endpoint = "127.0.0.1:9000" },
		"only the server":        func(s *S3) { s.Endpoint = "http://a:" + s3test.SecretKey + "@127.0.0.1" },
		"starts with https://":   func(s *S3) { s.TLS = &certs.Client{} },
		"us-east-1":              func(s *S3) { s.Region = "" },
		"not looked for":         func(s *S3) { s.SecretKey = "" },
		"place of access_key: r": func(s *S3) { s.AccessKeyFile = "key" },
	} {
		s := settingsFor("http://127.0.0.1", "logs")
		change(s)
		wantError(t, s.Validate(), want)
	}
	wantError(t, (&Settings{}).Validate(), "path for a folder")
	wantError(t, (&Settings{Path: "/etc/millrace/s3:/bucket/logs"}).Validate(), "s3: {url:")
	wantError(t, (&Settings{Path: "/data", S3: &S3{}}).Validate(), "remove one")
}
