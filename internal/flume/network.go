package flume

import (
	"regexp"
	"slices"
	"strings"
)

func networkSources() []kind[sourceFunc] {
	const (
		in       = "org.apache.flume.source."
		overAvro = "let the senders use an avro sink, and make this an avro source"
		fromExec = "use an exec source with a command such as seq or yes"
		byPlugin = "write a source plugin in Go or Python, as docs/plugins.md shows"
	)
	return []kind[sourceFunc]{
		{alias: "netcat", class: in + "NetcatSource", translate: netcatSource},
		{alias: "netcatudp", class: in + "NetcatUdpSource", translate: netcatUDPSource},
		{alias: "syslogtcp", class: in + "SyslogTcpSource", translate: syslogTCPSource},
		{alias: "multiport_syslogtcp", class: in + "MultiportSyslogTCPSource", translate: multiportSource},
		{alias: "syslogudp", class: in + "SyslogUDPSource", translate: syslogUDPSource},
		{alias: "http", class: in + "http.HTTPSource", translate: httpSource},
		{alias: "avro", class: in + "AvroSource", translate: avroSource},
		{alias: "thrift", class: in + "ThriftSource", instead: overAvro},
		{alias: "seq", class: in + "SequenceGeneratorSource", instead: fromExec},
		{class: in + "StressSource", instead: fromExec},
		{alias: "jms", class: in + "jms.JMSSource", instead: "keep a Flume agent for it that has an avro sink, and make this an avro source"},
		{class: in + "scribe.ScribeSource", instead: "let the senders use syslogtcp or http, or keep a Flume agent for it that has an avro sink"},
		{class: in + "twitter.TwitterSource", instead: byPlugin},
		{class: in + "avroLegacy.AvroLegacySource", instead: overAvro + " (they need Flume 1.x)"},
		{class: in + "thriftLegacy.ThriftLegacySource", instead: overAvro + " (they need Flume 1.x)"},
	}
}

var utf8Charset = regexp.MustCompile(`^(?i:utf-?8|(us-)?ascii)$`)

func netcatSource(s section) []source {
	settings := s.component("tcp").set("listen", listenAt(s, s.need("bind"), s.need("port"), "port")).set("framing", "lf")
	if s.flag("ack-every-event", true) {
		settings.set("reply", true)
	}
	if charset := s.get("encoding"); charset.set && !utf8Charset.MatchString(charset.text) {
		s.refuse("encoding", "text from a socket is not converted from %s: let the senders write UTF-8, or use an http source, which reads a request's charset", charset.text)
	}
	allowSize(s, "max-line-length", settings, "Flume closes the connection at a longer line")
	return []source{{mapping: settings, extras: []string{"peer"}}}
}

// allowSize reads Flume's limit for an event, which may raise Millrace's, but never lowers it.
func allowSize(s section, key string, settings *mapping, inFlume string) {
	const usual, most = 1000_000, 16 << 20
	switch size := s.number(key, 0); {
	case size > most:
		settings.set("max_event_size", "16MiB")
		s.warn(key, "an event has 16 MiB at most")
	case size > usual:
		settings.set("max_event_size", size)
	case size > 0:
		s.warn(key, "%s, and Millrace keeps it whole, up to 1000KB", inFlume)
	}
}

func netcatUDPSource(s section) []source {
	udp := source{mapping: s.component("udp").set("listen", listenAt(s, s.get("bind"), s.need("port"), "port")).set("framing", "lf"), extras: []string{"peer"}}
	if header := s.get("remoteAddress"); header.set {
		udp.set("peer_port", true)
		udp.extras = append(udp.extras, "peer_port")
		udp.setHeader(header, "fields", `"/" + peer + ":" + string(peer_port)`)
	}
	return []source{udp}
}

// setHeader adds a header, unless it has no name. how is the setting of set that takes v.
func (src *source) setHeader(name value, how string, v any) {
	if !name.set {
		return
	}
	processor := func(typ string) *mapping {
		src.processors = append(src.processors, (&mapping{line: name.line}).set("type", typ))
		return src.processors[len(src.processors)-1]
	}
	src.extras = without(src.extras, []string{name.text})
	if !slices.Contains([]string{"key", "body", "time"}, name.text) {
		processor("set").under(how).set(field(name.text), v)
		return
	}
	// set would take such a name for the event's own part.
	processor("set").under(how).set("flume_header", v)
	processor("select").under("rename").set("flume_header", name.text)
}

func httpSource(s section) []source {
	http := source{mapping: s.component("http").set("listen", listenAt(s, s.get("bind"), s.need("port"), "port"))}
	const json = "org.apache.flume.source.http.JSONHandler"
	switch handler := s.get("handler").or(json); handler.text {
	case json:
		http.set("format", "flume")
	case "org.apache.flume.sink.solr.morphline.BlobHandler":
		http.set("format", "blob")
		allowSize(s, "handler.maxBlobLength", http.mapping, "Flume cuts a longer body")
	case "org.apache.flume.source.http.BLOBHandler":
		http.set("format", "blob")
		http.processors = append(http.processors, s.component("select").set("drop", []string{field("Content-Type")}))
		if s.get("handler.mandatoryParameters").set {
			s.warn("handler.mandatoryParameters", "Flume answers 500 to a request that lacks one, and Millrace takes it")
		}
	default:
		s.refuse("handler", "%s is a Java class, which Millrace cannot run: remove it and add %smillrace.format = json, lines or blob", handler.text, s.prefix)
		s.sub("handler").skip()
	}
	if size, raised := http.get("max_event_size").(int64); raised && size > 8<<20 || http.get("max_event_size") == "16MiB" {
		http.set("max_request_size", "16MiB")
	}
	switchKey := "ssl"
	if s.get("ssl", "enableSSL").set && s.properties[s.prefix+"ssl"] == nil {
		switchKey = "enableSSL"
	}
	s.get("keystorePassword")
	serveTLS(s, http.mapping, switchKey)
	if s.get("excludeProtocols").set && http.get("tls") != nil {
		s.warn("excludeProtocols", ownProtocols)
	}
	for _, key := range s.keys("SslContextFactory.") {
		if strings.EqualFold(key, "needClientAuth") && s.flag("SslContextFactory."+key, false) && s.properties[s.prefix+"millrace.tls.client_ca_file"] == nil {
			s.refuse("SslContextFactory."+key, "Millrace cannot read a Java truststore: export it with `keytool -list -rfc -keystore TRUSTSTORE > ca.pem`, and add %smillrace.tls.client_ca_file = ca.pem", s.prefix)
		}
	}
	s.tuning("QueuedThreadPool.", "HttpConfiguration.", "SslContextFactory.", "ServerConnector.")
	return []source{http}
}
