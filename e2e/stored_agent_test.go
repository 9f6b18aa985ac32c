package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// storedAgent has read six lines and a bad one. It has delivered three, and three wait in its disk channel.
// Its topic had three partitions then.
func storedAgent(t *testing.T) (*cluster, *folder) {
	kafka := embeddedKafka(t)
	kafka.createTopic("logs", 7)
	f := storedCopy(kafka.folder(), "agent")
	storedLog(f, 53, 1798224548409229977)
	return kafka, f
}

// storedShipped returns the body and some headers of each record of the sample's topic.
func storedShipped(kafka *cluster, headers ...string) (records []string) {
	kafka.eachRecord("logs", func(r *kgo.Record) {
		text, values := string(r.Value), map[string][]byte{}
		for _, h := range r.Headers {
			values[h.Key] = h.Value
		}
		for _, name := range headers {
			text += fmt.Sprintf(" %s=%s", name, values[name])
		}
		records = append(records, text)
	})
	return records
}

func TestAStoredDiskChannelIsDeliveredAndItsSourceGoesOn(t *testing.T) {
	t.Parallel()
	kafka, f := storedAgent(t)
	f.agent("--once").run(0)
	wantLines(t, storedShipped(kafka, "host", "source", "shard", "n"),
		"line 4 host=web-1 source=app shard=7 n=4", "line 5 host=web-1 source=app shard=7 n=5", "line 6 host=web-1 source=app shard=7 n=6")
	const chain = " 260r6fvaxfbay 5d624d22eb7719bd - web-1:/srv/agent/app.log"
	wantLines(t, storedShipped(kafka, "millrace-audit"),
		"line 4 millrace-audit=1 21 7 0 0"+chain, "line 5 millrace-audit=1 28 7 0 0"+chain, "line 6 millrace-audit=1 46 7 11 0"+chain)
	if ends := kafka.ends("logs"); ends[2] != 3 {
		t.Errorf("the log has left its partition: the end offsets are %v", ends)
	}

	f.append("app.log", "line 7\n")
	f.agent("--once").run(0)
	wantLines(t, kafka.sortedLines("logs"), "line 4", "line 5", "line 6", "line 7")
}

func TestAStoredDeadLetterIsListedAndSentAgain(t *testing.T) {
	t.Parallel()
	kafka, f := storedAgent(t)
	wantText(t, f.command("millrace", "dead-letters", "-c", "agent.yaml").run(0).stdout.String(),
		"processor app.1.parse", `"web-1:/srv/agent/app.log" at 35`, "does not match", `body: "not a line"`)

	storedEdit(f, "agent.yaml", `^line (?P<n>\d+)$`, `^not a (?P<n>line)$`)
	storedEdit(f, "agent.yaml", "types: {n: int}, ", "")
	for range 2 {
		f.command("millrace", "dead-letters", "resend", "-c", "agent.yaml").run(0)
		wantLines(t, storedShipped(kafka, "host", "source", "shard", "n"), "not a line host=web-1 source=app shard=7 n=line")
	}
}

// storedCheckpointGroup is worked out apart from the product: under another name, it would not find its checkpoint.
func storedCheckpointGroup(f *folder) string {
	host, err := os.Hostname()
	must(f.t, err)
	machine, _ := os.ReadFile("/etc/machine-id") // a host may have none
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q", f.read("data/sinks/out/identity"), host, machine))
	return fmt.Sprintf("millrace-out-%x", sum[:10])
}

// The agent was killed with lines 1 to 3 confirmed, and the commit of 4 to 6 in doubt.
func TestAStoredCheckpointInDoubtIsSettledByKafka(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		checkpoint, size, modified int64
		want                       []string
	}{
		"committed": {3874724, 42, 1798224551518985061, []string{"line 7"}},
		"aborted":   {3041992, 21, 1798224551430502655, []string{"line 4", "line 5", "line 6", "line 7"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka := embeddedKafka(t)
			f := storedCopy(kafka.folder(), "once")
			rest := f.read("app.log")[c.size:] + "line 7\n"
			storedLog(f, c.size, c.modified)
			group := storedCheckpointGroup(f)
			kafka.restoreOffset(group, storedOffset{Topic: kafka.createTopic("once", 1), Offset: c.checkpoint, Metadata: "AN-EARLIER-PROCESS"})

			wantText(t, f.agent("--once").run(0).stderr.String(), group)
			wantLines(t, kafka.lines("once"))
			f.append("app.log", rest)
			f.agent("--once").run(0)
			wantLines(t, kafka.lines("once"), c.want...)
		})
	}
}
