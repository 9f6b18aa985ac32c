package flume_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/flume"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
)

// netImport returns the YAML and the warnings, or the errors, for a source with some keys.
func netImport(keys string) string {
	conf := `a.sources = r
a.channels = c
a.sinks = k
a.channels.c.type = memory
a.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a.sinks.k.kafka.bootstrap.servers = 127.0.0.1:9092
a.sinks.k.channel = c
a.sources.r.channels = c
`
	for key := range strings.SplitSeq(keys, "; ") {
		conf += "a.sources.r." + key + "\n"
	}
	all := slices.Concat(sources.All(), processors.All(), sinks.All())
	imported, err := flume.Import("flume.conf", []byte(conf), "", all)
	if err != nil {
		return "refused: " + err.Error()
	}
	return fmt.Sprint("runs: ", strings.Join(strings.Fields(imported.YAML), " "), imported.File.Warnings)
}

func TestNetworkSourcesAreTranslatedOrRefusedWithTheirAlternative(t *testing.T) {
	for keys, wanted := range map[string][]string{
		"type=netcat; bind=::1; port=44; max-line-length=9":                                                             {"runs", "type: tcp listen: '[::1]:44' framing: lf reply: true", "keeps it whole"},
		"type=netcat; bind=h; port=44; ack-every-event=false; max-line-length=2000000":                                  {"runs", "framing: lf max_event_size: 2000000"},
		"type=netcat; bind=h; port=44; encoding=UTF-16":                                                                 {"refused", ":12:", "write UTF-8"},
		"type=netcat; port=70000":                                                                                       {"refused", "bind: it is missing", "is not a port"},
		"type=netcatudp; port=44; remoteAddressHeader=from":                                                             {"runs", "listen: 0.0.0.0:44", "remoteAddressHeader: Flume ignores"},
		"type=syslogudp; port=44; keepFields=Hostname timestamp":                                                        {"runs", "protocol: udp parser: flume keep_in_body: [timestamp, hostname]"},
		"type=syslogtcp; port=44; format.regex=x":                                                                       {"refused", "regex_extractor"},
		"type=multiport_syslogtcp; ports=45 44; portHeader=port; charset.port.44=ISO-8859-1":                            {"runs", "r-44:", "r-45:", "port: '45'"},
		"type=multiport_syslogtcp; ports=44; charset.default=UTF-16":                                                    {"refused", "write UTF-8"},
		"type=syslogtcp; port=44; ssl=true; keystore=/a b.jks; keystore-password=hunter2":                               {"refused", "-srckeystore '/a b.jks'", "a.sources.r.millrace.tls.cert_file"},
		"type=http; port=44; enableSSL=true; keystore=a.p12; keystore-type=pkcs12; keystorePassword=hunter2":            {"refused", "with `openssl pkcs12 -in a.p12"},
		"type=http; port=44; ssl=true; millrace.tls.cert_file=/none.pem":                                                {"refused", ":12:", "/none.pem"},
		"type=http; port=44; SslContextFactory.needClientAuth=true":                                                     {"refused", "client_ca_file"},
		"type=http; port=44; QueuedThreadPool.maxThreads=9":                                                             {"runs", "format: flume", "only tune Flume"},
		"type=http; port=44; handler=org.apache.flume.sink.solr.morphline.BlobHandler; handler.maxBlobLength=100000000": {"runs", "format: blob max_event_size: 16MiB max_request_size: 16MiB"},
		"type=http; port=44; handler=com.example.Handler":                                                               {"refused", "millrace.format"},
		"type=thrift; port=44": {"refused", "avro sink"},
	} {
		got := netImport(keys)
		for _, text := range wanted {
			if !strings.Contains(got, text) || strings.Contains(got, "hunter2") {
				t.Errorf("%s: want %q, and no password, in\n%s", keys, text, got)
			}
		}
	}
}
