package e2e

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf16"
)

// jsonFolder returns a folder whose agent prints JSON, from a source with these settings.
func jsonFolder(t *testing.T, settings string) *folder {
	f := newFolder(t)
	f.write("agent.yaml", strings.Replace(fileSourceToStdout(settings), "type: stdout", "type: stdout, encoding: json", 1))
	return f
}

// printedFields returns some string fields of each event that a process printed, with | between them.
func (p *process) printedFields(names ...string) (events []string) {
	p.t.Helper()
	for _, line := range p.stdout.lines() {
		var fields map[string]any
		must(p.t, json.Unmarshal([]byte(line), &fields))
		values := make([]string, len(names))
		for i, name := range names {
			values[i], _ = fields[name].(string)
		}
		events = append(events, strings.Join(values, "|"))
	}
	return events
}

func TestGBKIsConvertedToUTF8(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", fileSourceToStdout("paths: app.log, charset: gbk"))
	f.write("app.log", "\xc4\xe3\xba\xc3 1\r\n\xca\xc0\xbd\xe7 2\n")
	wantLines(t, f.agent("--once").run(0).stdout.lines(), "你好 1", "世界 2")
}

func TestUTF16KeepsItsByteOrderAcrossARestart(t *testing.T) {
	t.Parallel()
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		encode := func(text string) string {
			var encoded []byte
			for _, unit := range utf16.Encode([]rune(text)) {
				encoded = order.AppendUint16(encoded, unit)
			}
			return string(encoded)
		}
		f := newFolder(t)
		f.write("agent.yaml", fileToStdout)
		f.write("app.log", encode("\ufeffgrüß\r\n"))
		wantLines(t, f.agent("--once").run(0).stdout.lines(), "grüß")
		// One byte of 上 is that of a line feed, and 𝄞 takes two units.
		f.append("app.log", encode("上 𝄞\r\nlast\r\n"))
		wantLines(t, f.agent("--once").run(0).stdout.lines(), "上 𝄞", "last")
	}
}

func TestAJavaTraceIsOneEventEvenIfTheAgentStopsInsideIt(t *testing.T) {
	t.Parallel()
	frames := strings.Repeat("\tat com.example.Shop.order(Shop.java:42)\n", 250)
	head := "ERROR no order\njava.lang.IllegalStateException: closed\n" + frames
	tail := "Caused by: java.io.IOException: reset\n" + frames + "\t... 12 more"
	f := jsonFolder(t, "paths: app.log, multiline: {preset: java, timeout: 1h}")
	f.write("app.log", "INFO before\n"+head)
	agent := f.agent().start()
	agent.awaitLines(1)
	wantLines(t, agent.terminate().printedFields("message"), "INFO before")

	f.append("app.log", tail+"\nINFO after\n")
	wantLines(t, f.agent("--once").run(0).printedFields("message"), head+tail, "INFO after")
}

func TestCRILogsAreFollowedThroughLinksWhoseTargetsRotate(t *testing.T) {
	t.Parallel()
	const target, at = "pods/shop_web-1_0f8fad5b-d9cb-469f-a165-70867728950e/nginx/0.log", "2026-12-25T10:00:00.123456789Z "
	f := jsonFolder(t, "paths: 'containers/*.log', container: cri")
	f.write(target, at+"stdout P one \n"+at+"stdout F line\n")
	must(t, os.Mkdir(f.path("containers"), 0o750))
	must(t, os.Symlink(f.path(target), f.path("containers/web-1_shop_nginx-"+strings.Repeat("ab", 32)+".log")))
	// The kubelet renames the file, and the runtime writes on to it until it has opened a new one.
	rotate := func(suffix, last, first string) {
		must(t, os.Rename(f.path(target), f.path(target+suffix)))
		f.append(target+suffix, at+"stderr F "+last+"\n")
		f.write(target, at+"stdout F "+first+"\n")
	}
	fields := []string{"namespace", "pod", "container", "stream", "message"}
	const from = "shop|web-1|nginx|"

	agent := f.agent().start()
	agent.awaitLines(1)
	rotate(".20261225-100001", "two", "three")
	agent.awaitLines(3)
	wantLines(t, agent.terminate().printedFields(fields...), from+"stdout|one line", from+"stderr|two", from+"stdout|three")

	rotate(".20261225-100002", "four", "five")
	wantLines(t, f.agent("--once").run(0).printedFields(fields...), from+"stderr|four", from+"stdout|five")
}
