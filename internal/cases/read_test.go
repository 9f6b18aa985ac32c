package cases

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-io/millrace/internal/config"
)

var mistakes = map[string]string{
	`input: a`:                                     `c.test.yaml:1:8: case "x": it expects nothing`,
	`input: a, expect: {}`:                         "it expects nothing",
	`inptu: a`:                                     `c.test.yaml:1:18: case "x": unknown setting "inptu" (did you mean "input"?)`,
	`expect: {otu: []}`:                            `there is no sink "otu" (did you mean "out"?)`,
	`expect: {dead_letters: []}`:                   "beside expect",
	`expect: {out: }`:                              "write [] for no events",
	`expect: {out: {status: 200}}`:                 "write an event as an item of a list",
	`expect: {out: {count: 1, events: []}}`:        "either events or count",
	`expect: {out: {count: 1, order: any}}`:        "not for a count",
	`expect: {out: [[a]]}`:                         "expected a line of text, or a mapping",
	`steps: [flsuh]`:                               `did you mean "flush"`,
	`steps: [{restart: true}]`:                     "the word alone",
	`steps: [{input: a, advance: 1s}]`:             "start each with a dash",
	`steps: [{advance: 5}]`:                        "needs a unit",
	`steps: [{advance: 1s, partition: 1}]`:         "beside input or file",
	`start: 2261-01-01, steps: [{advance: 3000d}]`: "past the year 2261",
	`start: yesterday`:                             "is not a time",
	`input: a, to: inn`:                            `there is no spout "inn" (did you mean "in"?)`,
	`input: a, topic: other`:                       `no spout reads "other"`,
	`input: a, partition: 5000`:                    "at most 1023",
	`input: [{status: 200}]`:                       `unknown setting "status"`,
	`file: missing.log`:                            "no such file",
	`file: .`:                                      "not a regular file",
}

func TestAMistakeIsReportedWithItsPlaceAndRemedy(t *testing.T) {
	for body, want := range mistakes {
		wantFailure(t, topologyOf(parseJSON, raw), "cases: {name: x, "+body+"}", want)
	}
	wantFailure(t, agentOf("", raw), "cases: [&a {name: x, expect: {out: []}}, *a]", "its own name")
	wantFailure(t, agentOf("", raw), "cases: []", "must not be empty")
}

func TestOnlyTheVariablesThatACaseNeedsMustBeSet(t *testing.T) {
	const configuration = `
kafka: {brokers: '${NO_BROKERS}', sasl: {mechanism: plain, username: u, password: '${NO_PASSWORD}'}}
sources: {app: {type: stdin, fields: {zone: '${NO_ZONE}'}}}
sinks:
  out: {type: kafka, topic: 'logs-${NO_STAGE}-${NO_TEAM}', encoding: json}
  hook: {type: http, url: '${NO_HOOK}', token: '${NO_TOKEN}', format: ndjson}
`
	const cases = "cases: {name: x, input: a, expect: {out: [{zone: eu}], hook: [{message: a}]}}"
	wantFailure(t, configuration, cases, "NO_ZONE is not set")
	wantPass(t, configuration, "env: {NO_ZONE: eu}\n"+cases)
	for _, name := range []string{"NO_ZONE", "NO_HOOK"} {
		if _, set := os.LookupEnv(name); set {
			t.Errorf("%s is still set", name)
		}
	}
	wantPass(t, agentOf("", "type: http, url: 'https://${NO_HOST}:8/${NO_PATH}'"), "cases: {name: x, input: a, expect: {out: a}}")
}

func TestTheCasesAreFoundBesideTheirConfiguration(t *testing.T) {
	dir := write(t, "a.yml", agentOf("", raw), "a.test.yaml", "", "b.yaml", agentOf("", raw), "own.yaml", "cases: []", "conf.d.test.yaml", "")
	if err := os.Mkdir(filepath.Join(dir, "conf.d"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for path, want := range map[string]string{"a.yml": "a.test.yaml", "a.test.yaml": "a.test.yaml", "own.yaml": "own.yaml", "conf.d/": "conf.d.test.yaml", "b.yaml": ""} {
		if got, err := Find(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q and %v, want %q", path, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for body := range mistakes {
		f.Add("cases: {name: x, " + body + "}")
	}
	path, components := filepath.Join(write(f, "c.yaml", topologyOf(parseJSON, raw)), "c.test.yaml"), catalog(f)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parse(path, []byte(text), components)
		if problems, _ := errors.AsType[config.Problems](err); len(problems) == 0 && (file == nil || len(file.Cases) == 0) {
			t.Errorf("got neither cases nor problems: %v", err)
		}
	})
}
