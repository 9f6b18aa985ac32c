package e2e

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// kafkaPassword is every user's. SASLprep would change its no-break space, which Kafka does not.
const kafkaPassword = "s3cr3t,=\u00a0pw"

// ownKafka starts a real broker for this test alone, with arguments for `scripts/kafka start`.
func ownKafka(t *testing.T, env []string, args ...string) *cluster {
	t.Helper()
	kafkatest.Program(t, "java")
	kafkatest.Program(t, "mvn")
	dir := t.TempDir()
	t.Cleanup(func() {
		if out, err := exec.Command("../scripts/kafka", "stop", "--kill", "--dir", dir).CombinedOutput(); err != nil {
			t.Errorf("stop Kafka: %v\n%s", err, out)
		}
	})
	var log strings.Builder
	start := exec.Command("../scripts/kafka", append([]string{"start", "--port", "0", "--dir", dir}, args...)...)
	start.Env, start.Stderr = append(os.Environ(), env...), &log
	brokers, err := start.Output()
	if err != nil {
		t.Fatalf("start Kafka: %v\n%s", err, &log)
	}
	return newCluster(t, strings.TrimSpace(string(brokers)))
}

// securedKafka is a broker with the authorizer on, and a listener for each kind of security. The
// users admin and ANONYMOUS may do anything.
type securedKafka struct {
	*cluster
	keys      *folder
	addresses map[string]string // by listener, and "nowhere" for the closed port that astray advertises
	kerberos  bool
}

func startSecuredKafka(t *testing.T) *securedKafka {
	k := &securedKafka{keys: newFolder(t), addresses: map[string]string{}}
	writeCertificates(k.keys)
	listeners := [][2]string{
		{"plaintext", "PLAINTEXT"}, {"controller", "PLAINTEXT"}, {"tls", "SSL"}, {"mutual", "SSL"},
		{"sasl", "SASL_SSL"}, {"bare", "SASL_PLAINTEXT"}, {"astray", "PLAINTEXT"},
	}
	port := unusedPorts(len(listeners) + 2)
	k.addresses["nowhere"] = fmt.Sprint("127.0.0.1:", port+len(listeners))
	var bound, advertised, protocols []string
	for i, l := range listeners {
		name, addr := strings.ToUpper(l[0]), fmt.Sprint("127.0.0.1:", port+i)
		k.addresses[l[0]] = addr
		bound, protocols = append(bound, name+"://"+addr), append(protocols, name+":"+l[1])
		if l[0] == "astray" {
			addr = k.addresses["nowhere"]
		}
		advertised = append(advertised, name+"://"+addr)
	}
	const module = "sasl.jaas.config=org.apache.kafka.common.security."
	users := strings.ReplaceAll(`user_admin="*" user_shipper="*" user_reader="*" user_waiter="*" user_viewer="*" user_operator="*"`,
		"*", strings.ReplaceAll(kafkaPassword, "\u00a0", `\u00a0`))
	settings := []string{
		"listeners=" + strings.Join(bound, ","), "advertised.listeners=" + strings.Join(advertised, ","),
		"listener.security.protocol.map=" + strings.Join(protocols, ","),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users=User:ANONYMOUS;User:admin;User:CN=admin",
		"ssl.keystore.type=PEM", "ssl.keystore.location=" + k.keys.path("broker.pem"),
		"ssl.truststore.type=PEM", "ssl.truststore.location=" + k.keys.path("ca.pem"),
		"listener.name.mutual.ssl.client.auth=required",
		"listener.name.bare.sasl.enabled.mechanisms=SCRAM-SHA-512",
		"listener.name.bare.scram-sha-512." + module + "scram.ScramLoginModule required;",
		"listener.name.sasl.scram-sha-256." + module + "scram.ScramLoginModule required;",
		"listener.name.sasl.scram-sha-512." + module + "scram.ScramLoginModule required;",
		"listener.name.sasl.plain." + module + "plain.PlainLoginModule required " + users + ";",
		"listener.name.sasl.oauthbearer." + module + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="admin";`,
		"listener.name.sasl.oauthbearer.connections.max.reauth.ms=3600000", // or when the token expires
	}
	mechanisms := "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"
	var env []string
	if k.kerberos = haveKerberos(); k.kerberos {
		startKDC(k.keys, port+len(listeners)+1)
		mechanisms += ",GSSAPI"
		env = []string{"JAVA_TOOL_OPTIONS=-Djava.security.krb5.conf=" + k.keys.path("krb5.conf")}
		settings = append(settings, "sasl.kerberos.service.name=kafka",
			`listener.name.sasl.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true `+
				`principal="kafka/127.0.0.1@MILLRACE.TEST" keyTab="`+k.keys.path("kafka.keytab")+`";`)
	}
	args := []string{"--port", fmt.Sprint(port)}
	for _, setting := range append(settings, "listener.name.sasl.sasl.enabled.mechanisms="+mechanisms) {
		args = append(args, "--set", setting)
	}
	k.cluster = ownKafka(t, env, args...)
	k.addSCRAMUser(1, sha256.New)
	k.addSCRAMUser(2, sha512.New)
	return k
}

func (k *securedKafka) addSCRAMUser(mechanism int8, digest func() hash.Hash) {
	salt := []byte("salt")
	salted, err := pbkdf2.Key(digest, kafkaPassword, salt, 4096, digest().Size())
	must(k.t, err)
	req := kmsg.NewPtrAlterUserSCRAMCredentialsRequest()
	req.Upsertions = []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{{Name: "admin", Mechanism: mechanism, Iterations: 4096, Salt: salt, SaltedPassword: salted}}
	resp, err := req.RequestWith(k.t.Context(), k.client)
	must(k.t, err)
	must(k.t, kerr.ErrorForCode(resp.Results[0].ErrorCode))
}

// trial is one subtest's view of a broker: a topic, and a folder with an agent that writes it and a
// topology that prints it.
type trial struct {
	*folder
	kafka *cluster
	topic string
}

// newTrial takes the settings for kafka besides the brokers, and those for the sink besides its topic.
func newTrial(t *testing.T, admin *cluster, address, security, sink string) *trial {
	r := &trial{folder: newFolder(t), kafka: newCluster(t, admin.brokers)}
	r.topic = r.kafka.createTopic(unique("logs"), 1)
	kafka := fmt.Sprintf("kafka: {brokers: '%s', %s}\n", address, security)
	r.write("agent.yaml", kafka+"sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: kafka, topic: "+r.topic+", "+sink+"}}\n")
	r.write("topology.yaml", kafka+"name: "+r.topic+"\nspouts: {logs: {topics: "+r.topic+"}}\nsinks: {out: {type: stdout}}\n")
	return r
}

// trial gives the folder a copy of the certificates and keys.
func (k *securedKafka) trial(t *testing.T, listener, security, sink string) *trial {
	r := newTrial(t, k.cluster, k.addresses[listener], security, sink)
	must(t, os.CopyFS(r.dir, os.DirFS(k.keys.dir)))
	r.setenv("PASSWORD", kafkaPassword)
	r.write("password", "\ufeff"+kafkaPassword+"\r\n")
	return r
}

// connect runs check --connect, and returns its output with the columns' padding taken out.
func (r *trial) connect(file string, status int) string {
	r.t.Helper()
	p := r.command("millrace", "check", "--connect", file).run(status)
	return strings.Join(strings.Fields(p.stdout.String()+p.stderr.String()), " ")
}

// shipBothWays takes lines through the agent and the topology, and returns all that they have logged.
func (r *trial) shipBothWays() string {
	r.t.Helper()
	r.write("app.log", numbered(1, 5000))
	agent := r.agent("--once").run(0)
	r.kafka.awaitLines(r.topic, 5000)
	topology := r.topology("--once").run(0)
	wantExactly(r.t, topology.stdout.lines(), 1, 5000)
	return agent.stderr.String() + topology.stderr.String()
}
