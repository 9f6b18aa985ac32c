package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// processorsBothWays runs a chain of processors over some lines, in the agent and as bolts, each into
// real Kafka. It checks what arrives there, and the dead letters.
func processorsBothWays(t *testing.T, input, encoding string, chain []string, check func(t *testing.T, lines, letters []string)) {
	t.Run("agent", func(t *testing.T) {
		t.Parallel()
		kafka := realKafka(t)
		f, out := kafka.folder(), kafka.createTopic(unique("processed"), 1)
		f.write("app.log", input)
		f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log, channels: buffer, processors: [{%s}]}
channels:
  buffer: {type: disk}
sinks:
  out: {type: kafka, channel: buffer, topic: %s, encoding: %s}
`, strings.Join(chain, "}, {"), out, encoding))
		f.agent("--once").run(0)
		f.agent("--once").run(0)
		check(t, kafka.lines(out), agentLetters(f))
	})
	t.Run("bolts", func(t *testing.T) {
		t.Parallel()
		kafka, name := realKafka(t), unique("processors")
		f, in, out := kafka.folder(), kafka.createTopic(name+"-in", 1), kafka.createTopic(name+"-out", 1)
		letters := kafka.createTopic(name+"-dead-letter", 1)
		kafka.produce(in, input)
		bolts := ""
		for i, settings := range chain {
			bolts += fmt.Sprintf("  step%d: {from: step%d, %s}\n", i+1, i, settings)
		}
		f.write("topology.yaml", fmt.Sprintf(`
name: %s
kafka: {brokers: '${BROKERS}'}
spouts:
  step0: {topics: %s}
bolts:
%ssinks:
  out: {type: kafka, from: step%d, topic: %s, encoding: %s}
`, name, in, bolts, len(chain), out, encoding))
		f.topology("--once").run(0)
		check(t, kafka.lines(out), kafka.lines(letters))
	})
}

// processorsLines returns a line of a format for each number from 1 to n.
func processorsLines(n int, format string) string {
	var text []byte
	for i := 1; i <= n; i++ {
		text = fmt.Appendf(text, format+"\n", i)
	}
	return string(text)
}

func TestSplitDeliversEachPartOnceAndInOrder(t *testing.T) {
	t.Parallel()
	const lines = 10_000
	var input []byte
	for n := 1; n <= 3*lines; n += 3 {
		input = fmt.Appendf(input, `["n=%d msg=hello;n=%d msg=hello", "n=%d msg=hello"]`+"\n", n, n+1, n+2)
		if n == lines {
			input = append(input, `["cut", "off`+"\n"...)
		}
	}
	chain := []string{`type: split, by: items, on_error: dead-letter`, `type: split, separator: ;`}
	processorsBothWays(t, string(input), "raw", chain, func(t *testing.T, got, letters []string) {
		wantExactly(t, got, 1, 3*lines)
		if len(letters) != 1 || !strings.Contains(letters[0], "not JSON") {
			t.Errorf("got the letters %q", letters)
		}
	})
}

func TestCSVAndGrokGiveTypedFields(t *testing.T) {
	t.Parallel()
	const input = "\ufeffat,request\r\n2026-12-25 10:00:00,\"GET /a,b 200\"\r\n\r\n2026-12-25 10:00:01,\"said \"\"hi\"\"\"\r\n"
	processorsBothWays(t, input, "json", []string{
		`type: parse, format: csv, columns: [at, request], time_field: at`,
		`type: parse, format: grok, field: request, pattern: ['%{URIPATH:[http][path]} %{INT:http.status:int}', '%{QS:said}']`,
		`type: select, keep: [http, said]`,
	}, func(t *testing.T, got, letters []string) {
		wantLines(t, got, `{"time":"2026-12-25T10:00:00Z","http":{"path":"/a,b","status":200}}`, `{"time":"2026-12-25T10:00:01Z","said":"\"hi\""}`)
		wantLines(t, letters)
	})
}

func TestMaskedSecretsReachKafkaInNeitherEncoding(t *testing.T) {
	t.Parallel()
	input := processorsLines(1000, `{"n":%d,"user":{"mail":["ann@example.com"],"password":"hunter2"},"card":4111111111111111,"m":"tried hunter2"}`)
	chain := []string{`type: parse, format: json`, `type: replace, mask: [email, card, token]`}
	for _, encoding := range []string{"raw", "json"} {
		t.Run(encoding, func(t *testing.T) {
			processorsBothWays(t, input, encoding, chain, func(t *testing.T, got, _ []string) {
				if len(got) != 1000 {
					t.Fatalf("got %d lines", len(got))
				}
				for i, line := range got {
					if want := fmt.Sprintf(`"n":%d,"user":{"mail":["[email]"],"password":"[token]"},"card":"[card]","m":"tried [token]"}`, i+1); !strings.HasSuffix(line, want) {
						t.Fatalf("got %s", line)
					}
				}
			})
		})
	}
}

func TestTheAgentAndABoltSampleTheSameTraces(t *testing.T) {
	t.Parallel()
	chain := []string{`type: parse, format: logfmt`, `type: sample, one_in: 10, by: n, always: n == "1"`}
	processorsBothWays(t, numbered(1, 49)+numbered(1, 49), "raw", chain, func(t *testing.T, got, _ []string) {
		kept := numbered(1, 1) + numbered(6, 7) + numbered(29, 29) + numbered(36, 36) + numbered(49, 49)
		wantLines(t, got, wholeLines(kept+kept)...)
	})
}

func TestAThrottleLosesNothingUnlessItIsToldToDrop(t *testing.T) {
	t.Parallel()
	for settings, last := range map[string]int{`rate: 20000, burst: 10`: 20_000, `rate: 1, per: 24h, burst: 10, excess: drop`: 10} {
		t.Run(fmt.Sprint(last), func(t *testing.T) {
			processorsBothWays(t, numbered(1, 20_000), "raw", []string{"type: throttle, " + settings}, func(t *testing.T, got, _ []string) {
				wantExactly(t, got, 1, last)
			})
		})
	}
}

func TestLinesThatAThrottleHoldsAtAStopAreSentByTheNextRun(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", strings.Replace(fileToStdout, "app.log", "app.log, processors: [{type: throttle, rate: 1, per: 24h}]", 1))
	f.write("app.log", numbered(1, 1))
	agent := f.agent().start()
	agent.awaitLines(1)
	f.append("app.log", numbered(2, 100))
	agent.awaitLog("over the rate")
	wantExactly(t, agent.terminate().stdout.lines(), 1, 1)

	f.write("agent.yaml", fileToStdout)
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 2, 100)
}

func TestUnwrapTakesOffSpringsAndFlumesHeaders(t *testing.T) {
	t.Parallel()
	input := processorsLines(1000, "\x02\x06app\x08shop\x00\x2e"+"\xff\x01\x01v\x00\x00\x00\x012"+"n=%04d msg=old")
	processorsBothWays(t, input, "raw", []string{
		`type: unwrap, format: flume`, `type: unwrap, format: spring`,
		`type: filter, keep: app == "shop" and v == 2`,
		`type: replace, pattern: '^n=0*(\d+) msg=old', with: 'n=${1} msg=hello', fields: body`,
	}, func(t *testing.T, got, _ []string) { wantExactly(t, got, 1, 1000) })
}
