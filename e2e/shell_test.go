package e2e

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// shellScript runs one of the scripts that fetch something, and returns the path that it prints.
func shellScript(t *testing.T, needs, name string, args ...string) string {
	kafkatest.Program(t, needs)
	var complaints output
	script := exec.Command("../scripts/"+name, args...)
	script.Stderr = &complaints
	path, err := script.Output()
	if err != nil {
		t.Fatalf("scripts/%s: %v\n%s", name, err, complaints.String())
	}
	return strings.TrimSpace(string(path))
}

// shellPystorm puts a Python with pystorm and streamparse first on the PATH.
func shellPystorm(f *folder) {
	f.setenv("PATH", shellScript(f.t, "python3", "python", "storm")+"/bin:"+os.Getenv("PATH"))
}

// shellAdapters puts Apache Storm's storm.py and storm.js in the folder.
func shellAdapters(f *folder) {
	classPath := shellScript(f.t, "mvn", "jars", "storm", "org.apache.storm:multilang-python:2.8.0", "org.apache.storm:multilang-javascript:2.8.0")
	for language, name := range map[string]string{"python": "storm.py", "javascript": "storm.js"} {
		jar, err := zip.OpenReader(filepath.Join(filepath.Dir(classPath), "org.apache.storm.multilang-"+language+"-2.8.0.jar"))
		must(f.t, err)
		text, err := fs.ReadFile(jar, "resources/"+name)
		must(f.t, err)
		must(f.t, jar.Close())
		f.write(name, string(text))
	}
}

// shellChildren returns the process ids of a bolt's children so far.
func shellChildren(p *process, bolt string) (ids []int) {
	for _, line := range p.stderr.lines() {
		if id := regexp.MustCompile(`"pid":(\d+)`).FindStringSubmatch(line); id != nil && strings.Contains(line, strconv.Quote(bolt)) {
			n, _ := strconv.Atoi(id[1]) // they are digits
			ids = append(ids, n)
		}
	}
	return ids
}

func shellTotals(t *testing.T, rows []string) (totals map[string]int, sum int) {
	totals = map[string]int{}
	for _, line := range rows {
		var row struct {
			Word  string
			Count int
		}
		must(t, json.Unmarshal([]byte(line), &row))
		totals[row.Word] += row.Count
		sum += row.Count
	}
	return totals, sum
}

func TestPystormBoltsCountWordsExactlyThoughTheyAreKilled(t *testing.T) {
	t.Parallel()
	x := newExample(t, "storm/word-count")
	shellPystorm(x.folder)
	// Each bolt is killed once between an emit and its ack.
	x.write("storm/word-count/fate.py", `import os
def strike(word, mark):
    if word == "a50" and not os.path.exists(mark):
        open(mark, "w").close()
        os.kill(os.getpid(), 9)
`)
	for name, word := range map[string]string{"split.py": "word", "tally.py": "key"} {
		path := "storm/word-count/" + name
		x.write(path, regexp.MustCompile(`self.emit\(.*`).ReplaceAllString(x.read(path), "$0; import fate; fate.strike("+word+", __file__ + '.killed')"))
	}
	topic := x.kafka.createTopic(x.prefix+"sentences", 3)
	want, words := map[string]int{}, 0
	produce := func() {
		var text strings.Builder
		for range 3000 {
			a, b := fmt.Sprint("a", words%101), fmt.Sprint("é", words%7)
			fmt.Fprintf(&text, "%s, %s!\n", a, b)
			want[a], want[b], words = want[a]+1, want[b]+1, words+2
		}
		x.kafka.produce(topic, text.String())
	}
	produce()
	p := x.command("millrace-topology", "-c", x.config).start()
	p.await("a second child", func() bool { return len(shellChildren(p, "split")) > 1 })
	must(t, syscall.Kill(shellChildren(p, "split")[1], syscall.SIGKILL))
	produce()
	p.await("all words", func() bool { _, sum := shellTotals(t, p.stdout.lines()); return sum >= words })
	p.terminate()
	produce()
	last := x.once("millrace-topology")
	if got, _ := shellTotals(t, append(p.stdout.lines(), last.stdout.lines()...)); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantText(t, p.stderr.String(), "signal: killed", "holds tuples back")
	if splits, tallies := shellChildren(p, "split"), shellChildren(p, "tally"); len(splits) != 3 || len(tallies) != 3 {
		t.Errorf("the children were %v and %v, want three of each", splits, tallies)
	}
	for _, id := range append(shellChildren(p, "split"), shellChildren(p, "tally")...) {
		if syscall.Kill(id, 0) == nil {
			t.Errorf("child %d has outlived the runner", id)
		}
	}
}

func TestTheStormExamplePassesItsCasesAlsoThroughStreamparse(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	shellPystorm(f)
	must(t, os.CopyFS(f.dir, os.DirFS("../examples/storm/word-count")))
	wantText(t, f.command("millrace", "test", "topology.yaml", "--timeout", "1m").run(0).stdout.String(), "1 of 1 cases passed")

	f.write("resources/words.py", strings.Replace(f.read("split.py"), "from pystorm", "from streamparse", 1))
	f.write("topology.yaml", strings.NewReplacer("[python3, split.py]", "[streamparse_run, words.Split]", " lines", " web-lines").Replace(f.read("topology.yaml")))
	wantText(t, f.command("millrace", "test", "topology.yaml", "--timeout", "1m").run(0).stdout.String(), "1 of 1 cases passed")
}

func TestBoltsOnStormsOwnAdaptersRunUnchanged(t *testing.T) {
	t.Parallel()
	kafkatest.Program(t, "python3")
	kafkatest.Program(t, "node")
	kafka := realKafka(t)
	f, name := kafka.folder(), unique("shell")
	must(t, os.CopyFS(f.dir, os.DirFS("testdata/shell")))
	shellAdapters(f)
	topic := kafka.createTopic(name, 1)
	letters := kafka.createTopic(name+"-dead-letter", 1)
	f.write("topology.yaml", fmt.Sprintf(`
name: %s
kafka: {brokers: '${BROKERS}'}
spouts: {lines: {topics: %s}}
bolts:
  words: {type: shell, from: lines, command: [python3, words.py], outputs: [word], streams: {places: [topic, partition, offset, key, tasks]}}
  upper: {type: shell, from: words, command: [node, upper.js], outputs: [word]}
sinks:
  show: {type: stdout, from: [upper, words.places]}
`, name, topic))
	text, want := "not bad\nworse direct\n", []string{`{"word":"DIRECT"}`}
	place := func(offset int) string {
		return fmt.Sprintf(`{"topic":%q,"partition":0,"offset":%d,"key":null,"tasks":[3]}`, topic, offset)
	}
	want = append(want, place(1))
	for i := range 3000 {
		text += fmt.Sprintf("é%d\n", i)
		want = append(want, fmt.Sprintf(`{"word":"É%d"}`, i), place(i+2))
	}
	kafka.produce(topic, text)
	wantLines(t, exampleSorted(f.topology("--once").run(0).stdout.lines()), exampleSorted(want)...)
	if got := kafka.lines(letters); len(got) != 2 {
		t.Errorf("the dead letters are %q", got)
	} else {
		wantText(t, strings.Join(got, "\n"), "not bad", "worse")
	}
}
