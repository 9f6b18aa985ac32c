package settings_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

func environment(name string) (string, bool) {
	value, ok := map[string]string{"N": "42", "EMPTY": "", "YES": "true", "SLY": "a, b: {c} # ${N}", "NULL": "null"}[name]
	return value, ok
}

// decode fills target from text, and returns the problems, one a line.
func decode(text string, target any) string {
	root, problems := settings.Read([]byte(text), environment)
	if root != nil {
		d := settings.Decoder{Dir: "/etc/m[1]", Root: root, Problems: problems}
		d.Decode(root, settings.Scope{Place: root.Place}, target)
		problems = d.Problems
	}
	var lines []string
	for _, p := range problems {
		if p.Subject != "" {
			p.Text = p.Subject + ": " + p.Text
		}
		lines = append(lines, fmt.Sprintf("%d:%d: %s", p.Line, p.Column, p.Text))
	}
	return strings.Join(lines, "\n")
}

type anything struct {
	V any `yaml:"v"`
	W any `yaml:"w"`
}

type object = component.Mapping[string, any]

func checkValues(t *testing.T, cases map[string]any) {
	t.Helper()
	for text, want := range cases {
		var got anything
		if problems := decode(text, &got); problems != "" || !reflect.DeepEqual(got.V, want) {
			t.Errorf("%q: got %#v, want %#v\n%s", text, got.V, want, problems)
		}
	}
}

func checkProblems[S any](t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := decode(text, new(S)); got != want {
			t.Errorf("%.60q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestUntypedValuesKeepWhatWasWritten(t *testing.T) {
	checkValues(t, map[string]any{
		"v:": nil, "v: ~": nil, "v: true": true, "v: no": "no", "v: -3": int64(-3), "v: 0x10": int64(16),
		"v: 1.5": 1.5, "v: 1e3": 1000.0, "v: '3'": "3", "v: !!str 3": "3", "v: 2026-12-25": "2026-12-25",
		"v: 007": "007", "v: 99999999999999999999": "99999999999999999999", "v: 9007199254740993": int64(9007199254740993),
		"v: |\n  a\n":                  "a\n",
		"v: {z: [127.0.0.1:9092], a:}": object{{Key: "z", Value: []any{"127.0.0.1:9092"}}, {Key: "a"}},
	})
}

func TestEnvironmentIsPutInsideValues(t *testing.T) {
	checkValues(t, map[string]any{
		"v: ${N}": int64(42), "v: '${N}'": "42", "v: a${N}b${N}": "a42b42", "v: ${EMPTY}": "", "v: ${NULL}": "null",
		"v: ${UNSET:-x y}": "x y", "v: ${EMPTY:-x}": "x", "v: ${N:-x}": int64(42), "v: ${UNSET:-}": "",
		"v: ${UNSET:-a-%{b}}c":  "a-%{b}c",
		"v: ${SLY}":             "a, b: {c} # ${N}",
		"v: $${N} $$ $N":        "${N} $$ $N",
		"v: ${n} ${1} ${Name}":  "${n} ${1} ${Name}",
		"v: {'${N}': 1}":        object{{Key: "${N}", Value: int64(1)}},
		"v: 1 # ${UNSET} is ok": int64(1),
	})
	checkProblems[anything](t, map[string]string{
		"v: ${UNSET}":    "1:4: v: the environment variable UNSET is not set: set it, or write ${UNSET:-default}",
		"v: ${N":         "1:4: v: write ${N} or ${N:-default}, or $${ for the text itself",
		"v: ${N:x}":      "1:4: v: write ${N} or ${N:-default}, or $${ for the text itself",
		"v: ${A:-${N}}x": "1:4: v: write ${A} or ${A:-default}, or $${ for the text itself",
	})
}

func TestAliasesAndMergeKeysAreResolved(t *testing.T) {
	checkValues(t, map[string]any{
		"w: &a [x]\nv: *a": []any{"x"},
		"w: [&a {k: a, l: a}, &b {l: b, m: b}]\nv: {<<: [*a, *b], k: own}": object{
			{Key: "k", Value: "own"}, {Key: "l", Value: "a"}, {Key: "m", Value: "b"},
		},
	})
}

func TestEncodingsAndLineEndsReadLikeACleanFile(t *testing.T) {
	const text = "# é\r\nv: |\r\n  é\r\n  b\r\n"
	cases := map[string]any{text: "é\nb\n", "\ufeff" + text: "é\nb\n", "---\nv: a\n---\n": "a"}
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		cases[wide] = "é\nb\n"
	}
	checkValues(t, cases)
}

func TestBadYAMLIsExplained(t *testing.T) {
	checkProblems[anything](t, map[string]string{
		"v: {a: ${N}}":         "1:8: invalid YAML: this value needs quotes: '${N}'",
		"v: ['${N}', a-%{b}]":  "1:13: invalid YAML: this value needs quotes: 'a-%{b}'",
		"v: %{host}":           "1:4: invalid YAML: this value needs quotes: '%{host}'",
		"v: [*.log]":           "1:5: invalid YAML: this value needs quotes: '*.log'",
		"v: [/a/{b,c}.log]":    "1:5: invalid YAML: this value needs quotes: '/a/{b,c}.log'",
		"v: *log":              "1:4: invalid YAML: unknown anchor 'log' referenced (if this is text, write it in quotes)",
		"v: !ok":               "1:4: v: a value that starts with '!' is a YAML tag: write it in quotes",
		`v: "\d"`:              "1:5: invalid YAML: found unknown escape character (in single quotes, a backslash is itself)",
		"v: a ? b : c":         `1:10: invalid YAML: mapping values are not allowed in this context (check the indentation, and put a value that contains ": " in quotes)`,
		"v: [a\nw: b":          "2:2: invalid YAML: did not find expected ',' or ']' while parsing a flow sequence that starts on line 1",
		"v:\n  a: 1\n \tb: 2":  "3:2: YAML does not allow tabs for indentation: use spaces",
		"v: 1\nw: 2\nv: 3":     `3:1: the key "v" is repeated: it is first on line 1`,
		"v: 1\n---\nv: 2":      "2:1: a second YAML document starts here: a file holds only one",
		"%YAML 1.2\n---\nv: 1": "1:1: a configuration has no %YAML line: remove it",
		"v: &a [*a]":           "1:8: v: the alias *a is inside its own anchor",
		"v: {<<: a}":           `1:4: v: << merges mappings, not "a"`,
		"[a]: b":               "1:1: a key is plain text of at most 256 bytes: if it has punctuation, write it in quotes",
		"v: 1\nw: é\xe9":       "2:5: the file is not valid UTF-8: save it in that encoding",
		"v: \x00":              "1:4: YAML does not allow the control character U+0000",
	})
}

func TestRunawayFilesAreRefused(t *testing.T) {
	bomb, chain := "a0: &a0 [x, x]\n", "a0: &a0 []\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	const deep, many = "values are nested more than 32 deep", "the file has more than 20000 values, counting those that aliases stand for"
	for text, want := range map[string]string{
		bomb: many, chain: deep,
		"v: &a " + strings.Repeat("x", 500_000) + "\nw: [*a, *a, *a]": many,
		strings.Repeat("- a\n", 30_000):                               many,
		strings.Repeat("[", 40) + strings.Repeat("]", 40):             deep,
		strings.Repeat("[", settings.MaxFileSize):                     deep,
		strings.Repeat("- ", settings.MaxFileSize/2):                  deep,
		strings.Repeat(" ", settings.MaxFileSize+1):                   "the file is larger than 1 MiB, the limit for a configuration",
	} {
		if root, problems := settings.Read([]byte(text), environment); root != nil || len(problems) != 1 || problems[0].Text != want {
			t.Errorf("%.30q: got %v, want %s", text, problems, want)
		}
	}
}
