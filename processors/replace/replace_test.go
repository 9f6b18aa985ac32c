package replace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
	"github.com/millrace-io/millrace/processors/replace"
)

func parsed(t testing.TB, settings string, b *event.Batch) *event.Batch {
	t.Helper()
	if err := processortest.Run(t, processortest.Open(t, parse.Definition(), settings), b); err != nil {
		t.Fatal(err)
	}
	return b
}

func run(t testing.TB, settings string, b *event.Batch) error {
	t.Helper()
	return processortest.Run(t, processortest.Open(t, replace.Definition(), settings), b)
}

func show(e event.Event) string {
	return fmt.Sprintf("%s %s %s", e.Body(), e.Key(), processortest.JSON(e))
}

func TestPatternsAndTextsAreReplacedWhereTheSettingsSay(t *testing.T) {
	for settings, want := range map[string]string{
		`text: x, with: $1`: `{"$1":"$11$1","o":{"l":["$1",12]}} $12 {"x":"$11$1","o":{"l":["$1",12]}}`,
		`pattern: '(?P<d>\d)', with: '<${d}$$>', fields: o`:  `{"x":"x1x","o":{"l":["x",12]}} x2 {"x":"x1x","o":{"l":["x","<1$><2$>"]}}`,
		`text: x, with: '', fields: [key, 'o.l[0]', absent]`: `{"x":"x1x","o":{"l":["x",12]}} 2 {"x":"x1x","o":{"l":["",12]}}`,
		`pattern: '^.*$', with: '', fields: body`:            ` x2 {"x":"x1x","o":{"l":["x",12]}}`,
		`text: x, with: y, except: o`:                        `{"y":"y1y","o":{"l":["y",12]}} y2 {"x":"y1y","o":{"l":["x",12]}}`,
	} {
		b := parsed(t, `format: json`, processortest.Lines(`{"x":"x1x","o":{"l":["x",12]}}`))
		b.At(0).SetKey([]byte("x2"))
		if err := run(t, settings, b); err != nil || show(b.At(0)) != want {
			t.Errorf("%s gives %s, %v", settings, show(b.At(0)), err)
		}
	}
}

func TestMessageIsTheBodyWhereTheJSONEncodingCallsItSo(t *testing.T) {
	const settings = `text: x, with: y, fields: message`
	if b := processortest.Lines("x"); run(t, settings, b) != nil || string(b.At(0).Body()) != "y" {
		t.Errorf("got %s", show(b.At(0)))
	}
	b := parsed(t, `format: json`, processortest.Lines(`{"message":"x"}`, `{"a":"x"}`))
	err := run(t, settings, b)
	if got := show(b.At(0)) + show(b.At(1)); err != nil || got != `{"message":"x"}  {"message":"y"}{"a":"x"}  {"a":"x"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAKeyIsNeitherMadeNorRemoved(t *testing.T) {
	b := processortest.Lines("", "")
	b.At(1).SetKey([]byte("a"))
	if err := run(t, `pattern: 'a*', with: ''`, b); err != nil || b.At(0).Key() != nil || b.At(1).Key() == nil {
		t.Errorf("got the keys %#v and %#v, %v", b.At(0).Key(), b.At(1).Key(), err)
	}
}

func TestATextThatWouldGrowTooMuchFailsUnchanged(t *testing.T) {
	line := strings.Repeat("a", 10_000)
	for _, what := range []string{"text", "pattern"} {
		b := processortest.Lines(line)
		if err := run(t, what+": a, with: "+strings.Repeat("b", 1000), b); !strings.Contains(fmt.Sprint(err), "4 MiB") || string(b.At(0).Body()) != line {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, replace.Definition(), map[string]string{
		``:                                       "exactly one",
		`mask: email, text: a`:                   "exactly one",
		`mask: phone`:                            "card",
		`mask: email, fields: body`:              "a copy would stay",
		`mask: email, except: body`:              "takes fields",
		`text: a`:                                "with: '' removes it",
		`text: a, with: b, fields: c, except: d`: "not both",
		`pattern: '(', with: b`:                  "missing closing )",
		`pattern: '(a)', with: $1x`:              "no group 1x",
		`pattern: '(a)', with: '${2}'`:           "no group 2",
		`pattern: '(a)', with: 'x\1'`:            "write ${1}",
	})
}

func TestFieldUseIsWhatIsEdited(t *testing.T) {
	for settings, want := range map[string]string{`mask: card`: "{[body key *] [body key *] []}", `text: a, with: b, fields: c.d`: "{[c] [c] []}"} {
		if got := fmt.Sprint(processortest.FieldUse(t, replace.Definition(), settings)); got != want {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}
