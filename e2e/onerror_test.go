package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const goodBadGood = "{\"n\":1}\nbad\n{\"n\":2}\n"

// parsing is a daemon of either kind that parses goodBadGood as JSON, and prints it.
type parsing struct {
	configure func(onError string)
	prepare   func(flags ...string) *process
	letters   func() []string
	// badAt is where the bad line starts: a byte of the file, or an offset of the partition.
	badAt int64
}

func agentLetters(f *folder) (letters []string) {
	paths, err := filepath.Glob(f.path("millrace-data/dead-letters/*.ndjson"))
	must(f.t, err)
	for _, path := range paths {
		letters = append(letters, wholeLines(f.read(strings.TrimPrefix(path, f.dir)))...)
	}
	return letters
}

func parsingAgent(t *testing.T) parsing {
	f := newFolder(t)
	f.write("app.log", goodBadGood)
	return parsing{
		configure: func(onError string) {
			f.write("agent.yaml", fmt.Sprintf(`
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: json, %s}]}
sinks:
  out: {type: stdout, encoding: json}
`, onError))
		},
		prepare: f.agent, letters: func() []string { return agentLetters(f) }, badAt: 8,
	}
}

func parsingTopology(t *testing.T) parsing {
	kafka := embeddedKafka(t)
	kafka.produce(kafka.createTopic("logs", 1), goodBadGood)
	kafka.createTopic("test-dead-letter", 1)
	f := kafka.folder()
	return parsing{
		configure: func(onError string) {
			f.write("topology.yaml", strings.Replace(kafkaToStdout, "stdout", "stdout, encoding: json", 1)+
				fmt.Sprintf("bolts:\n  parse: {type: parse, from: logs, format: json, %s}\n", onError))
		},
		prepare: f.topology, letters: func() []string { return kafka.lines("test-dead-letter") }, badAt: 1,
	}
}

// want runs the daemon with --once, and checks what it prints and whether it writes the dead letter.
func (p parsing) want(t *testing.T, onError string, letter bool, printed ...string) {
	t.Helper()
	p.configure(onError)
	var got []string
	for _, line := range p.prepare("--once").run(0).stdout.lines() {
		var e struct {
			N       int
			Message string
			Error   string `json:"_error"`
		}
		must(t, json.Unmarshal([]byte(line), &e))
		if e.Error != "" {
			got = append(got, "marked "+e.Message)
		} else {
			got = append(got, fmt.Sprint(e.N))
		}
	}
	wantLines(t, got, printed...)
	wantLines(t, p.prepare("--once").run(0).stdout.lines())
	if letter {
		wantLetter(t, p.letters(), "bad", "not JSON", p.badAt)
	} else {
		wantLines(t, p.letters())
	}
}

func wantLetter(t *testing.T, letters []string, body, reason string, start int64) {
	t.Helper()
	if len(letters) != 1 {
		t.Fatalf("got the dead letters %.300q, want one", letters)
	}
	var letter struct {
		Body, Reason string
		Origin       struct {
			Log   string
			Start int64
		}
	}
	must(t, json.Unmarshal([]byte(letters[0]), &letter))
	if letter.Body != body || !strings.Contains(letter.Reason, reason) || !strings.Contains(letter.Origin.Log, "log") || letter.Origin.Start != start {
		t.Errorf("got the dead letter %.600s, want %.20q from %d, because of %q", letters[0], body, start, reason)
	}
}

// runOnError runs a daemon to its end, which a retry never reaches unaided, and returns its log.
func runOnError(p *process, onError string, status int) string {
	p.t.Helper()
	if p.start(); strings.HasSuffix(onError, "retry") {
		p.awaitLog("it is retried")
		p.stop(syscall.SIGTERM, status)
	}
	return p.wait(status).stderr.String()
}

func TestOnErrorSaysWhatBecomesOfALineThatDoesNotParse(t *testing.T) {
	t.Parallel()
	// Both leave the position where it was, so the next run meets the line again.
	halts := func(onError string) func(*testing.T, parsing) {
		return func(t *testing.T, p parsing) {
			p.configure(onError)
			wantText(t, runOnError(p.prepare("--once"), onError, 1), "not JSON", onError)
			p.want(t, "on_error: pass", false, "1", "marked bad", "2")
		}
	}
	cases := map[string]func(*testing.T, parsing){
		"pass":        func(t *testing.T, p parsing) { p.want(t, "on_error: pass", false, "1", "marked bad", "2") },
		"skip":        func(t *testing.T, p parsing) { p.want(t, "on_error: skip", false, "1", "2") },
		"dead-letter": func(t *testing.T, p parsing) { p.want(t, "on_error: dead-letter", true, "1", "2") },
		"stop":        halts("on_error: stop"),
		"retry":       halts("on_error: retry"),
	}
	for name, test := range cases {
		for daemon, prepare := range map[string]func(*testing.T) parsing{"agent": parsingAgent, "topology": parsingTopology} {
			t.Run(name+"/"+daemon, func(t *testing.T) {
				t.Parallel()
				test(t, prepare(t))
			})
		}
	}
}

func TestByDefaultAnAgentPassesAndATopologyDeadLetters(t *testing.T) {
	t.Parallel()
	parsingAgent(t).want(t, "", false, "1", "marked bad", "2")
	parsingTopology(t).want(t, "", true, "1", "2")
}

func TestOnErrorSaysWhatBecomesOfAnEventThatASinkRejects(t *testing.T) {
	t.Parallel()
	for onError, status := range map[string]int{"dead-letter": 0, "skip": 0, "stop": 1, "retry": 1} {
		t.Run(onError, func(t *testing.T) {
			t.Parallel()
			kafka := embeddedKafka(t)
			kafka.createTopic("logs", 1)
			f := kafka.folder()
			f.write("app.log", goodBadGood)
			configure := func(key string) {
				f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: json}]}
sinks:
  out: {type: kafka, topic: logs, key: '%s', on_error: %s}
`, key, onError))
			}
			configure("%{n}")
			wantText(t, runOnError(f.agent("--once"), onError, status), "the event at 8 in", `"out"`)
			wantLines(t, kafka.lines("logs"), `{"n":1}`, `{"n":2}`)
			if onError == "dead-letter" {
				wantLetter(t, agentLetters(f), "bad", "%{n", 8)
			} else {
				wantLines(t, agentLetters(f))
			}

			configure("%{n:-none}")
			f.agent("--once").run(0)
			if again := slices.Contains(kafka.lines("logs"), "bad"); again != (status == 1) {
				t.Errorf("the rejected event was read again: %t", again)
			}
		})
	}
}

func TestAPositionWaitsForItsDeadLetter(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", strings.Replace(fileToStdout, "app.log", "app.log, processors: [{type: parse, format: json, on_error: dead-letter}]", 1))
	f.write("app.log", goodBadGood)
	f.write("millrace-data/dead-letters", "a file where the folder belongs")
	wantText(t, f.agent("--once", "--timeout", "6s").run(1).stderr.String(), "write dead letters")

	must(t, os.Remove(f.path("millrace-data/dead-letters")))
	wantLines(t, f.agent("--once").run(0).stdout.lines(), `{"n":1}`, `{"n":2}`)
	wantLetter(t, agentLetters(f), "bad", "not JSON", 8)
}
