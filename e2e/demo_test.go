package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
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

// demoMinutes adds up the requests of each minute in a demo's rows, none of which may be late.
func demoMinutes(t *testing.T, p *process) map[string]int {
	t.Helper()
	row := regexp.MustCompile(`^\{"window_start":"([^"]+)","window_end":"[^"]+","status":\d{3},"requests":(\d+)\}$`)
	minutes := map[string]int{}
	for _, line := range p.stdout.lines() {
		if match := row.FindStringSubmatch(line); match != nil {
			n, err := strconv.Atoi(match[2])
			must(t, err)
			minutes[match[1]] += n
		} else if strings.HasPrefix(line, "{") {
			t.Fatalf("the demo has printed %s", line)
		}
	}
	return minutes
}

func TestTheDemoCountsItsSampleByMinuteAndStatus(t *testing.T) {
	t.Parallel()
	demo := demoFolder(t).command("millrace", "demo", "--once").run(0)
	if got := slices.Collect(maps.Values(demoMinutes(t, demo))); !slices.Equal(got, []int{3000, 3000}) {
		t.Errorf("the minutes have %v requests", got)
	}
	wantText(t, demo.stdout.String(), "6000 lines read, 6000 shipped, 6000 processed; 24 results")
}

func TestTheDemoCountsAccessLogsOfTheSameMinutesTogether(t *testing.T) {
	t.Parallel()
	for name, once := range map[string]bool{"once": true, "live": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var log strings.Builder
			for second := range 180 {
				line := fmt.Sprintf(`192.0.2.1 - - [05/Jan/2026:10:%02d:%02d +0000] "GET / HTTP/1.1" 200 1`+"\n", second/60, second%60)
				log.WriteString(strings.Repeat(line, 100))
			}
			f := demoFolder(t)
			f.write("a.log", log.String())
			f.write("b.log", strings.ReplaceAll(log.String(), "\n", ` "-" "curl"`+"\r\n"))
			demo := f.command("millrace", "demo", fmt.Sprint("--once=", once), "a.log", "b.log", "./a.log").start()
			if demo.awaitLines(3); once {
				demo.wait(0)
			} else {
				demo.stop(syscall.SIGINT, 0)
			}
			want := map[string]int{"2026-01-05T10:00:00Z": 12000, "2026-01-05T10:01:00Z": 12000, "2026-01-05T10:02:00Z": 12000}
			if got := demoMinutes(t, demo); !maps.Equal(got, want) {
				t.Errorf("the minutes are %v", got)
			}
		})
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
		"common":     {map[string]string{"a.log": common + "\n"}, []string{`"status":404,"requests":1}`}},
		"combined":   {map[string]string{"a.log": common + ` "-" "curl"` + "\n"}, []string{`"status":404,"requests":1}`}},
		"stray line": {map[string]string{"a.log": common + "\nstray\n", "b.log": ""}, []string{`"requests":1}`, "2 processed; 1 results"}},
		"many lines": {map[string]string{"a.txt": numbered(1, 30)}, []string{"}\n…\n\n30 lines read"}},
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

func TestTheLiveDemoOfTheSampleKeepsGivingWholeMinutes(t *testing.T) {
	t.Parallel()
	demo := demoFolder(t).command("millrace", "demo").start()
	demo.awaitLines(24) // two minutes of twelve statuses
	minutes := demoMinutes(t, demo.stop(syscall.SIGINT, 0))
	for _, minute := range slices.Sorted(maps.Keys(minutes))[:2] {
		if minutes[minute] != 3000 {
			t.Errorf("%s has %d requests", minute, minutes[minute])
		}
	}
}

func TestTheLiveDemosConsoleHasDataForEveryPage(t *testing.T) {
	t.Parallel()
	demo := demoFolder(t).command("millrace", "demo").start()
	demo.awaitLog("Ctrl-C")
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(demo.stderr.String())
	for path, want := range map[string]string{
		"brokers": `"id":0`, "topics/logs": `"group":"demo"`, "topics/logs/messages": "HTTP/1", "groups/demo": `"client":"millrace"`,
		"fleet": `"role":"agent"`, "topologies/demo": `"component":"parse"`, "topics/logs/history": `"p99_ms":[1-9]`, "topologies/demo/history": `"consumed":[1-9]`,
	} {
		demo.await(want+" in "+path, func() bool {
			_, body := httpGet(t, url+"/api/"+path)
			return regexp.MustCompile(want).MatchString(body)
		})
	}
	demo.stop(syscall.SIGINT, 0)
}

func TestTheDemoCleansUpWhenItsReaderHasGone(t *testing.T) {
	t.Parallel()
	r, w := pipe(t)
	must(t, r.Close())
	demo := demoFolder(t).command("millrace", "demo")
	demo.cmd.Stdout = w
	demo.run(0)
}
