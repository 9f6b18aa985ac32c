package e2e

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestTheChannelCommandsShowWhatWaitsWhileTheAgentRuns(t *testing.T) {
	t.Parallel()
	r := newDiskRig(t, "max_size: 1GiB")
	wantLines(t, strings.Fields(r.channel().run(0).stdout.lines()[1]), "buffer", "0", "0", "-", "0", "B", "of", "1.0", "GiB", "-")
	if _, err := os.Stat(r.path("data")); err == nil {
		t.Error("looking has made the data folder")
	}

	r.write("app.log", numbered(1, 5))
	agent := r.agent().start()
	r.awaitDepth(agent, 5)
	between := time.Now().Format(time.RFC3339Nano)
	r.append("app.log", numbered(6, 9))
	r.awaitDepth(agent, 9)

	row := r.channel("buffer").run(0).stdout.lines()[1]
	match := regexp.MustCompile(`^buffer +9 +117 +1-(\d+) +\S+ \w+ of 1.0 GiB +\w*\ds$`).FindStringSubmatch(row)
	if match == nil {
		t.Fatalf("got the row %q", row)
	}
	wantText(t, r.channel("verify").run(0).stdout.String(), "buffer: 9 events in")

	printed := func(args ...string) []string {
		return r.channel(append([]string{"print"}, args...)...).run(0).stdout.lines()
	}
	wantExactly(t, printed(), 1, 9)
	wantExactly(t, printed("--limit", "7"), 1, 7)
	wantExactly(t, printed("buffer", "--from", between), 6, 9)
	wantExactly(t, printed("--from", "2000-01-01"), 1, 9)
	wantLines(t, printed("--from", "2200-01-01 10:00:00"))
	last, _ := strconv.Atoi(match[1])
	if tail := printed("--from", strconv.Itoa(last-1)); len(tail) > 2 || len(tail) == 0 || numberOf(t, tail[len(tail)-1]) != 9 {
		t.Errorf("the last two sequences hold %q", tail)
	}
	wantText(t, printed("--encoding", "json")[0], `"source":"app"`, `"message":"n=1 msg=hello"`)

	wantExactly(t, r.deliver(agent, 9), 1, 9)
	wantLines(t, printed())
}

func TestTheChannelCommandsExplainWrongUsage(t *testing.T) {
	t.Parallel()
	r := newDiskRig(t, "max_size: 1GiB")
	for args, want := range map[string]string{
		"bufer":                  `no disk channel "bufer"; it has buffer`,
		"print --from yesterday": "a sequence number or a time",
		"print --encoding xml":   "raw or json",
	} {
		wantText(t, r.channel(strings.Fields(args)...).run(2).stderr.String(), want)
	}
	r.write("agent.yaml", "sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: stdout}}\n")
	wantText(t, r.channel("verify").run(2).stderr.String(), "has no channel of type disk")
}
