package letter

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func lineOf(t testing.TB, e event.Event, maxBytes int) []byte {
	t.Helper()
	line, err := Of(e, "sink", "out", errors.New("no"), time.Unix(1, 0)).Marshal(maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	return line
}

func richEvent() event.Event {
	var b event.Batch
	b.SetCommon("host", event.String("web-1"))
	e := b.Add([]byte("caf\xe9 <&>"), 5, 15)
	e.SetKey([]byte{})
	e.SetTime(time.Unix(1798193044, 5))
	var nested event.Builder
	nested.OpenObject()
	nested.Key([]byte("z"))
	nested.OpenList()
	nested.Add(event.Int(1<<62 + 1))
	nested.Add(event.String("a"))
	nested.Add(event.Value{})
	nested.Close()
	nested.Key([]byte("a"))
	nested.Add(event.Float(0.5))
	e.SetField([]byte("user"), nested.Close())
	e.SetField([]byte("ok"), event.Bool(true))
	return e
}

func TestAnEventComesBackFromItsLetterAsItWas(t *testing.T) {
	original := richEvent()
	l, err := Unmarshal(lineOf(t, original, 0))
	if err != nil {
		t.Fatal(err)
	}
	var b event.Batch
	b.SetCommon("file", event.String("letters.ndjson"))
	e := b.Add([]byte("the letter"), 0, 1)
	if err := l.Restore(e); err != nil {
		t.Fatal(err)
	}
	if got, want := e.AppendJSON(nil), original.AppendJSON(nil); !bytes.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if !bytes.Equal(e.Body(), original.Body()) || e.Key() == nil || len(e.Key()) != 0 {
		t.Errorf("the body is %q and the key %#v", e.Body(), e.Key())
	}
}

func TestFieldsThatJSONCannotSpellComeBackAsTheyWere(t *testing.T) {
	for name, want := range map[string]event.Value{
		"latin1": event.String("caf\xe9"), "caf\xe9": event.Int(1), "time": event.Time(time.Unix(7, 5)),
		"whole": event.Float(2), "infinite": event.Float(math.Inf(1)),
	} {
		original := richEvent()
		original.SetField([]byte(name), want)
		l, err := Unmarshal(lineOf(t, original, 0))
		if err != nil {
			t.Fatal(err)
		}
		e := new(event.Batch).Add(nil, 0, 0)
		if err := l.Restore(e); err != nil {
			t.Fatal(err)
		}
		if e.Get(event.Field(name)) != want || !bytes.Equal(e.AppendJSON(nil), original.AppendJSON(nil)) {
			t.Errorf("%q is changed in %s", name, e.AppendJSON(nil))
		}
	}
	if line := lineOf(t, richEvent(), 0); bytes.Contains(line, []byte("fields_base64")) {
		t.Errorf("ordinary fields are there twice: %s", line)
	}
}

func TestATruncatedLetterIsNotRestoredButNamesItsOrigin(t *testing.T) {
	var b event.Batch
	b.Begin("logs/2", "logs/2", time.Unix(1, 0))
	e := b.Add(bytes.Repeat([]byte("x"), 5000), 77, 78)
	l, err := Unmarshal(lineOf(t, e, 1000))
	if err != nil {
		t.Fatal(err)
	}
	if err := l.Restore(e); err == nil || !strings.Contains(err.Error(), "offset 77 of logs/2") {
		t.Errorf("got %v", err)
	}
}

func TestALetterOfAnotherVersionIsRefused(t *testing.T) {
	if _, err := Unmarshal([]byte(`{"version":2}`)); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzARestoredLetterIsStable(f *testing.F) {
	f.Add(lineOf(f, richEvent(), 0))
	f.Add([]byte(`{"version":1,"fields":[1e999,{"a":"b"}]}`))
	restored := func(line []byte) (event.Event, error) {
		e := new(event.Batch).Add(nil, 0, 0)
		l, err := Unmarshal(line)
		if err == nil {
			err = l.Restore(e)
		}
		return e, err
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		first, err := restored(line)
		if err != nil {
			return
		}
		second, err := restored(lineOf(t, first, 0))
		if err != nil || !bytes.Equal(first.Body(), second.Body()) || !bytes.Equal(first.Key(), second.Key()) || !first.Time().Equal(second.Time()) {
			t.Errorf("%s became %s: %v", first.AppendJSON(nil), second.AppendJSON(nil), err)
		}
	})
}

func TestTheBodyOfARestoredRowFollowsItsFields(t *testing.T) {
	var failed, restored event.Batch
	row := failed.Add(nil, 0, 0)
	row.SetRow()
	row.SetField([]byte("user"), event.String("ann"))
	failed.Sweep()
	l, err := Unmarshal(lineOf(t, row, 0))
	if err != nil {
		t.Fatal(err)
	}
	e := restored.Add(nil, 0, 0)
	if err := l.Restore(e); err != nil {
		t.Fatal(err)
	}
	e.SetField([]byte("user"), event.String("***"))
	if restored.Sweep(); string(e.Body()) != `{"user":"***"}` {
		t.Errorf("the body is %s", e.Body())
	}
}
