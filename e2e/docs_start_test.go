package e2e

import (
	"fmt"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

// docsReader follows docs/getting-started.md in a folder that stands for the host, without root or systemd.
type docsReader struct {
	*folder
	kafka     *cluster
	local     *strings.Replacer // from the page's addresses, paths and names to the test's
	prefix    string            // in place of "web-"
	console   string
	requests  int
	daemons   []*process
	printed   string // by the last command
	performed []string
}

func TestGettingStartedWorksAsItIsWritten(t *testing.T) {
	t.Parallel()
	kafka, port := realKafka(t), unusedPorts(2)
	r := &docsReader{folder: newFolder(t), kafka: kafka, prefix: unique("web") + "-", console: fmt.Sprint("127.0.0.1:", port+1)}
	r.local = strings.NewReplacer("kafka-1:9092", kafka.brokers, "web-", r.prefix, "/etc/", r.path("etc")+"/", "/var/", r.path("var")+"/",
		"127.0.0.1:9310", fmt.Sprint("127.0.0.1:", port), "127.0.0.1:9320", r.console, "report: {}", "report: {topic: "+r.prefix+"reports}")
	t.Cleanup(func() {
		for _, topic := range []string{"logs", "reports", "stats-count-state", "stats-count-shuffle"} {
			kafka.deleteTopic(r.prefix + topic)
		}
	})
	r.request("10:00:01", 200)
	r.request("10:00:02", 502)
	r.request("10:00:03", 200)

	for _, b := range docsRead(t, "docs/getting-started.md").blocks {
		text := r.local.Replace(b.text)
		switch {
		case b.language == "sh":
			for _, line := range wholeLines(text) {
				r.perform(line)
			}
		case b.language == "json":
			wantText(t, r.printed, text)
		case strings.HasPrefix(text, "# agent.yaml"):
			r.edit("etc/millrace/agent.yaml", text)
		case strings.HasPrefix(text, "# topology.yaml"):
			r.write("topology.yaml", text)
		default:
			t.Fatalf("%s is not followed", b)
		}
	}
	wantLines(t, r.performed, "init", "check", "top", "check", "-c", "console", "audit")
	for _, daemon := range r.daemons {
		daemon.terminate()
	}
}

func (r *docsReader) request(at string, status int) {
	r.requests++
	r.append("var/log/nginx/access.log", fmt.Sprintf(`192.0.2.1 - - [25/Dec/2026:%s +0000] "GET / HTTP/1.1" %d 1 "-" "-"`+"\n", at, status))
}

// edit replaces what init wrote with the page's file, from which it may differ only by the marked lines.
func (r *docsReader) edit(name, text string) {
	var wrote, shown map[string]any
	must(r.t, yaml.Unmarshal([]byte(r.read(name)), &wrote))
	must(r.t, yaml.Unmarshal(regexp.MustCompile(`.*# add:.*`).ReplaceAll([]byte(text), nil), &shown))
	wrote["data_dir"] = shown["data_dir"] // init chooses that one only for the real /etc/millrace
	if !reflect.DeepEqual(wrote, shown) {
		r.t.Errorf("init wrote %v, and the page shows %v", wrote, shown)
	}
	r.write(name, text)
}

func (r *docsReader) perform(line string) {
	line = strings.TrimPrefix(strings.TrimPrefix(line, "sudo "), "-u millrace ")
	words := strings.Fields(line)
	switch words[0] {
	case "scripts/package":
	case "apt":
		r.installPackage()
	case "install":
		r.write(strings.TrimPrefix(words[len(words)-1], r.dir), r.read(words[len(words)-2]))
	case "systemctl":
		r.startUnit(strings.TrimPrefix(line, "systemctl enable --now "))
	default:
		r.performed = append(r.performed, words[1])
		r.runTool(words[1], r.command(words[0], words[1:]...))
	}
}

func (r *docsReader) installPackage() {
	sample, err := os.ReadFile("../packaging/etc/agent.yaml")
	must(r.t, err)
	r.write("etc/millrace/agent.yaml", string(sample))
}

// startUnit runs a unit's ExecStart, and waits until the daemon has done some work.
func (r *docsReader) startUnit(name string) {
	unit, instance, isTopology := strings.Cut(name, "@")
	if isTopology {
		unit += "@"
	}
	text, err := os.ReadFile("../packaging/systemd/" + unit + ".service")
	must(r.t, err)
	line := regexp.MustCompile(`(?m)^ExecStart=/usr/bin/(.*)`).FindStringSubmatch(string(text))[1]
	words := strings.Fields(strings.ReplaceAll(r.local.Replace(line), "%i", instance))
	daemon := r.command(words[0], words[1:]...).start()
	r.daemons = append(r.daemons, daemon)
	if isTopology {
		r.request("10:01:00", 404)
		r.request("10:30:00", 200) // this closes the window
		daemon.await("the next minute's row", func() bool { return strings.Contains(daemon.stdout.String(), `"status":404,"hits":1`) })
		return
	}
	daemon.awaitMetrics(map[string]int{`millrace_events_out_total{component="out",kind="sink"}`: r.requests})
}

func (r *docsReader) runTool(name string, p *process) {
	if name == "console" {
		p.start().awaitLog("the console is listening")
		p.await("both daemons in the console", func() bool {
			status, fleet := httpGet(r.t, "http://"+r.console+"/api/fleet")
			return status == http.StatusOK && strings.Contains(fleet, `"role":"agent"`) && strings.Contains(fleet, r.prefix+"stats")
		})
		p.terminate()
		return
	}
	r.printed = p.run(0).stdout.String()
	switch name {
	case "top":
		wantText(r.t, r.printed, ": ready", "COMPONENT")
	case "audit":
		wantText(r.t, r.printed, fmt.Sprint(r.requests, " records"), "access.log", "complete")
	}
}
