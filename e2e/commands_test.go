package e2e

import (
	"regexp"
	"strings"
	"testing"
)

func TestEveryMistakeIsReportedAtOnceByCheckAndAtStart(t *testing.T) {
	t.Parallel()
	f := embeddedKafka(t).folder()
	f.write("agent.yaml", `kafka: {brokers: '${BROKERS}'}
sources:
  app:
    type: file
    paths: app.log
    processors: [{type: filter, keep: 'status >'}]
sinks:
  out:
    type: kafka
    topic: logs
    compressoin: gzip
    max_in_flight: perhaps
    from: ap
`)
	f.write("topology.yaml", `name: test
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: logs}
bolts:
  a: {type: filter, from: [logs, b], keep: status > 1}
  b: {type: filter, from: a, keep: status > 2}
sinks:
  out: {type: stdot, from: b}
`)
	for file, c := range map[string]struct {
		daemon *process
		want   []string
	}{
		"agent.yaml": {f.agent(), []string{
			"agent.yaml:6:", "agent.yaml:11:5:", `did you mean "compression"`, "agent.yaml:12:20:", "agent.yaml:13:11:", `did you mean "app"`,
		}},
		"topology.yaml": {f.topology(), []string{"topology.yaml:6:3:", "a -> b -> a", "topology.yaml:9:15:", `did you mean "stdout"`}},
	} {
		check := f.command("millrace", "check", file).run(2)
		wantText(t, check.stderr.String(), c.want...)
		wantLines(t, check.stdout.lines())
		wantLines(t, c.daemon.run(2).stderr.lines(), check.stderr.lines()...)
	}
}

func TestCheckPrintsGuaranteesNeedsAndWarningsWithoutTheNetwork(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	f := kafka.folder()
	f.write("topology.yaml", kafkaToStdout)
	f.write("agent.yaml", strings.Replace(fileToKafka, "app.log", "app.log, fields: {app: shop}", 1))
	agent := f.command("millrace", "check", "agent.yaml").run(0)
	wantText(t, agent.stdout.String(), f.path("millrace-data"), "at least once, each log in order", "on_error: dead-letter", "topic logs  Write")
	wantText(t, agent.stderr.String(), "agent.yaml:5:", "warning: ", "reach no sink")

	topology := f.command("millrace", "check", "topology.yaml").run(0)
	wantText(t, topology.stdout.String(), "at least once", "group test", "topic logs", "topic test-dead-letter")
	wantLines(t, topology.stderr.lines())
	if kafka.wasUsed() {
		t.Error("check has connected to Kafka")
	}
}

func TestWrongUsageExitsWith2AndSaysWhatToDo(t *testing.T) {
	t.Parallel()
	_, f := pipeline(t)
	for line, want := range map[string]string{
		"millrace agnet":                                   "Did you mean this?\n\tagent",
		"millrace agent":                                   "millrace agent -c FILE",
		"millrace agent agent.yaml":                        "millrace agent -c agent.yaml",
		"millrace agent -c agent.yaml once":                `unexpected argument "once"`,
		"millrace agent -c agent.yaml --onec":              "See 'millrace agent --help'",
		"millrace agent -c agent.yaml --timeout 1s":        "--timeout goes with --once",
		"millrace agent -c agent.yaml --once --timeout 30": "missing unit",
		"millrace agent -c agent.yaml --log-level loud":    "debug, info, warn or error",
		"millrace agent -c absent.yaml":                    "absent.yaml: cannot read the file",
		"millrace agent -c topology.yaml":                  "run it with millrace-topology",
		"millrace check":                                   "millrace check FILE",
		"millrace broker --listen 9092":                    "host:port",
		"millrace broker --listen 127.0.0.1:kafka":         "host:port",
		"millrace demo absent.log":                         "absent.log: no such file",
		"millrace demo .":                                  "is not a file",
		"millrace-topology":                                "millrace-topology -c FILE",
		"millrace-topology chekc topology.yaml":            `unknown command "chekc"`,
		"millrace-topology topology.yaml":                  "millrace-topology -c topology.yaml",
		"millrace-topology -c agent.yaml":                  "run it with millrace agent",
	} {
		words := strings.Fields(line)
		p := f.command(words[0], words[1:]...).run(2)
		wantText(t, p.stderr.String(), want)
		wantLines(t, p.stdout.lines())
	}
}

func TestHelpAndVersionGoToStandardOutput(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for binary, want := range map[string][]string{
		"millrace":          {"Exit status", "agent", "check", "demo", "broker"},
		"millrace-topology": {"Exit status", "--config", "--once", "--timeout"},
	} {
		wantText(t, f.command(binary, "--help").run(0).stdout.String(), want...)
		version := f.command(binary, "--version").run(0).stdout.String()
		if !regexp.MustCompile(`^` + binary + ` \S+ \(go\S+, \w+/\w+, sarama v\S+\)\n$`).MatchString(version) {
			t.Errorf("the version is %q", version)
		}
	}
}
