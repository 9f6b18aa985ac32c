package flume

import (
	"regexp"
	"slices"
	"strings"
)

// bytewiseCharset matches those in which a syslog header is ASCII. Flume writes a body in the charset that it came in.
var bytewiseCharset = regexp.MustCompile(`^(?i:utf-?8|(us-)?ascii|iso[-_]?8859[-_]\d+|latin\d|(windows-|cp)125\d|koi8-[ru]|euc[-_]\w+|gb\w+|big5|shift_jis|sjis)$`)

func syslogUDPSource(s section) []source {
	refuseFormat(s)
	return []source{syslogSource(s, s.need("port"), "port", "udp", "flume")}
}

func syslogTCPSource(s section) []source {
	refuseFormat(s)
	return []source{syslogSource(s, s.need("port"), "port", "tcp", "flume")}
}

func multiportSource(s section) (sources []source) {
	s.tuning("numProcessors", "batchSize", "readBufferBytes")
	for _, key := range s.keys("charset.") {
		if key != "default" && !strings.HasPrefix(key, "port.") {
			continue
		}
		if charset := s.get("charset." + key); !bytewiseCharset.MatchString(charset.text) {
			s.refuse("charset."+key, "syslog cannot be read in %s: let the senders write UTF-8", charset.text)
		}
	}
	ports := s.need("ports")
	for _, port := range slices.Compact(slices.Sorted(slices.Values(ports.words()))) {
		one := syslogSource(s, ports.with(port), "ports", "tcp", "flume-multiport")
		one.suffix = port
		one.setHeader(s.get("portHeader"), "values", ports.with(port))
		sources = append(sources, one)
	}
	if !ports.set {
		s.skip()
	}
	return sources
}

func refuseFormat(s section) {
	if s.get("format.regex").set {
		s.refuse("format.regex", "a pattern for the header is not carried over: remove it, and take the fields with a regex_extractor interceptor")
		s.sub("format").skip()
	}
}

func syslogSource(s section, port value, portKey, protocol, parser string) source {
	settings := s.component("syslog").set("listen", listenAt(s, s.get("host"), port, portKey)).set("protocol", protocol).set("parser", parser)
	if kept := keptFields(s); len(kept) > 0 {
		settings.set("keep_in_body", kept)
	}
	syslog := source{mapping: settings, extras: []string{"peer"}}
	if protocol == "tcp" {
		allowSize(s, "eventSize", settings, "Flume cuts a longer message into several events")
		listenerTLS(s, settings)
	}
	syslog.setHeader(s.get("clientIPHeader"), "fields", "peer")
	if header := s.get("clientHostnameHeader"); header.set {
		settings.set("resolve_peers", true)
		syslog.extras = append(syslog.extras, "peer_host")
		syslog.setHeader(header, "fields", "peer_host")
	}
	return syslog
}

// keptFields finds each name anywhere in the value, as Flume does.
func keptFields(s section) []string {
	switch v := strings.ToLower(s.get("keepFields").or("none").text); v {
	case "none", "false":
		return nil
	case "all", "true":
		return []string{"all"}
	default:
		kept := slices.DeleteFunc([]string{"priority", "version", "timestamp", "hostname"}, func(name string) bool { return !strings.Contains(v, name) })
		if len(kept) == 0 {
			s.warn("keepFields", "%q names none of priority, version, timestamp and hostname, so none is kept, as in Flume", v)
		}
		return kept
	}
}
