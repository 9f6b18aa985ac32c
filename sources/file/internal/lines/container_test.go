package lines

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func clock(second int) time.Time { return time.Date(2026, 12, 25, 10, 0, second, 123456789, time.UTC) }

func cri(second int, rest string) string {
	return clock(second).Format(time.RFC3339Nano) + " " + rest + "\n"
}

func docker(second int, stream, message string) string {
	quoted, _ := json.Marshal(message) // a string always has a JSON form
	return fmt.Sprintf(`{"log":%s,"stream":%q,"time":%q}`+"\n", quoted, stream, clock(second).Format(time.RFC3339Nano))
}

// criAtOnce returns records that were all written in the same second.
func criAtOnce(records ...string) (file string) {
	for _, r := range records {
		file += cri(0, r)
	}
	return file
}

func TestContainerLogsAreUnwrapped(t *testing.T) {
	const warning = "is sent as it is"
	auto := Settings{Container: Auto}
	torn := `{"log":"a`
	runExamples(t, map[string]example{
		"cri": {
			settings: Settings{Container: CRI}, file: criAtOnce("stdout F  a b", "stderr F:x c\r", "stdout F ", "stdout F"),
			want: []string{"stdout:  a b", "stderr: c", "stdout: ", "stdout: "},
		},
		"docker": {
			settings: Settings{Container: Docker}, file: docker(0, "stdout", "<\"a\">\t\\é\n") + docker(0, "stderr", "b\r\n"),
			want: []string{"stdout: <\"a\">\t\\é", "stderr: b"},
		},
		"docker with attributes, in any layout": {
			settings: auto, want: []string{"stdout: a", "stderr: 😀\uFFFD/"},
			file: `{"log":"a\n","stream":"stdout","attrs":{"tag":"x"},"time":"2026-12-25T10:00:00Z"}` + "\n" +
				`{"time": "2026-12-25T10:00:00Z", "stream": "stderr", "log": "\ud83d\ude00\ud83d\/\n"}` + "\r\n",
		},
		"the charset is the message's": {
			settings: Settings{Container: CRI, Charset: "gbk"}, file: criAtOnce("stdout P \xc8", "stdout F \xd5"), want: []string{"stdout: 日"},
		},
		"other lines are kept": {
			settings: auto, file: "plain text\n" + torn + "\n{}\nnow stdout F a\n" + cri(0, "stdout F b"),
			want: []string{"plain text", torn, "{}", "now stdout F a", "stdout: b"}, warning: warning,
		},
		"so is the other format": {
			settings: Settings{Container: Docker}, file: cri(0, "stdout F a"), want: []string{strings.TrimSpace(cri(0, "stdout F a"))}, warning: warning,
		},
		"a finished file needs no last ending": {
			settings: auto, writes: []write{{strings.TrimSpace(cri(0, "stdout F a")), Finished}, {"\n" + cri(0, "stdout F b"), Growing}},
			want: []string{"stdout: a", "stdout: b"},
		},
	})
}

func TestPartialLinesAreJoined(t *testing.T) {
	auto := Settings{Container: Auto}
	runExamples(t, map[string]example{
		"cri":    {settings: auto, file: criAtOnce("stdout P a\r", "stdout P b", "stdout F c"), want: []string{"stdout: a\rbc"}},
		"docker": {settings: auto, file: docker(0, "stdout", "a") + docker(0, "stdout", "b\n"), want: []string{"stdout: ab"}},
		"across the other stream": {
			settings: auto, file: criAtOnce("stdout P a", "stderr P x", "stdout F b", "stdout P c", "stderr F y", "stderr F z", "stdout F d"),
			want: []string{"stdout: ab", "stderr: xy", "stdout: cd", "stderr: z"},
		},
		"across damage": {
			settings: auto, file: cri(0, "stdout P a") + "junk\n" + cri(0, "stdout F b"), want: []string{"stdout: ab", "junk"}, warning: "as it is",
		},
		"one waits through silence": {settings: auto, writes: []write{{cri(0, "stdout P a"), Silent}, {cri(50, "stdout F b"), Growing}}, want: []string{"stdout: ab"}},
		"a late end is swallowed": {
			settings: auto, writes: []write{{cri(0, "stdout P a"), Finished}, {criAtOnce("stdout F ", "stdout F b"), Growing}},
			want: []string{"stdout: a", "stdout: b"},
		},
		"one does not hold up the other stream for long": {
			settings: auto, file: cri(0, "stdout P a") + cri(11, "stderr F x") + cri(12, "stdout F b"),
			want: []string{"stdout: a <1+>", "stderr: x", "stdout: b <2>"}, warning: "unfinished",
		},
		"long ones go out in parts": {
			settings: Settings{Container: CRI, MaxEventSize: 4}, file: criAtOnce("stdout P abcdef", "stderr F x", "stdout P gh", "stdout F i"),
			want: []string{"stdout: abcd <1+>", "stdout: efgh <2+>", "stderr: x", "stdout: i <3>"}, warning: "max_event_size",
		},
	})
}

func TestMultilineJoinsWithinOneStream(t *testing.T) {
	s := Settings{Container: CRI, Multiline: indented(9)}
	runExamples(t, map[string]example{
		"interleaved": {
			settings: s, file: criAtOnce("stderr F a", "stdout F x", "stderr P  b", "stdout F  y", "stderr F c", "stdout F z", "stderr F d"),
			want: []string{"stderr: a\n bc", "stdout: x\n y", "stdout: z", "stderr: d"},
		},
		"a silent stream times out while the other goes on": {
			settings: s, writes: []write{{cri(0, "stderr F a") + cri(1, "stdout F x") + cri(3, "stdout F y"), Growing}},
			want: []string{"stderr: a", "stdout: x"},
		},
	})
}

func TestAnEventHasTheTimeOfItsFirstRecord(t *testing.T) {
	r := newReader(t, Settings{Container: Auto})
	r.read(cri(1, "stdout P a")+docker(2, "stderr", "x\n")+cri(3, "stdout F b")+"2026-12-25T18:00:04.123456789+08:00 stdout F c\n", Growing)
	r.expect("stdout: ab", "stderr: x", "stdout: c")
	for i, second := range []int{1, 2, 4} {
		if got := r.events[i].time; !got.Equal(clock(second)) {
			t.Errorf("event %d: got %v, want %v", i, got, clock(second))
		}
	}
}

func TestARecordBeyondTheLimitIsKeptInParts(t *testing.T) {
	long := cri(0, "stdout F "+strings.Repeat("x", minRecordLimit))
	r := newReader(t, Settings{Container: CRI, MaxEventSize: 1024})
	r.readBy(50_000, long+cri(0, "stdout F next"), Growing)
	r.checkEvents()
	var got strings.Builder
	for _, e := range r.events {
		got.WriteString(e.body)
	}
	if want := strings.TrimSpace(long) + "next"; got.String() != want {
		t.Errorf("the bodies have %d bytes, want %d", got.Len(), len(want))
	}
}

func TestThePathNamesThePod(t *testing.T) {
	id := strings.Repeat("0f", 32)
	const pod = "pod=web-5d-x2 namespace=shop container=side-car "
	fields := func(c Container, path string) (text string) {
		var b event.Batch
		New(&Settings{Container: c}).SetPathFields(&b, path)
		for name, v := range b.Add(nil, 0, 0).Fields() {
			text += fmt.Sprintf("%s=%s ", name, v)
		}
		return text
	}
	for path, want := range map[string]string{
		"/var/log/containers/web-5d-x2_shop_side-car-" + id + ".log":         pod,
		"/var/log/pods/shop_web-5d-x2_1b2c-3d/side-car/0.log":                pod,
		"/host/pods/shop_web-5d-x2_1b2c-3d/side-car/12.log.20261225-1000.gz": pod,
		"/var/lib/docker/containers/" + id + "/" + id + "-json.log.1":        "container_id=" + id + " ",
		"/var/log/a_b_c-d.log": "",
		"/a_b_c/app/app.log":   "",
		"0.log":                "",
		"":                     "",
	} {
		if got := fields(Auto, path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
		if got := fields("", path); got != "" {
			t.Errorf("%s: got %q without container", path, got)
		}
	}
}

func TestAFullBatchDoesNotStopBeforeATornRecordThatWasSent(t *testing.T) {
	file := strings.Repeat(cri(0, "stdout F a"), maxEvents-1) + strings.TrimSpace(criAtOnce("stdout P b", "stderr F x", "stdout F c"))
	var b event.Batch
	got := New(&Settings{Container: CRI, MaxEventSize: 1024}).Decode(&b, []byte(file), 0, new(State), Finished)
	if want := (Result{Consumed: len(file)}); got != want || b.Len() != maxEvents+1 {
		t.Errorf("got %+v and %d events, want %+v and %d", got, b.Len(), want, maxEvents+1)
	}
}
