package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"os"
	"strings"
	"testing"
)

func TestSocketsTakeLinesFromNetcat(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		source, sender string
		lines          int
		replies        bool
	}{
		"tcp":           {"type: tcp, listen: 127.0.0.1:0", "nc -N 127.0.0.1 PORT", 50_000, false},
		"tcp replies":   {"type: tcp, listen: 0, reply: true", "nc -N 127.0.0.1 PORT", 50_000, true},
		"unix replies":  {"type: unix, listen: '${SOCKET}', reply: true", "nc -NU ADDRESS", 50_000, true},
		"udp":           {"type: udp, listen: 127.0.0.1:0", "nc -u -q0 127.0.0.1 PORT", 1, false},
		"udp lines":     {"type: udp, listen: 0, framing: newline", "nc -u -q0 127.0.0.1 PORT", 50, false},
		"unix datagram": {"type: unix, listen: '${SOCKET}', framing: datagram", "nc -uU -q0 -s sender ADDRESS", 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := socketsStart(t, c.source, "")
			output := r.send("\ufeff"+strings.ReplaceAll(numbered(1, c.lines), "\n", "\r\n"), c.sender)
			if c.replies && output != strings.Repeat("OK\n", c.lines) || !c.replies && output != "" {
				t.Errorf("nc printed %d bytes: %.100q", len(output), output)
			}
			wantExactly(t, r.records(c.lines), 1, c.lines)
		})
	}
}

func TestSocketsLoseNoAnsweredLineInAKill(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, sink string }{"memory": {}, "disk": {"channels: buffer", "channel: buffer"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := socketsStart(t, "type: tcp, listen: 0, reply: true, "+c.source, c.sink)
			answered := 0
			for range 3 {
				answered += socketsSendUntilKilled(r, answered+1)
				r.restart()
			}
			r.running.terminate()
			r.agent("--once").run(0) // delivers what is on disk
			var lines []string
			for _, line := range r.kafka.lines(r.topic) {
				if numberOf(t, line) <= answered {
					lines = append(lines, line)
				}
			}
			wantAtLeastOnce(t, lines, 1, answered)
		})
	}
}

// socketsSendUntilKilled kills the agent while lines are flowing, and returns how many it had answered.
func socketsSendUntilKilled(r *socketsRig, first int) (answered int) {
	conn, stopped := r.dial("tcp"), make(chan struct{})
	go func() {
		defer close(stopped)
		for n, err := first, error(nil); err == nil; n += 100 {
			_, err = io.WriteString(conn, numbered(n, n+99))
		}
	}()
	const enough = 20_000
	for replies := bufio.NewScanner(conn); replies.Scan() && replies.Text() == "OK"; {
		if answered++; answered == enough {
			r.running.kill()
		}
	}
	if answered < enough {
		r.t.Fatalf("only %d lines were answered", answered)
	}
	<-stopped
	return answered
}

func TestSocketsReplyWithoutWaitingForTheSinksBatch(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: tcp, listen: 0, reply: true", "batch: {max_events: 1000, max_wait: 1m}")
	conn := r.dial("tcp")
	for n := 1; n <= 20; n++ {
		_, err := io.WriteString(conn, numbered(n, n))
		must(t, err)
		_, err = io.ReadFull(conn, make([]byte, len("OK\n")))
		must(t, err)
	}
	wantExactly(t, r.records(20), 1, 20)
}

func TestSocketsDeliverWhatWasSentBeforeAStop(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: tcp, listen: 0", "")
	conn := r.dial("tcp")
	_, err := io.WriteString(conn, numbered(1, 1))
	must(t, err)
	r.running.await("a first line", func() bool { return r.kafka.count(r.topic) == 1 })
	_, err = io.WriteString(conn, numbered(2, 2000))
	must(t, err)
	r.running.terminate()
	wantExactly(t, r.kafka.lines(r.topic), 1, 2000)
}

func TestSocketsLetInOnlySendersWithACertificate(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: tcp, listen: 0, framing: length-prefixed, reply: true, "+
		"tls: {cert_file: broker.pem, key_file: broker.pem, client_ca_file: ca.pem}", "encoding: json")
	for _, name := range []string{"stranger", "admin"} {
		pair, err := tls.LoadX509KeyPair(r.path(name+".pem"), r.path(name+".pem"))
		must(t, err)
		conf := &tls.Config{ServerName: "broker.test", RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
		conf.RootCAs.AppendCertsFromPEM([]byte(r.read("ca.pem")))
		conn, message := tls.Client(r.dial("tcp"), conf), "two\nlines from "+name
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(message))), message...)) // the read tells
		if _, err := io.ReadFull(conn, make([]byte, len("OK\n"))); (err == nil) != (name == "admin") {
			t.Errorf("%s got %v", name, err)
		}
	}
	r.running.awaitLog("no TLS handshake with 127.0.0.1")
	wantLines(t, socketsMessages(t, r.events(1), map[string]any{"peer": "127.0.0.1", "peer_name": "admin"}), "two\nlines from admin")
}

func TestSocketsReplaceTheFileThatAKillLeaves(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: unix, listen: '${SOCKET}', mode: 0622", "")
	r.running.kill()
	r.restart()
	info, err := os.Stat(r.address)
	must(t, err)
	if info.Mode().Perm() != 0o622 {
		t.Errorf("the mode is %s", info.Mode())
	}
	r.send(numbered(1, 10), "nc -NU ADDRESS")
	wantExactly(t, r.records(10), 1, 10)
	if _, err := os.Stat(r.address); err == nil {
		t.Error("the socket's file is left after a stop")
	}
}

func TestSocketsSettingsThatCannotWorkAreExplained(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	writeCertificates(f)
	const secure = "tls: {cert_file: broker.pem, key_file: broker.pem}"
	for source, want := range map[string]string{
		"type: tcp, listen: 5140, max_buffer: 1MiB":                       "twice max_event_size",
		"type: unix, listen: /s, framing: datagram, reply: true":          "cannot be answered",
		"type: unix, listen: /s, framing: datagram, max_buffer: 1GiB":     "max_buffer: it is only for connections",
		"type: syslog, listen: /s, idle_timeout: 1m":                      "idle_timeout: it is only for connections",
		"type: syslog, listen: 5140, protocol: udp, max_connections: 9":   "max_connections: it is only for connections",
		"type: syslog, listen: 5140, mode: 0600":                          "limits nobody on a port",
		"type: syslog, listen: 1, parser: flume-multiport, timezone: CET": "choose another parser",
		"type: unix, listen: /s, mode: rw":                                "like 0660",
		"type: unix, listen: /" + strings.Repeat("s", 120):                "choose a shorter one",
		"type: syslog, listen: run/log":                                   "absolute path",
		"type: syslog, listen: /s, protocol: udp":                         "needs a host and port",
		"type: syslog, listen: 5140, protocol: unix-stream":               "needs a path",
		"type: syslog, listen: 5140, protocol: udp, " + secure + " ":      "TCP alone",
	} {
		f.write("agent.yaml", "sources: {net: {"+source+"}}\nsinks: {out: {type: stdout}}\n")
		wantText(t, f.command("millrace", "check", "agent.yaml").run(2).stderr.String(), want)
	}
	// A default is never refused, nor is an idle_timeout that closes nothing.
	f.write("agent.yaml", `sources: {a: {type: syslog, listen: 5140, protocol: udp}, b: {type: unix, listen: /s, framing: datagram, idle_timeout: 0s}}
sinks: {out: {type: stdout}}`)
	f.command("millrace", "check", "agent.yaml").run(0)
}
