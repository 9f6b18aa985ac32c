package e2e

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// demoFolder returns a folder in which a demo must leave nothing of its own.
func demoFolder(t *testing.T) *folder {
	f := newFolder(t)
	f.setenv("TMPDIR", f.dir)
	t.Cleanup(func() {
		entries, err := os.ReadDir(f.dir)
		must(t, err)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), "millrace") {
				t.Errorf("the demo has left %s behind", entry.Name())
			}
		}
	})
	return f
}

func TestTheDemoShowsTheFailedRequestsOfItsSample(t *testing.T) {
	t.Parallel()
	output := demoFolder(t).command("millrace", "demo", "--once").run(0).stdout.String()
	want := regexp.MustCompile(`^(\{.*"status":5\d\d\}\n){10}…\n\n20000 lines read, 20000 shipped, 20000 processed; \d+ results\n$`)
	if !want.MatchString(output) {
		t.Errorf("the demo has printed:\n%s", output)
	}
}

func TestTheDemoTakesTheUsersFiles(t *testing.T) {
	t.Parallel()
	const common = `192.0.2.1 - - [25/Dec/2026:10:00:00 +0000] "GET /a HTTP/1.1" 404 12`
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"plain text": {map[string]string{"a.txt": "one\nno end"}, []string{`"message":"one"`, `"message":"no end"`, "2 lines read, 2 shipped, 2 processed"}},
		"JSON":       {map[string]string{"a.json": "{\"user\":{\"id\":7}}\nstray\n"}, []string{`"user":{"id":7}`, `"message":"stray"`, "2 results"}},
		"common":     {map[string]string{"a.log": common + "\n"}, []string{`"status":404`}},
		"combined":   {map[string]string{"a.log": common + ` "-" "curl"` + "\n"}, []string{`"status":404`, `:"curl"`}},
		"mixed":      {map[string]string{"a.log": common + "\n", "b.json": "{\"a\":1}\n"}, []string{`"message":"192.0.2.1`, "2 results"}},
		"empty":      {map[string]string{"a.log": ""}, []string{"0 lines read, 0 shipped, 0 processed"}},
		"odd names": {
			map[string]string{"[a] {b,c}.log": "1\n", "*.log": "2\n", `${HOME}: #'"\.log`: "3\n", "日志?.log": "4\n"},
			[]string{"4 lines read, 4 shipped, 4 processed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := demoFolder(t)
			f.write("not-named.log", "must not be read\n")
			args := []string{"demo", "--once"}
			for file, text := range c.files {
				f.write(file, text)
				args = append(args, file)
			}
			wantText(t, f.command("millrace", args...).run(0).stdout.String(), c.want...)
		})
	}
}

func TestTheLiveDemoFollowsAFileUntilItIsInterrupted(t *testing.T) {
	t.Parallel()
	f := demoFolder(t)
	f.write("app.log", "first\n")
	demo := f.command("millrace", "demo", "app.log").start()
	demo.awaitLines(1)
	f.append("app.log", "second\n")
	demo.awaitLines(2)
	wantText(t, demo.stop(syscall.SIGINT, 0).stdout.String(), `"second"`, "2 lines read, 2 shipped, 2 processed")
}

func TestTheLiveDemoOfTheSampleRunsUntilItIsInterrupted(t *testing.T) {
	t.Parallel()
	demo := demoFolder(t).command("millrace", "demo").start()
	demo.awaitLines(1)
	wantText(t, demo.stop(syscall.SIGINT, 0).stdout.String(), `"status":5`, "lines read")
}

func TestTheDemoCleansUpWhenItsReaderHasGone(t *testing.T) {
	t.Parallel()
	r, w := pipe(t)
	must(t, r.Close())
	demo := demoFolder(t).command("millrace", "demo")
	demo.cmd.Stdout = w
	demo.run(0)
}
