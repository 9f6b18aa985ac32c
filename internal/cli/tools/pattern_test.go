package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/kafkatest"
)

const (
	agentWithPattern    = "sources: {in: {type: kafka, group: g, pattern: '%s'}}\nsinks: {out: {type: stdout}}\n"
	topologyWithPattern = "name: logs\nspouts: {in: {pattern: '%s'}}\nsinks: {out: {type: stdout}}\n"
)

// runOn runs a command whose last argument is a file with these settings. It returns the output with single spaces.
func runOn(t *testing.T, c *kafkatest.Cluster, settings string, args ...string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	kafkatest.Check(t, os.WriteFile(path, fmt.Appendf(nil, "kafka: {brokers: '%s'}\n%s", c.Brokers, settings), 0o600))
	var out strings.Builder
	root := &cobra.Command{Use: "millrace", SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(Commands(cli.Components())...)
	root.SetOut(&out)
	root.SetArgs(append(args, path))
	err := root.ExecuteContext(t.Context())
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestCheckTriesTheTopicsThatAPatternMatches(t *testing.T) {
	t.Parallel()
	c := kafkatest.Embed(t, 1)
	for _, topic := range []string{"logs-a", "logs-count-state", "other"} {
		c.Create(topic, 1)
	}
	for settings, want := range map[string]string{
		fmt.Sprintf(agentWithPattern, "logs-.*"):    "ok topic logs-* 2 topic(s) match",
		fmt.Sprintf(topologyWithPattern, "logs-.*"): "ok topic logs-* 1 topic(s) match",
		fmt.Sprintf(agentWithPattern, "logs-[xy]"):  "unsure topic logs-* no topic matches",
	} {
		if got, err := runOn(t, c.Cluster, settings, "check", "--connect"); err != nil || !strings.Contains(got, "topic logs-* Read") || !strings.Contains(got, want) {
			t.Errorf("want the ACL and %q, got %v: %s", want, err, got)
		}
	}
}

func TestCheckFailsForATopicThatAPatternMatches(t *testing.T) {
	t.Parallel()
	c := kafkatest.Embed(t, 1)
	c.Create("logs-a", 1)
	c.Fake.ControlKey(int16(kmsg.Metadata), func(r kmsg.Request) (kmsg.Response, error, bool) {
		req := r.(*kmsg.MetadataRequest)
		if len(req.Topics) == 0 {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.MetadataResponse)
		resp.Topics = []kmsg.MetadataResponseTopic{{Topic: req.Topics[0].Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code}}
		return resp, nil, true
	})
	got, err := runOn(t, c.Cluster, fmt.Sprintf(agentWithPattern, "logs-.*"), "check", "--connect")
	if want := "FAILED topic logs-* logs-a: forbidden: grant Read"; err == nil || !strings.Contains(got, want) {
		t.Errorf("want %q, got %v: %s", want, err, got)
	}
}

func TestOffsetsMovesTheTopicsThatASourcesPatternMatches(t *testing.T) {
	t.Parallel()
	c := kafkatest.Embed(t, 1)
	for _, topic := range []string{"logs-a", "other"} {
		c.Create(topic, 1)
		c.Write(topic, 0, kafkatest.Lines(0, 3))
	}
	got, err := runOn(t, c.Cluster, fmt.Sprintf(agentWithPattern, "logs-.*"), "offsets", "--to", "latest", "-c")
	if err != nil || c.Committed("g", "logs-a", 0) != 3 || strings.Contains(got, "other") {
		t.Errorf("got %v: %s", err, got)
	}
}
