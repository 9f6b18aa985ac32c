package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// kitShell runs commands as a user would, with no network, and sharing what was compiled for the binaries.
func kitShell(f *folder, script string) string {
	f.t.Helper()
	clone, err := filepath.Abs("..")
	must(f.t, err)
	ctx, cancel := context.WithTimeout(f.t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", strings.ReplaceAll(script, "~/millrace", `"$CLONE"`))
	cmd.Dir, cmd.WaitDelay = f.dir, time.Second
	cmd.Env = append(os.Environ(), "CLONE="+clone, "PATH="+binaries+":"+os.Getenv("PATH"),
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -ldflags=-s -vet=off", "GOPROXY=off")
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestThePluginsPageLeadsToARunningSink(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/plugins.md")
	must(t, err)
	root := newFolder(t)
	output := kitShell(root, regexp.MustCompile("(?ms)^```sh\n(.*?)^```").FindStringSubmatch(string(page))[1])
	wantText(t, output, "\nPASS\n", "the first line\nthe second line\nthe third line\n")
	in := func(t *testing.T) *folder { return &folder{t: t, dir: root.path("mysink")} }

	t.Run("new overwrites nothing", func(t *testing.T) {
		f := &folder{t: t, dir: root.dir}
		wantText(t, f.command("millrace", "plugin", "new", "mysink", "--sdk", "..").run(2).stderr.String(), "exists already")
	})

	t.Run("verify passes it", func(t *testing.T) {
		f := in(t)
		p := f.command("millrace", "plugin", "verify", "./mysink", "--settings", "path: ${DIR}/out", "--read-back", "out").run(0)
		wantText(t, p.stdout.String(), "test events", "ok    exits when its standard input closes", "ok    keeps nothing", "0 broken")
		wantText(t, f.command("millrace", "plugin", "verify", "./mysink").run(2).stderr.String(), `missing setting "path"`, "--settings")
		wantText(t, f.command("millrace", "plugin", "verify", "./absent").run(2).stderr.String(), "absent")
	})

	t.Run("verify fails it when its events do not arrive", func(t *testing.T) {
		p := in(t).command("millrace", "plugin", "verify", "./mysink", "--settings", "path: ${DIR}/out", "--read-back", "other").run(1)
		wantText(t, p.stdout.String(), "FAIL  delivers a batch", "not at the destination")
	})

	t.Run("verify fails it when it outlives its input", func(t *testing.T) {
		t.Parallel()
		f := in(t)
		f.write("deaf.sh", "mkfifo deaf.fifo 2>/dev/null; exec ./mysink <>deaf.fifo\n")
		// With no settings, the checks of the process are the last.
		p := f.command("millrace", "plugin", "verify", "deaf.sh", "--interpreter", "sh", "--timeout", "8s").run(2)
		wantText(t, p.stdout.String(), "FAIL  exits when its standard input closes")
	})

	t.Run("components lists and explains it", func(t *testing.T) {
		f := in(t)
		f.writeProgram("plugins/broken", "#!/bin/sh\necho hello\n")
		must(t, os.Link(f.path("mysink"), f.path("plugins/mine")))
		list := f.command("millrace", "components", "-c", "agent.yaml").run(0).stdout.String()
		for _, line := range []string{`sink +kafka +built in +\w`, `sink +mine +plugin +Appends each event`, `broken +\S`} {
			if !regexp.MustCompile(line).MatchString(list) {
				t.Errorf("%s is not in:\n%s", line, list)
			}
		}
		for _, args := range [][]string{{"mine", "--plugin-dir", "plugins"}, {"./mysink"}} {
			text := f.command("millrace", append([]string{"components"}, args...)...).run(0).stdout.String()
			wantText(t, text, "path: path (required)\n      The file to append to.")
		}
		wantText(t, f.command("millrace", "components", "file").run(0).stdout.String(), "file (source)", "file (sink)")
		wantText(t, f.command("millrace", "components", "kafak").run(2).stderr.String(), `did you mean "kafka"`)
		f.command("millrace", "plugin", "verify", "plugins/broken").run(1)
	})

	t.Run("killing it again and again loses nothing", func(t *testing.T) {
		t.Parallel()
		f := newFolder(t)
		f.writeProgram("noted", fmt.Sprintf("#!/bin/sh\necho $$ >> %q\nexec %q\n", f.path("pids"), root.path("mysink/mysink")))
		f.write("agent.yaml", "sources: {in: {type: file, paths: in.log}}\nsinks: {out: {type: ./noted, path: out.log, batch: {max_events: 100}}}\n")
		f.write("out.log", "")
		agent := f.agent().start()
		const rounds, each = 5, 20000
		arrived := func(n int) func() bool {
			return func() bool { return strings.Contains(f.read("out.log"), numbered(n, n)) }
		}
		for round := range rounds {
			f.append("in.log", numbered(round*each+1, (round+1)*each))
			agent.await("this round's first line", arrived(round*each+1))
			pids := wholeLines(f.read("pids"))
			pid, err := strconv.Atoi(pids[len(pids)-1])
			must(t, err)
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
		f.append("in.log", numbered(rounds*each+1, rounds*each+1))
		agent.await("the last line", arrived(rounds*each+1))
		agent.terminate()
		// A kill may cut a write short, whose batch then comes again.
		whole := regexp.MustCompile(`(?m)^n=\d+ msg=hello$`).FindAllString(f.read("out.log"), -1)
		wantAtLeastOnce(t, whole, 1, rounds*each+1)
	})
}

func TestANewPluginOfEachOtherKindWorksAtOnce(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]string{"source": `"message":"10"`, "processor": `"length":15`, "bolt": `{"word":"second"}`} {
		t.Run(kind, func(t *testing.T) {
			f := newFolder(t)
			kitShell(f, "millrace plugin new mine --sdk ~/millrace --kind "+kind+"; cd mine; go build; millrace plugin verify ./mine")
			f.dir = f.path("mine")
			if kind == "bolt" {
				f.setenv("KAFKA", f.command("millrace", "broker", "--listen", "127.0.0.1:0").start().logged("address"))
			}
			p := f.agent("--once").run(0)
			if kind == "bolt" {
				p = f.topology("--once").run(0)
			}
			wantText(t, p.stdout.String(), want)
		})
	}
}

func TestTheSDKLinksNoKafkaConsoleOrParquet(t *testing.T) {
	t.Parallel()
	linked := kitShell(newFolder(t), "cd ~/millrace; go list -deps ./plugins ./component/...")
	wantText(t, linked, "google.golang.org/grpc\n")
	unwanted := regexp.MustCompile(`(?im)^.*(kafka|sarama|franz|parquet|arrow|console|cobra|millrace/(config|agent|topology|sinks|sources|internal/(cli|monitor))).*$`)
	if found := unwanted.FindAllString(linked, -1); found != nil {
		t.Errorf("the SDK links %q", found)
	}
}
