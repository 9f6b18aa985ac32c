package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/conformance"
	"github.com/millrace-io/millrace/event"
)

func (s *server) settings(table string, columns ...column) *settings {
	return &settings{URL: s.url(), Password: password, Table: table, Columns: columns, Create: true, Deduplicate: true}
}

func openSink(tb testing.TB, s *settings) component.Sink {
	tb.Helper()
	must(tb, s.Validate())
	out, err := open(tb.Context(), s, component.Env{})
	must(tb, err)
	tb.Cleanup(func() { must(tb, out.Close(context.Background())) })
	return out
}

func send(tb testing.TB, out component.Sink, b *event.Batch) error {
	_, err := out.Send(tb.Context(), b)
	return err
}

// numbered returns events whose bodies are the numbers from first to last.
func numbered(first, last int64) *event.Batch {
	b := new(event.Batch)
	b.Begin("log", "stream", time.Now())
	for n := first; n <= last; n++ {
		b.Add(strconv.AppendInt(nil, n, 10), n, n+1)
	}
	return b
}

var number = column{Name: "n", Field: "body", Type: "bigint"}

func TestOnPostgreSQL(t *testing.T) {
	db := newServer(t)

	t.Run("it keeps the rules of a sink", func(t *testing.T) {
		conformance.Test(t, conformance.Case{
			Definition: definition(),
			Settings:   fmt.Sprintf("{url: %q, password: %q, table: kit, create: true}", string(db.url()), password),
			ReadBack: func(ctx context.Context, _ string) (string, error) {
				return db.query(ctx, "SELECT left(event->>'message', 100) FROM kit")
			},
		})
	})

	t.Run("a replay adds no rows however it is cut", func(t *testing.T) {
		out := openSink(t, db.settings("replay", number))
		for _, b := range []*event.Batch{numbered(1, 60), numbered(1, 10), numbered(40, 100)} {
			must(t, send(t, out, b))
		}
		db.want(t, "SELECT count(*), count(DISTINCT n), min(n), max(n) FROM replay", "100|100|1|100")
	})

	t.Run("events that share an origin or have none are all kept", func(t *testing.T) {
		b := numbered(1, 1)
		b.Add([]byte("1"), 1, 2).SetField([]byte("word"), event.String("other"))
		b.Begin("", "", time.Now())
		b.Add([]byte("1"), 0, 0)
		b.Add([]byte("1"), 0, 0)
		must(t, send(t, openSink(t, db.settings("shared", number)), b))
		db.want(t, "SELECT count(*) FROM shared", "4")
	})

	t.Run("without deduplicate a table needs no id", func(t *testing.T) {
		s := db.settings("plain", number)
		s.Deduplicate = false
		for range 2 {
			must(t, send(t, openSink(t, s), numbered(1, 1)))
		}
		db.want(t, "SELECT * FROM plain", "1\n1")
	})

	t.Run("a row that is refused is rejected alone, in a replay too", func(t *testing.T) {
		db.want(t, "CREATE TABLE strict (event_id uuid UNIQUE, n int UNIQUE CHECK (n <> 7))", "")
		out, b := openSink(t, db.settings("strict", number)), numbered(0, 99)
		b.At(50).SetBody([]byte("fifty"))
		b.At(99).SetBody([]byte("1"))
		for range 2 {
			rejected, _ := errors.AsType[component.Rejected](send(t, out, b))
			if len(rejected) != 3 || rejected[0].Index != 7 || rejected[1].Index != 50 || rejected[2].Index != 99 {
				t.Fatalf("rejected: %v", []event.Failure(rejected))
			}
			db.want(t, "SELECT count(*) FROM strict", "97")
		}
	})

	t.Run("any bytes fit, and names stay text", func(t *testing.T) {
		const name = `a"; DROP TABLE kit; --.b`
		b := numbered(1, 1)
		b.At(0).SetBody([]byte("a\x00\xff\t\\N\r\n\\u0000"))
		b.At(0).SetTime(time.Unix(1, 5000))
		s := db.settings(name, column{Name: name, Field: "body", Type: "text"}, column{Name: "j", Field: "body", Type: "jsonb"},
			column{Name: "b", Field: "body", Type: "bytea"}, column{Name: "time", Type: "timestamptz"}, column{Name: "absent", Type: "text"})
		s.Schema = "public"
		must(t, send(t, openSink(t, s), b))
		const text = "a\ufffd\ufffd\t\\N\r\n\\u0000"
		db.want(t, fmt.Sprintf("SELECT %s, j #>> '{}', b, time, absent IS NULL FROM %[1]s", quote(name)),
			text+"|"+text+`|\x6100ff095c4e0d0a5c7530303030|1970-01-01 00:00:01.000005+00|t`)
	})

	t.Run("a table that will not do is explained", func(t *testing.T) {
		db.want(t, "CREATE TABLE no_id (n int); CREATE TABLE not_unique (event_id uuid, n int)", "")
		for table, want := range map[string]string{"absent": "create: true", "no_id": "event_id uuid UNIQUE", "not_unique": "deduplicate: false"} {
			s := db.settings(table, number)
			s.Create = false
			if _, err := open(t.Context(), s, component.Env{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %s", table, err, want)
			}
		}
	})

	t.Run("the password comes from a file, and is in no error", func(t *testing.T) {
		s := db.settings("login", number)
		s.Password, s.PasswordFile = "", filepath.Join(t.TempDir(), "password")
		must(t, os.WriteFile(s.PasswordFile, []byte("\ufeff"+password+"\r\n"), 0o600))
		openSink(t, s)
		for _, login := range []string{"test:hunter2@", "test:hunter2%zz@", "test:hunter2 @"} {
			url := component.Secret(strings.Replace(string(db.url()), "test@", login, 1))
			if _, err := open(t.Context(), &settings{URL: url}, component.Env{}); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v", login, err)
			}
		}
	})

	t.Run("a crash is an outage, and loses nothing that was confirmed", func(t *testing.T) {
		s := db.settings("crash", number)
		out := openSink(t, s)
		must(t, send(t, out, numbered(1, 50)))
		db.crash()
		if err := send(t, out, numbered(51, 100)); err == nil || errors.As(err, new(component.Rejected)) {
			t.Errorf("got %v, want an outage", err)
		}
		db.start()
		must(t, send(t, openSink(t, s), numbered(51, 100)))
		db.want(t, "SELECT count(*), count(DISTINCT n) FROM crash", "100|100")
	})
}

func TestWrongSettingsAreNamed(t *testing.T) {
	s := settings{
		URL: "postgres://host:port", Password: "a", PasswordFile: "b", Table: strings.Repeat("t", 64), Deduplicate: true,
		Columns: []column{{Name: "event_id"}, {Name: "a", Field: "b["}},
	}
	got := fmt.Sprint(s.Validate())
	for _, want := range []string{"url:", "password_file:", "table:", "columns[0].name:", "columns[1].field:"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is not in %s", want, got)
		}
	}
}

func BenchmarkSend(b *testing.B) {
	const events = 2000
	out := openSink(b, newServer(b).settings("bench"))
	for n := int64(0); b.Loop(); n += events {
		must(b, send(b, out, numbered(n, n+events-1)))
	}
	b.ReportMetric(float64(b.N*events)/b.Elapsed().Seconds(), "rows/s")
}
