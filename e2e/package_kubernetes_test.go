package e2e

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func packageDaemonSetConfig(t *testing.T) string {
	text, err := os.ReadFile("../packaging/kubernetes/daemonset.yaml")
	must(t, err)
	config := ""
	for _, document := range bytes.Split(text, []byte("\n---\n")) {
		var object struct{ Data map[string]string }
		must(t, yaml.Unmarshal(document, &object))
		config += object.Data["agent.yaml"]
	}
	return config
}

func TestTheDaemonSetsConfigurationShipsTheLogsOfOtherPods(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	topic := kafka.createTopic("container-logs", 1)
	f := kafka.folder()
	f.setenv("NODE_NAME", "node-1")
	f.write("agent.yaml", strings.NewReplacer(" /var/", " var/", "0.0.0.0:9310", "127.0.0.1:0").Replace(packageDaemonSetConfig(t)))
	id := strings.Repeat("0a", 32)
	f.write("var/log/containers/shop-1_prod_web-"+id+".log", "2026-12-25T10:00:00Z stdout F started\n")
	f.write("var/log/containers/millrace-x7k2p_millrace_agent-"+id+".log", "2026-12-25T10:00:00Z stderr F its own\n")
	f.agent("--once").run(0)
	lines := kafka.lines(topic)
	if len(lines) != 1 {
		t.Fatalf("got %q, want one line", lines)
	}
	wantText(t, lines[0], `"message":"started"`, `"host":"node-1"`, `"pod":"shop-1"`, `"namespace":"prod"`)
}
