package event_test

import (
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
)

func path(t *testing.T, text string) event.Path {
	t.Helper()
	p, err := event.ParsePath(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func set(t *testing.T, e event.Event, text string, v event.Value) {
	t.Helper()
	if err := e.Set(path(t, text), v); err != nil {
		t.Fatal(err)
	}
}

func TestMalformedPathsAreRefused(t *testing.T) {
	for _, text := range []string{"", ".", "a.", ".a", "a..b", "[0]", "a[", "a[]", "a[-1]", "a[b]", "a]", "a[0]b", `a["b"`, "a['b']", "a" + strings.Repeat(".a", 64)} {
		if p, err := event.ParsePath(text); err == nil {
			t.Errorf("%q was read as %v", text, p)
		}
	}
}

func TestNestedValuesAreSetAndDeleted(t *testing.T) {
	e := new(event.Batch).Add(nil, 0, 0)
	check := func(want string) {
		t.Helper()
		if got := e.Get(event.Field("a")).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for i, text := range []string{"a.b", `a["c.d"][0]`, `a["c.d"][1].e`, "a.b"} {
		set(t, e, text, event.Int(int64(i)))
	}
	check(`{"b":3,"c.d":[1,{"e":2}]}`)

	for text, want := range map[string]string{
		"a.b.c":       "cannot set a.b.c: it leads through a value of kind int, not object",
		`a["c.d"][3]`: `cannot set a["c.d"][3]: index 3 is past the end of the list`,
	} {
		if err := e.Set(path(t, text), event.Int(9)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	check(`{"b":3,"c.d":[1,{"e":2}]}`)

	for _, text := range []string{`a["c.d"][0]`, "a.b", "a.none.x", "a[0]"} {
		e.Delete(path(t, text))
	}
	check(`{"c.d":[{"e":2}]}`)
}

func TestAFlatNameWithDotsComesFirstAndIsDeletedToo(t *testing.T) {
	e, p := new(event.Batch).Add(nil, 0, 0), path(t, "user.id")
	set(t, e, "user.id", event.String("nested"))
	e.SetField([]byte("user.id"), event.String("flat"))
	if got := e.Get(p).String(); got != "flat" {
		t.Errorf("got %s, want flat", got)
	}
	e.Delete(p)
	if v, found := e.Lookup(p); found {
		t.Errorf("%v is still there", v)
	}
}

func TestDeleteRemovesEveryMemberWithTheKey(t *testing.T) {
	var b event.Builder
	b.OpenObject()
	for _, value := range []string{"first", "second"} {
		b.Key([]byte("password"))
		b.Add(event.String(value))
	}
	e, p := new(event.Batch).Add(nil, 0, 0), path(t, "user.password")
	e.SetField([]byte("user"), b.Close())
	before := e.Get(p).String()
	e.Delete(p)
	if after := e.Get(event.Field("user")).String(); before != "second" || after != "{}" {
		t.Errorf("got %s and then %s, want second and {}", before, after)
	}
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"a", "user.id", "items[0].b", "items[2]", `labels["a.b"]`, `["a.b"]`, `[""]`, `a["\u00e9"][0][0]`, "a["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := event.ParsePath(text)
		if err != nil {
			return
		}
		e := new(event.Batch).Add(nil, 0, 0)
		err = e.Set(p, event.Int(7))
		if _, rooted := e.Lookup(event.Field(p.Root())); rooted != (err == nil) || rooted != (e.Get(p).Int() == 7) {
			t.Fatalf("Set returned %v, and the event is %s", err, e.AppendJSON(nil))
		}
		e.Delete(p)
		if _, found := e.Lookup(p); found {
			t.Fatalf("Delete left %s", e.AppendJSON(nil))
		}
	})
}
