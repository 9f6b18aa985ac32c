package flume_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flume"
)

// simplest has ten lines, so what a test adds starts on line 11.
const simplest = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = netcat
a1.sources.r1.bind = 127.0.0.1
a1.sources.r1.port = 44444
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = logger
a1.sinks.k1.channel = c1
`

const secondChannel = `a1.channels = c1 c2
a1.sinks = k1 k2
a1.sources.r1.channels = c1 c2
a1.channels.c2.type = memory
a1.sinks.k2.type = logger
a1.sinks.k2.channel = c2
`

func importText(text, name string) (*flume.Imported, error) {
	return flume.Import("/etc/flume.conf", []byte(text), name, cli.Components())
}

func mustImport(t *testing.T, text string) *flume.Imported {
	t.Helper()
	imported, err := importText(text, "")
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

func TestWhatCannotBeCarriedOverIsRefusedWithItsLine(t *testing.T) {
	for added, want := range map[string]string{
		"a1.sinks.k1.type = com.shop.Sink":                                    "11:1: a1.sinks.k1.type: com.shop.Sink is a Java class, which Millrace cannot run: write a sink plugin",
		"a1.sinks.k1.type = hdfs":                                             "11:1: a1.sinks.k1.type: hdfs is not carried over",
		"a1.sinks.k1.type = loger":                                            `11:1: a1.sinks.k1.type: there is no type "loger" (did you mean "logger"?)`,
		"a1.sinks.k1.channel = c9":                                            `11:1: a1.sinks.k1.channel: the agent has no channel "c9"`,
		"a1.sinks = k1 k2\na1.sinks.k2.chanel = c1":                           `a1.sinks.k2.channel: it is missing (line 12 has "chanel")`,
		"a1.channels.c1.capacity = 100 # small":                               `11:1: a1.channels.c1.capacity: "100 # small" is not a whole number`,
		"a1.sources.r1.port = ${env:NOT_SET_ANYWHERE}":                        "11:1: a1.sources.r1.port: the environment variable NOT_SET_ANYWHERE is not set",
		"a1.sources.r1.port = ${sys:port}":                                    "11:1: a1.sources.r1.port: ${sys:port} is Java's to look up",
		"a1.sources.r1.port = ${x}\nx = ${x}${x}":                             "11:1: a1.sources.r1.port: its references go round in a circle",
		`a1.sources.r1.bind = C:\users`:                                       `11:1: \u needs four hexadecimal digits`,
		"a1.sinks = k1 # the only one":                                        `11:1: a1.sinks: "#" is no name`,
		"a1.sinks = ":                                                         "8:1: a1.channels.c1.type: no sink drains this channel",
		"a1.sources.r1.selector.optional = c2":                                "11:1: a1.sources.r1.selector.optional: c2 is not among the source's channels",
		"a1.configfilters = f1":                                               "11:1: a1.configfilters: config filters are not carried over",
		"a1.sinks.k1.millrace.on_error = shrug":                               `11:1: sink "k1": on_error`,
		"a1.sinks.k1.millrace.shrug = 5":                                      `11:1: sink "k1"`,
		"a2.sources = r1":                                                     "the file has the Flume agents a1, a2: give --name",
		strings.Repeat("a=b\n", 5000):                                         "more than 5000 properties",
		"a1.channels.c1.type = file\na1.channels.c1.encryption.activeKey = k": "12:1: a1.channels.c1.encryption.activeKey: a disk channel is not encrypted",
	} {
		if _, err := importText(simplest+added, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %.60q: got %v, want %s", added, err, want)
		}
	}
}

func TestWhatHasNoEffectIsNamedWithItsLine(t *testing.T) {
	t.Setenv("lower", "9")
	for added, want := range map[string]string{
		"a1.x = ${env:lower}":                               "11:1: a1.x: the imported YAML cannot name lower",
		"a1.channels.c1.capacty = 5":                        "11:1: a1.channels.c1.capacty: Flume ignores this key, and so does Millrace (did you mean capacity?)",
		"a1.sinks.k9.type = hdfs":                           "11:1: a1.sinks.k9.type: k9 is not listed in a1.sinks",
		"al.sinks.k1.type = hdfs":                           `11:1: al.sinks.k1.type: Flume ignores this key, as there is no agent "al"`,
		"a1.sources.r1.port = 4":                            "6:1: a1.sources.r1.port: line 11 has the same key",
		"a1.channels.c1.transactionCapacity = 5":            "11:1: these only tune Flume, and are not needed: transactionCapacity (line 11)",
		"a1.channels.c1.type = file":                        "11:1: a1.channels.c1.dataDirs: events that wait in Flume's files are not taken over",
		"a1.x = é":                                          "11:1: a1.x: this is UTF-8",
		`a1.x = \d`:                                         "11:1: a1.x: a properties file drops a single backslash",
		"a1.channels = c1 c2\na1.channels.c2.type = memory": "12:1: a1.channels.c2.type: no source feeds this channel",
	} {
		if got := config.Problems(mustImport(t, simplest+added).File.Warnings).Error(); !strings.Contains(got, want) {
			t.Errorf("with %q: got %s, want %s", added, got, want)
		}
	}
}

func TestTheWiringIsCarriedOver(t *testing.T) {
	const sharing = "a1.sinks = k1 k2\na1.sinks.k2.type = logger\na1.sinks.k2.channel = c1\n"
	const group = sharing + "a1.sinkgroups = g\na1.sinkgroups.g.sinks = k1 k2\n"
	const selector = secondChannel + "a1.sources.r1.selector."
	for added, wants := range map[string][]string{
		"a1.channels.c1.capacity = 100000":                                        {"type: memory\n    max_size: 98MiB"},
		"a1.channels.c1.capacity = 100000\na1.channels.c1.byteCapacity = 8000000": {"max_size: 8MiB"},
		"a1.channels.c1.type = FILE\na1.channels.c1.capacity = 2097152":           {"type: disk\n    max_size: 2048MiB"},
		"a1.channels.c1.type = SPILLABLEMEMORY":                                   {"type: disk"},
		sharing:                                                                   {"mode: round-robin"},
		group + "a1.sinkgroups.g.processor.type = load_balance":                   {"mode: round-robin"},
		group + "a1.sinkgroups.g.processor.type = failover\na1.sinkgroups.g.processor.priority.k2 = 9": {"mode: failover", "priority: -1\n  k2:", "priority: 9"},
		selector + "optional = c2":         {"channels: [c1, c2]", "c2:\n    type: memory\n    optional: true"},
		selector + "type = load_balancing": {"spread: [c1, c2]"},
		selector + "type = multiplexing\na1.sources.r1.selector.header = a.b\na1.sources.r1.selector.default = c1\n" +
			"a1.sources.r1.selector.optional.404 = c2": {`by: '["a.b"]'`, "'404': [c1, c2]", "default: [c1]", "optional: true"},
		"a1.sinks = r1\na1.sinks.r1.type = logger\na1.sinks.r1.channel = c1": {"sources:\n  r1-2:"},
		"a1.millrace.admin.listen = 9310\na1.millrace.data_dir = /var/lib/m": {"data_dir: /var/lib/m\nadmin:\n  listen: 9310"},
	} {
		yaml := mustImport(t, simplest+added).YAML
		for _, want := range wants {
			if !strings.Contains(yaml, want) {
				t.Errorf("with %q, %q is not in:\n%s", added, want, yaml)
			}
		}
	}
}

func TestTheYAMLNamesVariablesAndMeansTheSame(t *testing.T) {
	t.Setenv("SPOT", "/srv/secret")
	imported := mustImport(t, simplest+"base = ${env:SPOT}/x\na1.millrace.data_dir = ${base}/${env:UNSET:-y}/$${A}")
	if want := "data_dir: '${SPOT}/x/${UNSET:-y}/$${A}'"; !strings.Contains(imported.YAML, want) {
		t.Errorf("%s is not in:\n%s", want, imported.YAML)
	}
	again, err := config.Parse("/etc/agent.yaml", []byte(imported.YAML), cli.Components())
	if err != nil || again.Agent.DataDir != "/srv/secret/x/y/${A}" || again.Agent.DataDir != imported.File.Agent.DataDir ||
		!reflect.DeepEqual(again.Agent.Sources[0].Settings, imported.File.Agent.Sources[0].Settings) {
		t.Errorf("got %+v, %v", again, err)
	}
}

func TestTheYAMLHasNoSecretFromTheEnvironment(t *testing.T) {
	t.Setenv("WHO", "admin")
	t.Setenv("WORD", "admin-hush")
	t.Setenv("PIN", "90210")
	t.Setenv("ONE", "1")
	const kafka = "a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink\na1.sinks.k1.brokerList = 127.0.0.${env:ONE}:9092\n"
	const jaas = kafka + "K.security.protocol = SASL_PLAINTEXT\nK.sasl.mechanism = PLAIN\nK.sasl.jaas.config = M required "
	const own = kafka + "a1.sinks.k1.millrace.kafka.sasl.mechanism = plain\na1.sinks.k1.millrace.kafka.sasl.username = u\n"
	for added, want := range map[string]string{
		kafka: "brokers: '127.0.0.${ONE}:9092'",
		jaas + `username="${env:WHO}" password="${env:WORD}";`:                               "password: '${WORD}'",
		own + "a1.sinks.k1.millrace.kafka.sasl.password = ${env:PIN}":                        "password: ${PIN}",
		"a1.sources.r1.type = exec\na1.sources.r1.command = fetch -u ${env:WHO}:${env:WORD}": "'${WHO}:${WORD}']",
	} {
		imported := mustImport(t, simplest+strings.ReplaceAll(added, "K.", "a1.sinks.k1.kafka.producer."))
		if !strings.Contains(imported.YAML, want) || strings.Contains(imported.YAML, "hush") {
			t.Errorf("want %s and no secret in:\n%s", want, imported.YAML)
		}
		again, err := config.Parse("/etc/agent.yaml", []byte(imported.YAML), cli.Components())
		if err != nil || !reflect.DeepEqual(again.Agent.Sinks[0].Settings, imported.File.Agent.Sinks[0].Settings) ||
			!reflect.DeepEqual(again.Agent.Sources[0].Settings, imported.File.Agent.Sources[0].Settings) {
			t.Errorf("this means something else (%v):\n%s", err, imported.YAML)
		}
	}
}

func TestAPasswordThatTheYAMLCannotNameGetsAStandIn(t *testing.T) {
	const kafka = simplest + `a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k1.brokerList = 127.0.0.1:9092
a1.sinks.k1.kafka.producer.security.protocol = SASL_PLAINTEXT
a1.sinks.k1.kafka.producer.sasl.mechanism = PLAIN
`
	const jaas, own = "a1.sinks.k1.kafka.producer.sasl.jaas.config = ", "a1.sinks.k1.millrace.kafka.sasl."
	const login, inJAAS = `M required username="u" password=`, jaas + `M required username="u" password="${env:WORD}";`
	const byHand = own + "mechanism = plain\n" + own + "username = u\n" + own + "password = "
	for name, c := range map[string]struct{ added, variable, value, standIn, password string }{
		"a backslash":         {inJAAS, "WORD", `hush\-hush`, "FLUME_PASSWORD_15", "hush-hush"},
		"two backslashes":     {inJAAS, "WORD", `hush\\hush`, "FLUME_PASSWORD_15", `hush\hush`},
		"a quote":             {inJAAS, "WORD", `hush"hush`, "FLUME_PASSWORD_15", "hush"},
		"the whole entry":     {jaas + "${env:JAAS}", "JAAS", login + `"hush";`, "FLUME_PASSWORD_15", "hush"},
		"with a line end":     {jaas + "${env:JAAS}", "JAAS", login + "'hush';\n", "FLUME_PASSWORD_15", "hush"},
		"lower case":          {jaas + login + `"${env:my.word}";`, "my.word", "hush", "FLUME_MY_WORD", "hush"},
		"both":                {jaas + login + `"${env:word}";`, "word", `hush\\`, "FLUME_PASSWORD_15", `hush\`},
		"lower case, by hand": {byHand + "${env:word:-none}", "word", `hush\`, "FLUME_WORD", `hush\`},
		"trimmed, by hand":    {byHand + "${env:WORD}", "WORD", "hush\n", "FLUME_WORD", "hush"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			imported := mustImport(t, kafka+c.added)
			warnings := config.Problems(imported.File.Warnings).Error()
			if strings.Contains(imported.YAML+warnings, "hush") || !strings.Contains(warnings, c.standIn) {
				t.Errorf("want %s and no secret in:\n%s%s", c.standIn, imported.YAML, warnings)
			}
			if _, err := importText(kafka+c.added+"\na1.sinks.k1.millrace.shrug = 5", ""); err == nil || strings.Contains(err.Error(), "hush") {
				t.Errorf("with a mistake beside it: %v", err)
			}
			t.Setenv(c.standIn, c.password)
			again, err := config.Parse("/etc/agent.yaml", []byte(imported.YAML), cli.Components())
			if err != nil || !reflect.DeepEqual(again.Agent.Sinks[0].Settings, imported.File.Agent.Sinks[0].Settings) {
				t.Errorf("this means something else (%v):\n%s", err, imported.YAML)
			}
		})
	}
}

func TestASinkThatIsRefusedCanBeImportedAsItsErrorSays(t *testing.T) {
	const hdfs = simplest + "a1.sinks.k1.hdfs.path = /flume\na1.sinks.k1.type = "
	if _, err := importText(hdfs+"hdfs", ""); err == nil || !strings.Contains(err.Error(), "make its type null, import the file") {
		t.Errorf("got %v", err)
	}
	mustImport(t, hdfs+"null")
}

func TestEachAgentOfAFileHasItsOwnDataFolder(t *testing.T) {
	text := simplest + strings.ReplaceAll(simplest, "a1.", "a2.") + "a3.sinks = k\na3.sinks.k.type = hdfs"
	one, err1 := importText(text, "a1")
	two, err2 := importText(text, "a2")
	other, err3 := flume.Import("/etc/other.conf", []byte(text), "a1", cli.Components())
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	if dir := one.File.Agent.DataDir; dir == two.File.Agent.DataDir || dir == other.File.Agent.DataDir {
		t.Errorf("%s is shared", dir)
	}
}

func FuzzImport(f *testing.F) {
	f.Add("a1.sources.r1.interceptors = i\na1.sources.r1.interceptors.i.type = static")
	f.Add(secondChannel + "a1.sinkgroups = g\na1.sinkgroups.g.sinks = k1 k2\na1.sources.r1.selector.type = multiplexing")
	f.Fuzz(func(t *testing.T, added string) {
		if strings.Contains(added, "millrace") || strings.Contains(added, `\`) {
			t.Skip("such a key can name a plugin, which would be started")
		}
		_, err := importText(simplest+added, "a1")
		if problems, _ := errors.AsType[config.Problems](err); err != nil && (len(problems) == 0 || strings.Contains(err.Error(), "YAML")) && !strings.Contains(added, "YAML") {
			t.Fatal(err)
		}
	})
}
