package table

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func (r *rig) lines(name string) []string {
	text, err := os.ReadFile(r.path(name))
	must(r.t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestOnPublishIsToldOfEachFileAsText(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l, _ := r.land(r.runner(`partition_by: part, on_publish: {command: [sh, -c,
		'test -s "$MILLRACE_PATH" && echo "$MILLRACE_ROWS $MILLRACE_VALUE_PART" >> told; echo "in $MILLRACE_FOLDER"']}`), "id", 0, 0)
	b := numbered(0, 4, 1)
	for i, part := range []string{"$(id); a/b 50%", "plain", "plain", "z\x00"} {
		b.At(i).SetField([]byte("part"), event.String(part))
	}
	must(t, l.Write(t.Context(), b))
	r.feed(l, 4, 4, 1, true)
	if told := r.lines("told"); !slices.Equal(told, []string{"1 $(id); a/b 50%", "2 plain", "1 z%00"}) {
		t.Fatalf("%q", told)
	}
	r.awaitReport("in part=plain")
}

func TestOnPublishIsToldOfEachPartitionOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l, _ := r.land(r.runner(`partition_by: part, on_publish: {each: partition, command: [sh, -c, 'echo $MILLRACE_PATH >> told']}`), "id", 0, 0)
	r.feed(l, 0, 10, 1, true)
	r.feed(l, 10, 20, 2, true)
	if told := r.lines("told"); !slices.Equal(told, []string{r.path("out/part=0"), r.path("out/part=1")}) {
		t.Fatalf("%q", told)
	}
}

func TestOnPublishThatFailsIsRunAgainByTheNextOwner(t *testing.T) {
	t.Parallel()
	for report, settings := range map[string]string{
		"exit status 3":    `command: [sh, -c, 'exit 3']`,
		"timeout of 100ms": `command: [sleep, "600"], timeout: 100ms`,
		"no such file":     `command: ./missing`,
	} {
		r := newRig(t)
		l, _ := r.land(r.runner("on_publish: {"+settings+"}"), "id", 0, 0)
		r.feed(l, 0, 10, 1, false)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { _, err := l.Advance(ctx, 10, true); ended <- err }()
		r.awaitReport(report)
		if cancel(); <-ended == nil {
			t.Fatal("it has not waited for the command")
		}
		_, next := r.land(r.runner(`on_publish: {command: [sh, -c, 'echo $MILLRACE_PATH >> told']}`), "id", 0, 0)
		if told := r.lines("told"); next != 10 || len(told) != 1 || !strings.HasSuffix(told[0], ".parquet") {
			t.Fatal(next, told)
		}
		r.wantRows(10)
	}
}

func TestOnPublishSucceedsThoughItLeavesAProgramBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	l, _ := r.land(r.runner(`on_publish: {command: [sh, -c, 'sleep 600 &'], timeout: 400ms}`), "id", 0, 0)
	r.feed(l, 0, 10, 1, false)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := l.Advance(ctx, 10, true)
	must(t, err)
}

func TestMistakesInOnPublishAreExplained(t *testing.T) {
	for settings, want := range map[string]string{
		"on_publish: {command: hive -f add.sql}":       "no shell splits it",
		`on_publish: {command: [""]}`:                  "command",
		"on_publish: {command: true, each: partition}": "add partition_by",
	} {
		_, err := newRig(t).configure(settings)
		wantError(t, err, want)
	}
}
