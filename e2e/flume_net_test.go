package e2e

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const netConf = `
a1.sources = nc ncudp tcp tcpsome tcpall udp multi multisome json blob
a1.channels = c
a1.channels.c.type = memory
a1.channels.c.capacity = 10000
a1.sinks = k
a1.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k.channel = c
a1.sinks.k.kafka.bootstrap.servers = ${env:BROKERS}
a1.sinks.k.kafka.topic = ${env:T}all
a1.sinks.k.useFlumeEventFormat = true
`

// netSources has each source's keys, of which port and ports get their values from the test.
var netSources = map[string]string{
	"nc":        "type=netcat bind=127.0.0.1 port",
	"ncudp":     "type=netcatudp bind=127.0.0.1 port remoteAddress=from",
	"tcp":       "type=syslogtcp host=127.0.0.1 port clientIPHeader=key clientHostnameHeader=name",
	"tcpsome":   "type=syslogtcp host=127.0.0.1 port keepFields=priority,version,timestamp,hostname",
	"tcpall":    "type=syslogtcp host=127.0.0.1 port keepFields=true",
	"udp":       "type=syslogudp host=127.0.0.1 port keepFields=hostname clientIPHeader=ip clientHostnameHeader=name",
	"multi":     "type=multiport_syslogtcp host=127.0.0.1 ports portHeader=port clientIPHeader=host",
	"multisome": "type=multiport_syslogtcp host=127.0.0.1 ports keepFields=priority,version,timestamp,hostname",
	"json":      "type=http bind=127.0.0.1 port",
	"blob":      "type=http bind=127.0.0.1 port handler=org.apache.flume.source.http.BLOBHandler handler.mandatoryParameters=a",
}

func netSyslogMessages() []string {
	messages := []string{
		"no priority", "<>empty", "<x>letter", "<1234>long", "12 <13>counted", "\ufeff<13>marked", "\r",
		"<13>", "<999>text", "<13>Hello there, this is no date at all", "<13>Héllo thére, this is no date", "<13>Foo 11 22:14:15 h no month",
		"<34>Oct 11 22:14:15 mymachine su: 'su root' failed", "<034>Feb  5 17:32:18 10.0.0.99 naïve 日本語 😀", "<13>Feb 5 17:32:18 h one space",
		"<13>Jun 31 25:61:61 h overflow", "<13>Feb 29 10:00:00 h leap", "<13>Oct 11 22:14:15 su[7]: no host", "<13>Oct 11 22:14:15 h CRLF\r",
		"<13>Oct 11 22:14:15 h ", "<13>Oct 11 22:14:15 h", "<13> Oct 11 22:14:15 h  spaces ", "<13>Oct 11 22:14:15 h a\u2028b", "<13>1 Oct 11 22:14:15 h both",
		"<13>2003-10-11T22:14:15Z h no version", "<13>2 2003-10-11T22:14:15Z h second version", "<13>1 2003-10-11T22:14:15Z - no host",
		`<165>1 2003-10-11T22:14:15.003Z mymachine.example.com evntslog - ID47 [ex@32473 iut="3"] ` + "\ufeffentry",
		"<13>1 2003-10-11T22:14:15Z h CRLF\r", "<13>1 2003-10-11T22:14:15Z ::1 address", "<13>1 2003-10-11T22:14:15Z  empty host",
	}
	for _, rest := range []string{"", ".5Z", ".52+02:00", ".000003-07:00", ".123456789Z", "+05:30", "-08:00", "+25:00", "+0200", ".Z", "z"} {
		messages = append(messages, "<165>1 2003-08-24T05:14:15"+rest+" 192.0.2.1 proc 8710 - - text")
	}
	for _, days := range []int{0, 20, -20, 45, -45, -200} {
		messages = append(messages, "<13>"+time.Now().AddDate(0, 0, days).Format(time.Stamp)+" h recent")
	}
	return messages
}

func TestFlumesNetworkSourcesGiveTheSameRecords(t *testing.T) {
	t.Parallel()
	conf := netConf
	for name, keys := range netSources {
		for key := range strings.FieldsSeq(keys + " channels=c") {
			if !strings.Contains(key, "=") {
				key += "=${env:PORT_" + name + "}"
			}
			conf += "a1.sources." + name + "." + key + "\n"
		}
	}
	conf += "a1.sources.multi.ports = ${env:PORT_multi} ${env:PORT_second}\n"

	const lines = "\ufeffplain\nCRLF\r\n\n naïve 日本語 😀 \nNUL\x00\n"
	messages, undated := netSyslogMessages(), "<13>1 - - no time"
	// Flume carries a priority and a version over to the next message that has none, so these come in this order.
	datagrams := []string{"invalid", "<13>unparsed\r\n", "\n<34>Oct 11 22:14:15 h old\n", "<165>1 2003-10-11T22:14:15Z h né", undated}
	overTCP := func(s *flumeSide) {
		netcat := netDial(s, "tcp", "nc", lines)
		for replies, left := bufio.NewReader(netcat), strings.Count(lines, "\n"); left > 0; left-- {
			if reply, err := replies.ReadString('\n'); reply != "OK\n" {
				t.Fatalf("the reply is %q: %v", reply, err)
			}
		}
		for _, port := range []string{"tcp", "tcpsome", "tcpall", "multi", "multisome"} {
			for _, message := range messages {
				must(t, netDial(s, "tcp", port, message+"\n").Close())
			}
		}
		netDial(s, "tcp", "tcpsome", "\n\n"+undated+"\n\n"+undated+"\n")
		netDial(s, "tcp", "second", "<34>Oct 11 22:14:15 h one\n<34>Oct 11 22:14:15 h two\n")
		netPost(s, "POST", "json", "/", 400, `[{"body":"a"},`)
		netPost(s, "POST", "json", "/", 400, `{"body":"a"}`)
		netPost(s, "POST", "json", "/", 400, `[{"headers":{"a":{}},"body":"a"}]`)
		netPost(s, "GET", "json", "/any", 200, `[{"headers":{"topic":"`+s.prefix+`other","key":"ké"},"body":"a\nb"}]`)
		netPost(s, "POST", "json", "/", 200, `[{"headers":{"n":1.50,"i":-7,"b":true,"a.b":"","peer":"p","body":"x","time":"t","host":"h"},"body":"日本語\ud83d\ude00"},
			{"headers":{"key":"k"},"more":[1]}, {"body":1e3}, {}]`)
		netPost(s, "POST", "blob", "/?a=1&a=2&key=%C3%A9+x", 200, "\xff\xfe\x00two\r\nlines\n")
	}
	sameAsFlume(t, flumeCase{
		conf:    conf,
		records: map[string]int{"all": 5 + 5*len(messages) + 2 + 2 + 4 + 1 + len(datagrams) + 3, "other": 1},
		feed: func(s *flumeSide) {
			overTCP(s)
			netAwaitUDP(s, "udp", "ncudp")
			udp := netDial(s, "udp", "udp", datagrams[0])
			for _, datagram := range datagrams[1:] {
				_, err := io.WriteString(udp, datagram)
				must(t, err)
			}
			for _, datagram := range []string{"né", "CRLF\r\n", "\n"} {
				netDial(s, "udp", "ncudp", datagram)
			}
		},
		tidy: netTidy,
	})
}

// netDial sends text as soon as the port is open.
func netDial(s *flumeSide, network, port, text string) (conn net.Conn) {
	s.daemon.await("the port "+port, func() bool {
		var err error
		conn, err = net.Dial(network, s.address(port))
		return err == nil
	})
	s.t.Cleanup(func() { _ = conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err := io.WriteString(conn, text)
	must(s.t, err)
	return conn
}

// netAwaitUDP asks the kernel, since a datagram for a port that is not open yet is lost.
func netAwaitUDP(s *flumeSide, ports ...string) {
	for _, port := range ports {
		bound := fmt.Sprintf(": 0100007F:%04X ", netip.MustParseAddrPort(s.address(port)).Port())
		s.daemon.await("the port "+port, func() bool {
			table, err := os.ReadFile("/proc/net/udp")
			must(s.t, err)
			return strings.Contains(string(table), bound)
		})
	}
}

func netPost(s *flumeSide, method, port, path string, status int, body string) {
	must(s.t, netDial(s, "tcp", port, "").Close())
	req, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address(port)+path, strings.NewReader(body))
	must(s.t, err)
	req.Header.Set("Content-Type", "application/json")
	answer, err := http.DefaultClient.Do(req)
	must(s.t, err)
	must(s.t, answer.Body.Close())
	if answer.StatusCode != status {
		s.t.Errorf("the answer to %s is %d, not %d", body, answer.StatusCode, status)
	}
}

var netPort = regexp.MustCompile(`^(port=|from=/127\.0\.0\.1:)\d+$`)

// netTidy spells out a record in Flume's event format, with its headers in order and without port numbers.
func netTidy(r *kgo.Record) {
	rest := r.Value
	number := func() int64 {
		n, size := binary.Varint(rest)
		rest = rest[size:]
		return n
	}
	text := func() (s string) {
		n := number()
		s, rest = string(rest[:n]), rest[n:]
		return s
	}
	var headers []string
	for n := number(); n > 0; n = number() {
		for range n {
			headers = append(headers, netPort.ReplaceAllString(text()+"="+text(), "${1}PORT"))
		}
	}
	slices.Sort(headers)
	r.Value = []byte(text() + " | " + strings.Join(headers, " "))
}
