package set_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
	"github.com/millrace-io/millrace/processors/set"
)

func run(t *testing.T, settings string) (event.Event, error) {
	t.Helper()
	b := processortest.Lines(`{"n":2}`)
	b.At(0).SetKey([]byte("old"))
	if err := processortest.Run(t, processortest.Open(t, parse.Definition(), "format: json"), b); err != nil {
		t.Fatal(err)
	}
	return b.At(0), processortest.Run(t, processortest.Open(t, set.Definition(), settings), b)
}

func TestSetGivesFieldsTheirValues(t *testing.T) {
	for _, c := range []struct{ name, settings, want string }{
		{"later ones see earlier ones", `fields: {z: n * 2, a: z + 1, n: a}`, `{"n":5,"z":4,"a":5}`},
		{"names are paths", `fields: {user.id: n, "user.tags[0]": '"x"'}`, `{"n":2,"user":{"id":2,"tags":["x"]}}`},
		{"a bare word is a field", `fields: {env: prod, real: '"prod"', i: 1, yes: true}`, `{"n":2,"env":null,"real":"prod","i":1,"yes":true}`},
		{"values are constants", `values: {env: prod, x: {b: [1, 1.5, null], a: true}}`, `{"n":2,"env":"prod","x":{"b":[1,1.5,null],"a":true}}`},
		{"values come first", `fields: {b: a + "!"}, values: {a: hi}`, `{"n":2,"a":"hi","b":"hi!"}`},
		{"a new body shows in JSON", `fields: {body: '"n is " + string(n)'}`, `{"n":2,"message":"n is 2"}`},
		{"a body that is no string is JSON", `fields: {body: '{a: n}'}`, `{"n":2,"message":"{\"a\":2}"}`},
		{"time is the event's", `fields: {time: 'time + duration("1h")'}`, `{"time":"2026-03-04T06:06:07Z","n":2}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if e, err := run(t, c.settings); err != nil || processortest.JSON(e) != c.want {
				t.Errorf("got %s, %v; want %s", processortest.JSON(e), err, c.want)
			}
		})
	}
}

func TestKeyIsTheEventsAndNullRemovesIt(t *testing.T) {
	for settings, want := range map[string][]byte{
		`fields: {key: n}`: []byte("2"), `fields: {key: key + "er"}`: []byte("older"), `values: {key: ""}`: {}, `fields: {key: gone}`: nil,
	} {
		e, err := run(t, settings)
		if got := e.Key(); err != nil || string(got) != string(want) || (got == nil) != (want == nil) || processortest.JSON(e) != `{"n":2}` {
			t.Errorf("%s: got key %#v in %s, %v", settings, got, processortest.JSON(e), err)
		}
	}
}

func TestAFailureUndoesTheEarlierAssignments(t *testing.T) {
	for last, want := range map[string]string{
		`b: n + "x"`: "cannot set b: column 3", `n.x: 1`: "cannot set n.x", `time: n`: "use date()", `body: gone`: "?? body",
	} {
		e, err := run(t, `fields: {a: 1, key: 1, `+last+`}`)
		if err == nil || !strings.Contains(err.Error(), want) || processortest.JSON(e) != `{"n":2}` || string(e.Key()) != "old" {
			t.Errorf("%s: got %s, %v", last, processortest.JSON(e), err)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, set.Definition(), map[string]string{
		``:                                 "needs fields",
		`values: {time: now}`:              "never a time",
		`values: {body: null}`:             "cannot be null",
		`defaults: {a: 1}, values: {a: 2}`: "always overwrites it",
		`fields: {a: nope(1)}`:             "unknown function nope",
	})
}

func TestFieldUseNamesInputsAndTargets(t *testing.T) {
	use := processortest.FieldUse(t, set.Definition(), `values: {env: prod}, fields: {user.id: a + b, key: body}`)
	if got := fmt.Sprint(use); got != "{[a b body] [env user key] []}" {
		t.Errorf("got %s", got)
	}
}

func TestConstantsAndCopiesAllocateNothing(t *testing.T) {
	p := processortest.Open(t, set.Definition(), `values: {env: prod}, fields: {key: env, slow: took > 1}`)
	processortest.AllocatesNothing(t, p, processortest.Lines("a", "b"))
}

func TestDefaultsFillOnlyWhatIsMissing(t *testing.T) {
	const settings = `defaults: {n: 1, env: prod, key: k}`
	if e, err := run(t, settings); err != nil || !strings.Contains(processortest.JSON(e), `"n":2,"env":"prod","key":"k"`) || string(e.Key()) != "old" {
		t.Errorf("got %s, %v", processortest.JSON(e), err)
	}
	processortest.AllocatesNothing(t, processortest.Open(t, set.Definition(), settings), processortest.Lines("a", "b"))
}
