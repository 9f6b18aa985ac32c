package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

func TestInitWritesAFileThatShipsTheLogs(t *testing.T) {
	t.Parallel()
	kafka, f := realKafka(t), newFolder(t)
	topic := kafka.createTopic(unique("init"), 3)
	f.write("logs/a.log", numbered(1, 50))
	f.write("logs/b.txt", numbered(51, 100))
	f.write("logs/c.out", "not asked for\n")
	f.write("etc/.keep", "")
	done := f.command("millrace", "init", "--paths", "logs/*.{log,json}", "--paths", "logs/b.txt",
		"--brokers", kafka.brokers, "--topic", topic, "-o", "etc/my agent.yaml").run(0)
	wantText(t, done.stderr.String(), "millrace agent -c 'etc/my agent.yaml'")

	f.command("millrace", "agent", "--once", "-c", "etc/my agent.yaml").run(0)
	wantEachOnce(t, kafka.lines(topic), 1, 100)
}

func TestWhatInitCommentsOutIsValidToo(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.setenv("KAFKA_PASSWORD", "secret")
	f.command("millrace", "init", "--paths", "a.log").run(0)
	text := regexp.MustCompile(`(?m)^( *)# (\w+: )`).ReplaceAllString(f.read("agent.yaml"), "$1$2")
	f.write("agent.yaml", strings.Replace(text, "ca_file: ca.pem", "", 1))
	wantText(t, f.command("millrace", "check", "agent.yaml").run(0).stdout.String(), "exactly once")
}

func TestInitKeepsTheUsersTextAsText(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.setenv("APP", "wrong")
	f.dir = f.path("in [x] {y,z}")
	names := []string{`it's "so".log`, "${APP}.log", "$${APP}.log", "%{host}.log", "app[1].log", "a: b, #c.log", "two\nlines.log", `back\slash.log`, "日志.log"}
	args := []string{"init", "--paths", "[old]/*.log", "--data-dir", "${APP}'s", "--topic", "007"}
	f.write("[old]/a.log", numbered(0, 0))
	f.write("app1.log", "not asked for\n")
	for i, name := range names {
		f.write(name, numbered(i+1, i+1))
		args = append(args, "--paths", name)
	}
	f.command("millrace", args...).run(0)
	wantText(t, f.command("millrace", "check", "agent.yaml").run(0).stdout.String(), f.path("${APP}'s"), "007")

	sources, _, _ := strings.Cut(f.read("agent.yaml"), "sinks:")
	f.write("agent.yaml", sources+"sinks: {out: {type: stdout}}")
	wantEachOnce(t, f.agent("--once").run(0).stdout.lines(), 0, len(names))
}

func TestInitRefusesWhatWouldNotWorkAndWritesNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("logs/a.log", "")
	for want, args := range map[string][]string{
		"name the logs":             {"--topic", "logs"},
		"a path cannot be empty":    {"--paths", ""},
		"is a folder":               {"--paths", "logs"},
		"is not a pattern":          {"--paths", "logs/[a.log"},
		"is not UTF-8":              {"--paths", "\xff.log"},
		"write a pattern in quotes": {"--paths", "a.log", "b.log"},
		"has no scheme":             {"--paths", "a.log", "--brokers", "kafka://b:9092"},
		"for a template":            {"--paths", "a.log", "--topic", "logs-%{app}"},
		"cannot be a topic's name":  {"--paths", "a.log", "--topic", "${TOPIC}"},
		"-o names a file":           {"--paths", "a.log", "-o", "logs"},
	} {
		wantText(t, f.command("millrace", append([]string{"init"}, args...)...).run(2).stderr.String(), want)
	}
	initWantNoFile(f)
}

func initWantNoFile(f *folder) {
	f.t.Helper()
	if _, err := os.Stat(f.path("agent.yaml")); err == nil {
		f.t.Errorf("agent.yaml was written:\n%s", f.read("agent.yaml"))
	}
}

func TestInitReplacesAFileOnlyWhenToldTo(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	mine := strings.Repeat("mine\n", 1000)
	f.write("agent.yaml", mine)
	flags := []string{"--paths", "a.log", "--brokers", "b", "--topic", "t"}
	wantText(t, f.command("millrace", slices.Concat([]string{"init"}, flags)...).run(2).stderr.String(), "agent.yaml exists", "--force")
	p, answer := initOnATerminal(f, flags...)
	answer("Replace it? [y/N]: ", "\n")
	p.wait(2)
	if f.read("agent.yaml") != mine {
		t.Fatal("the file was changed")
	}

	p, answer = initOnATerminal(f, flags...)
	answer("Replace it?", "Y\n")
	p.wait(0)
	wantValid(t, "agent", f.read("agent.yaml"))
	f.command("millrace", "init", "--paths", "other.log", "--force").run(0)
	wantText(t, f.read("agent.yaml"), "other.log")
}

// initOnATerminal starts init, and returns a function that waits for a question and types something.
func initOnATerminal(f *folder, flags ...string) (p *process, answer func(question, keys string)) {
	if runtime.GOOS != "linux" {
		kafkatest.Skip(f.t, "the script command of util-linux")
	}
	p = f.command("millrace")
	cmd := exec.Command(kafkatest.Program(f.t, "script"), "-qec", `exec "$MILLRACE" init `+strings.Join(flags, " "), os.DevNull)
	cmd.Dir, cmd.Stdout, cmd.Stderr = f.dir, &p.stdout, &p.stderr
	cmd.Env = slices.Concat(p.cmd.Env, []string{"SHELL=/bin/sh", "MILLRACE=" + filepath.Join(binaries, "millrace")})
	keyboard, err := cmd.StdinPipe()
	must(f.t, err)
	p.cmd = cmd
	seen := 0
	return p.start(), func(question, keys string) {
		f.t.Helper()
		p.await(question, func() bool { return strings.Contains(p.stdout.String()[seen:], question) })
		seen += strings.Index(p.stdout.String()[seen:], question) + len(question)
		_, err := io.WriteString(keyboard, keys)
		must(f.t, err)
	}
}

func TestInitAsksOnATerminalUntilTheAnswersAreRight(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.setenv("HOME", f.path("home"))
	p, answer := initOnATerminal(f)
	answer("Log file or pattern", "\n")
	answer("a path cannot be empty", " ~/a.log \n")
	answer("Another one", "/var/log/*.{log,txt}\n")
	answer("Another one", "\n")
	answer("Kafka brokers [127.0.0.1:9092]: ", "\n")
	answer("Topic [logs]: ", "my logs\n")
	answer("cannot be a topic's name", "web\n")
	p.wait(0)
	wantText(t, f.read("agent.yaml"), "'"+f.path("home/a.log")+"'", "'/var/log/*.{log,txt}'", "brokers: '127.0.0.1:9092'", "topic: 'web'")
}

func TestInitWritesNothingWhenItIsInterrupted(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"\x03", "\x04"} {
		f := newFolder(t)
		p, answer := initOnATerminal(f, "--paths", "a.log")
		answer("Kafka brokers", key)
		wantText(t, p.wait(1).stdout.String(), "nothing is written")
		initWantNoFile(f)
	}
}
