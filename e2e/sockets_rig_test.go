package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// socketsRig is an agent with one socket source, and a topic of real Kafka.
type socketsRig struct {
	*folder
	kafka   *cluster
	topic   string
	running *process
	address string
}

// socketsStart takes the insides of the source's and the sink's flow mappings. The sink may name the
// disk channel buffer, if the source does. ${SOCKET} is a path for a socket.
func socketsStart(t *testing.T, source, sink string) *socketsRig {
	kafka := realKafka(t)
	r := &socketsRig{folder: kafka.folder(), kafka: kafka, topic: kafka.createTopic(unique("sockets"), 3)}
	short, err := os.MkdirTemp("", "s") //nolint:usetesting // A test's name makes the path too long for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(short) })
	r.setenv("SOCKET", short+"/log")
	writeCertificates(r.folder)
	r.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  net: {%s}
sinks:
  out: {type: kafka, topic: %s, %s}
`, source, r.topic, sink))
	if strings.Contains(source, "buffer") {
		r.append("agent.yaml", "channels: {buffer: {type: disk}}\n")
	}
	r.restart()
	return r
}

func (r *socketsRig) restart() {
	r.running = r.agent().start()
	r.address = r.running.logged("listen")
}

// sender prepares a program. In its arguments, PORT and ADDRESS stand for the source's.
func (r *socketsRig) sender(ctx context.Context, line string) *exec.Cmd {
	_, port, _ := net.SplitHostPort(r.address)
	args := strings.Fields(strings.NewReplacer("PORT", port, "ADDRESS", r.address).Replace(line))
	cmd := exec.CommandContext(ctx, kafkatest.Program(r.t, args[0]), args[1:]...)
	cmd.Dir = r.dir
	return cmd
}

// send runs a sender to its end, and returns what it has printed.
func (r *socketsRig) send(input, line string) string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	cmd := r.sender(ctx, line)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%.2000s", cmd, err, output)
	}
	return string(output)
}

func (r *socketsRig) dial(network string) net.Conn {
	conn, err := net.Dial(network, r.address)
	must(r.t, err)
	must(r.t, conn.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// records waits for n records, stops the agent, and returns all that there are.
func (r *socketsRig) records(n int) []string {
	r.t.Helper()
	r.running.await(fmt.Sprint(n, " records"), func() bool { return r.kafka.count(r.topic) >= n })
	r.running.terminate()
	return r.kafka.lines(r.topic)
}

// events is records for encoding: json.
func (r *socketsRig) events(n int) (events []map[string]any) {
	r.t.Helper()
	for _, record := range r.records(n) {
		var e map[string]any
		must(r.t, json.Unmarshal([]byte(record), &e))
		events = append(events, e)
	}
	return events
}

// socketsMessages checks that each event has some fields, and returns the messages.
func socketsMessages(t *testing.T, events []map[string]any, want map[string]any) (messages []string) {
	t.Helper()
	for _, e := range events {
		for name, value := range want {
			if fmt.Sprint(e[name]) != fmt.Sprint(value) {
				t.Fatalf("%s is not %v in %v", name, value, e)
			}
		}
		messages = append(messages, fmt.Sprint(e["message"]))
	}
	return messages
}
