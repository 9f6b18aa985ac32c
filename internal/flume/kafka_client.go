package flume

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// kafkaCluster reads how a Java client, whose keys are under prefix, reaches Kafka.
func kafkaCluster(owner section, prefix string, brokers value) *mapping {
	s := section{owner.translation, owner.prefix + prefix, owner.name, owner.line}
	cluster := s.mapping().set("brokers", brokerList(brokers))
	protocol := strings.ToUpper(s.get("security.protocol").or("PLAINTEXT").text)
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, protocol) {
		s.refuse("security.protocol", "write PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	if strings.HasSuffix(protocol, "SSL") && len(owner.keys("millrace.kafka.tls.")) == 0 {
		kafkaTLS(s, cluster.under("tls"))
	}
	if strings.HasPrefix(protocol, "SASL") && len(owner.keys("millrace.kafka.sasl.")) == 0 {
		kafkaSASL(s, cluster.under("sasl"))
	}
	const own = "org.apache.kafka.common.serialization."
	for key, usual := range map[string]string{
		"key.serializer": own + "StringSerializer", "value.serializer": own + "ByteArraySerializer",
		"key.deserializer": own + "StringDeserializer", "value.deserializer": own + "ByteArrayDeserializer",
		"partitioner.class": "org.apache.kafka.clients.producer.internals.DefaultPartitioner", "interceptor.classes": "",
	} {
		if v := s.get(key); v.set && v.text != usual {
			s.refuse(key, "Millrace cannot run a Java class: remove this key; partitionIdHeader can choose partitions, and interceptors can change events")
		}
	}
	return cluster
}

var listenerName = regexp.MustCompile(`^[\w-]+://`)

// brokerList leaves out what the Java client skips: empty entries, and a PLAINTEXT:// or its like, which chooses no protocol.
func brokerList(v value) value {
	var brokers []string
	for entry := range strings.SplitSeq(v.text, ",") {
		if entry = trim(entry); entry != "" {
			brokers = append(brokers, listenerName.ReplaceAllString(entry, ""))
		}
	}
	return v.with(strings.Join(brokers, ","))
}

func kafkaTLS(s section, tls *mapping) {
	const convert = "only PEM is read: convert the store with `keytool -importkeystore -srckeystore STORE -destkeystore store.p12 -deststoretype PKCS12` " +
		"and `openssl pkcs12 -in store.p12 -nodes -out store.pem`, and name that file in the component's millrace.kafka.tls."
	for store, settings := range map[string][]string{"ssl.truststore.": {"ca_file"}, "ssl.keystore.": {"cert_file", "key_file"}} {
		if path, format := s.get(store+"location"), s.get(store+"type"); path.set && !strings.EqualFold(format.text, "PEM") {
			s.refuse(store+"location", "%s%s", convert, strings.Join(settings, " and "))
		} else if path.set {
			for _, setting := range settings {
				tls.set(setting, path.absolute())
			}
		}
	}
	slices.SortFunc(tls.entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	for _, key := range []string{"ssl.truststore.certificates", "ssl.keystore.certificate.chain", "ssl.keystore.key", "ssl.engine.factory.class"} {
		if s.get(key).set {
			s.refuse(key, "put the certificates and the key in PEM files, and name them in the component's millrace.kafka.tls.ca_file, cert_file and key_file")
		}
	}
	if key := "ssl.disableTLSHostnameVerification"; s.flag(key, false) {
		s.warn(key, "a broker's name is always verified: if its certificate has another, give that in millrace.kafka.tls.server_name")
	}
}

var (
	jaasOption = regexp.MustCompile(`([\w.-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\`, "")
)

func jaasOptions(jaas value) map[string]value {
	options := map[string]value{}
	for _, m := range jaasOption.FindAllStringSubmatch(jaas.text, -1) {
		options[m[1]] = jaas.with(jaasEscape.Replace(m[2]+m[3]) + m[4])
	}
	return options
}

// hidePassword gives a stand-in to a password from the environment that is no variable's value: it is a part of
// one, or JAAS has read escapes in it.
func hidePassword(s section, key string, jaas, password value) {
	taken := s.variables[jaas.line]
	byName := jaasOptions(jaas.with(named(jaas.text, taken)))["password"]
	if len(taken) == 0 || password.text == "" || byName.text == named(password.text, taken) {
		return
	}
	v := standIn(fmt.Sprint("PASSWORD_", jaas.line), password.text)
	s.variables[jaas.line] = append([]variable{v}, taken...)
	s.warn(key, "no variable has just the password, so the imported YAML takes it from %s: set that, with no JAAS escapes", v.name)
}

func kafkaSASL(s section, sasl *mapping) {
	const key, byHand = "sasl.jaas.config", "give the login in the component's millrace.kafka.sasl.* keys, as docs/kafka.md lists them"
	mechanism, jaas := s.get("sasl.mechanism").or("GSSAPI"), s.get(key)
	if !jaas.set {
		s.refuse("security.protocol", "a JAAS file of the JVM is not read: copy its KafkaClient entry into %s%s, or %s", s.prefix, key, byHand)
		return
	}
	for _, class := range []string{"sasl.login.class", "sasl.login.callback.handler.class", "sasl.client.callback.handler.class"} {
		if s.get(class).set {
			s.refuse(class, "Millrace cannot run a Java class: %s", byHand)
		}
	}
	options := jaasOptions(jaas)
	sasl.set("mechanism", mechanism.with(strings.ToLower(mechanism.text)))
	switch strings.ToUpper(mechanism.text) {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		if !options["username"].set || !options["password"].set || options["tokenauth"].text == "true" {
			s.refuse(key, "it needs a username and a password, and not those of a delegation token")
		}
		sasl.set("username", options["username"]).set("password", options["password"])
		hidePassword(s, key, jaas, options["password"])
	case "GSSAPI":
		if !options["keyTab"].set || !options["principal"].set {
			s.refuse(key, "it needs a keyTab and a principal; for a ticket cache, %s", byHand)
		}
		sasl.set("keytab_file", options["keyTab"].absolute()).set("principal", options["principal"])
		if service := s.get("sasl.kerberos.service.name").or(options["serviceName"].text); service.text != "" {
			sasl.set("service_name", service)
		}
	default:
		s.refuse("sasl.mechanism", "only PLAIN, SCRAM and GSSAPI are carried over: for OAUTHBEARER, %s", byHand)
	}
}
