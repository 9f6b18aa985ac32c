package flume

import (
	"net"
	"strconv"
	"strings"
)

const ownProtocols = "it is not carried over: Millrace speaks TLS 1.2 and 1.3, with Go's default cipher suites"

// listenAt returns the setting listen. Like Flume, it takes no host to mean every address.
func listenAt(s section, host, port value, portKey string) value {
	if n, err := strconv.ParseUint(port.text, 10, 16); err == nil {
		port.text = strconv.FormatUint(n, 10)
	} else if port.set {
		s.refuse(portKey, "%q is not a port, which is a number up to 65535", port.text)
	}
	return port.with(net.JoinHostPort(strings.Trim(host.or("0.0.0.0").text, "[]"), port.text))
}

// listenerTLS reads the keys that make a source speak TLS. The certificate has to come from millrace.tls.
func listenerTLS(s section, settings *mapping) { serveTLS(s, settings, "ssl") }

// serveTLS is listenerTLS for a source on which another key may turn TLS on.
func serveTLS(s section, settings *mapping, switchKey string) {
	on, own := s.flag(switchKey, false), s.properties[s.prefix+"millrace.tls.cert_file"] != nil
	store, format := s.get("keystore").or("KEYSTORE"), s.get("keystore-type").or("JKS")
	s.get("keystore-password")
	for _, key := range []string{"exclude-protocols", "include-protocols", "exclude-cipher-suites", "include-cipher-suites"} {
		if s.get(key).set && on {
			s.warn(key, ownProtocols)
		}
	}
	switch {
	case on && own:
		// One PEM file is what the commands below make. A millrace.tls.key_file takes its place.
		settings.under("tls").set("cert_file", s.get("millrace.tls.cert_file")).set("key_file", s.get("millrace.tls.cert_file"))
	case on:
		from, export := shellWord(store.text), ""
		if !strings.EqualFold(format.text, "PKCS12") {
			from, export = "server.p12", "`keytool -importkeystore -srckeystore "+from+" -destkeystore server.p12 -deststoretype PKCS12` and "
		}
		s.refuse(switchKey, "Millrace cannot read a Java keystore: convert it with %s`openssl pkcs12 -in %s -nodes -out server.pem`, and add %smillrace.tls.cert_file = server.pem",
			export, from, s.prefix)
	case store.set:
		s.warn("keystore", "it has no effect, in Flume too, as %s is not true", switchKey)
	}
}

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if plain.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
