package e2e

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestSyslogTakesWhatLoggerSends(t *testing.T) {
	t.Parallel()
	const port, path = "listen: 127.0.0.1:0", "listen: '${SOCKET}'"
	for name, c := range map[string]struct{ source, flags string }{
		"udp":         {port, "-n 127.0.0.1 -P PORT -d"},
		"udp old":     {port + ", protocol: udp", "-n 127.0.0.1 -P PORT -d --rfc3164"},
		"tcp old":     {port, "-n 127.0.0.1 -P PORT -T --rfc3164"},
		"tcp counted": {port, "-n 127.0.0.1 -P PORT -T --octet-count"},
		"unix":        {path, "-u ADDRESS"},
		"unix stream": {path + ", protocol: unix-stream", "-u ADDRESS -T"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := socketsStart(t, "type: syslog, "+c.source, "encoding: json")
			before := time.Now().Add(-time.Second)
			r.send(numbered(1, 100), "logger --socket-errors=on -t shop --id=42 -p local3.err "+c.flags)
			events := r.events(100)
			wantExactly(t, socketsMessages(t, events, map[string]any{"appname": "shop", "procid": "42", "facility": "local3", "severity": "err"}), 1, 100)
			host, err := os.Hostname()
			must(t, err)
			sent, err := time.Parse(time.RFC3339, events[0]["time"].(string))
			if err != nil || sent.Before(before) || sent.After(time.Now()) || !strings.HasPrefix(host, events[0]["host"].(string)) {
				t.Errorf("the time or the host is wrong in %v", events[0])
			}
		})
	}
}

func TestSyslogTakesWhatRsyslogForwards(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ source, action string }{
		"traditional": {"", ""},
		"counted":     {"", `template="RSYSLOG_ForwardFormat" tcp_framing="octet-counted"`},
		"tls": {
			"tls: {cert_file: broker.pem, key_file: broker.pem, client_ca_file: ca.pem}",
			`template="RSYSLOG_SyslogProtocol23Format" tcp_framing="octet-counted" streamDriver="gtls" streamDriverMode="1"
			 streamDriverAuthMode="x509/name" streamDriverPermittedPeers="broker.test"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const lines = 5000
			r := socketsStart(t, "type: syslog, listen: 0, "+c.source, "encoding: json")
			r.write("app.log", numbered(1, lines))
			host, port, _ := strings.Cut(r.address, ":")
			r.write("rsyslog.conf", fmt.Sprintf(`
global(workDirectory="%[1]s" localHostname="web1" defaultNetstreamDriverCAFile="%[1]s/ca.pem"
       defaultNetstreamDriverCertFile="%[1]s/admin.pem" defaultNetstreamDriverKeyFile="%[1]s/admin.pem")
module(load="imfile")
input(type="imfile" file="%[1]s/app.log" tag="shop[7]:" facility="mail" severity="warning" ruleset="out")
ruleset(name="out") { action(type="omfwd" target="%s" port="%s" protocol="tcp" %s) }
`, r.dir, host, port, c.action))
			rsyslog := r.sender(t.Context(), "rsyslogd -n -iNONE -f "+r.path("rsyslog.conf"))
			rsyslog.Stderr = t.Output()
			must(t, rsyslog.Start())
			t.Cleanup(func() { _ = rsyslog.Wait() }) // the test's context has killed it
			want := map[string]any{"host": "web1", "peer": "127.0.0.1", "appname": "shop", "procid": "7", "facility": "mail", "severity": "warning"}
			wantExactly(t, socketsMessages(t, r.events(lines), want), 1, lines)
		})
	}
}

func TestSyslogMakesFieldsOfStructuredData(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, `type: syslog, listen: 0, processors: [{type: filter, keep: 'structured_data["order@32473"].id == "7"'}]`, "encoding: json")
	for _, id := range []string{"6", "7"} {
		r.send("paid\n", `logger -n 127.0.0.1 -P PORT --rfc5424=notq --msgid PAY --sd-id order@32473 --sd-param id="`+id+`"`)
	}
	wantLines(t, socketsMessages(t, r.events(1), map[string]any{"msgid": "PAY", "structured_data": "map[order@32473:map[id:7]]"}), "paid")
}

func TestSyslogDetectsTheFramingOfEachConnectionAndRelaysMessagesWhole(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: syslog, listen: 0", "key: same")
	for i, text := range []string{"10 <13>a: b\nc", "<13>Dec 25 10:00:00 h a: d\r\n"} {
		_, err := io.WriteString(r.dial("tcp"), text)
		must(t, err)
		r.running.await("the message", func() bool { return r.kafka.count(r.topic) > i })
	}
	wantLines(t, r.records(2), "<13>a: b\nc", "<13>Dec 25 10:00:00 h a: d")
}

func TestSyslogTakesTheSenderAsTheHostWhereNoneIsNamed(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: syslog, listen: 0", "encoding: json")
	conn := r.dial("udp")
	for _, text := range []string{"<134>Dec 25 10:00:00 filterlog[42]: block", "<13>1 no known dialect"} {
		_, err := io.WriteString(conn, text)
		must(t, err)
	}
	wantLines(t, socketsMessages(t, r.events(2), map[string]any{"host": "127.0.0.1"}), "block", "<13>1 no known dialect")
}
