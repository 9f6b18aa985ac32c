package selection_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
	"github.com/millrace-io/millrace/processors/selection"
)

func parsed(t *testing.T, lines ...string) *event.Batch {
	b := processortest.Lines(lines...)
	if err := processortest.Run(t, processortest.Open(t, parse.Definition(), "format: json"), b); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestSelectShapesTheFields(t *testing.T) {
	const user = `{"a":1,"user":{"id":7,"password":"x"}}`
	for _, c := range []struct{ name, settings, in, want string }{
		{"keep removes the rest", `keep: [a, gone]`, user, `{"a":1}`},
		{"keep reaches into objects", `keep: [user.id, a.b]`, user, `{"user":{"id":7}}`},
		{"keep leaves no empty shell", `keep: user.name`, user, `{}`},
		{"keeping the whole wins over a part", `keep: [user.id, user]`, user, `{"user":{"id":7,"password":"x"}}`},
		{"a kept item keeps its index", `keep: "l[1].a"`, `{"l":[1,{"a":2,"b":3},4]}`, `{"l":[null,{"a":2}]}`},
		{"a name with dots stays flat", `keep: [kafka.offset, 'm["a.b"]']`, `{"kafka.offset":1,"kafka.topic":2,"m":{"a.b":1,"a":2}}`, `{"kafka.offset":1,"m":{"a.b":1}}`},
		{"drop reaches into objects", `drop: [a, user.password, gone.x]`, user, `{"user":{"id":7}}`},
		{"indexes are those before any drop", `drop: ["l[0]", "l[1]", "l[1]", "l[2].a"]`, `{"l":[0,1,{"a":1},3]}`, `{"l":[{},3]}`},
		{"drop trims what is kept", `keep: user, drop: user.password`, user, `{"user":{"id":7}}`},
		{"renames swap", `rename: {a: b, b: a}`, `{"a":1,"b":2}`, `{"b":1,"a":2}`},
		{"a missing field is not renamed", `rename: {gone: a}`, `{"a":1}`, `{"a":1}`},
		{"a null is renamed", `rename: {a: b}`, `{"a":null}`, `{"b":null}`},
		{"renames move between levels", `rename: {user.id: id, a: a.n}`, user, `{"user":{"password":"x"},"id":7,"a":{"n":1}}`},
		{"what is renamed is kept", `keep: a, rename: {user.id: id}`, user, `{"a":1,"user":{},"id":7}`},
		{"a rename does not save what is dropped", `drop: user.password, rename: {user: u}`, user, `{"a":1,"u":{"id":7}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := parsed(t, c.in, c.in)
			err := processortest.Run(t, processortest.Open(t, selection.Definition(), c.settings), b)
			for i := range b.Len() {
				if got := processortest.JSON(b.At(i)); err != nil || got != c.want {
					t.Errorf("got %s, %v; want %s", got, err, c.want)
				}
			}
		})
	}
}

func TestFieldsCommonToTheBatchAreSelectedToo(t *testing.T) {
	b := parsed(t, `{"a":1}`)
	for _, name := range []string{"host", "file", "source"} {
		b.SetCommon(name, event.String(name))
	}
	err := processortest.Run(t, processortest.Open(t, selection.Definition(), `keep: source, rename: {host: node}`), b)
	if got := processortest.JSON(b.At(0)); err != nil || got != `{"source":"source","node":"host"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestARenameIntoANumberFailsAndLosesNothing(t *testing.T) {
	b := parsed(t, `{"a":1,"b":2}`)
	err := processortest.Run(t, processortest.Open(t, selection.Definition(), `rename: {a: b.x}`), b)
	if got := processortest.JSON(b.At(0)); err == nil || !strings.Contains(err.Error(), "cannot set b.x") || got != `{"a":1,"b":2}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestSettingsWithoutEffectAreRefused(t *testing.T) {
	processortest.Refuses(t, selection.Definition(), map[string]string{
		``:                        "needs keep, drop or rename",
		`keep: a, drop: a`:        "also kept or renamed",
		`drop: a, rename: {a: b}`: "also kept or renamed",
		`keep: a, drop: b`:        "has removed b already",
	})
}

func TestFieldUseNamesWhatGoesAndComes(t *testing.T) {
	use := processortest.FieldUse(t, selection.Definition(), `keep: u, drop: u.p, rename: {a: b}`)
	if got := fmt.Sprint(use); got != "{[a] [b] [* u a]}" {
		t.Errorf("got %s", got)
	}
}

func TestKeepingAndRenamingAllocateNothing(t *testing.T) {
	p := processortest.Open(t, selection.Definition(), `keep: [a, user.id], rename: {b: c}`)
	processortest.AllocatesNothing(t, p, parsed(t, `{"a":1,"b":2,"x":3,"user":{"id":7,"name":"ann"}}`))
}
