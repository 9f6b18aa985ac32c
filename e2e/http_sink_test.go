package e2e

import (
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestHTTPSinkFeedsTheHTTPSource(t *testing.T) {
	t.Parallel()
	receiver := newFolder(t)
	writeCertificates(receiver)
	receiver.write("agent.yaml", `
sources:
  in:
    type: http
    listen: 127.0.0.1:0
    token: hunter2
    max_request_size: 64KiB
    tls: {cert_file: broker.pem, key_file: broker.pem, client_ca_file: ca.pem}
    processors: {type: set, fields: {body: 'message ?? body'}}
sinks:
  out: {type: file, path: 'out/%{peer_name}.log'}
`)
	f := newFolder(t)
	f.setenv("KEYS", receiver.dir)
	f.setenv("SERVER", receiver.agent().start().logged("listen"))
	for i, settings := range []string{"format: lines", "format: ndjson, compression: gzip", "format: json, compression: zstd"} {
		f.write("agent.yaml", `
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: http, url: 'https://${SERVER}/logs', token: hunter2, `+settings+`,
        tls: {ca_file: '${KEYS}/ca.pem', cert_file: '${KEYS}/admin.pem', key_file: '${KEYS}/admin.pem'}}
`)
		f.append("app.log", numbered(i*10_000+1, i*10_000+10_000))
		f.agent("--once").run(0)
		wantExactly(t, wholeLines(receiver.read("out/admin.log")), 1, i*10_000+10_000)
	}
}

func TestHTTPWebhookSetsAsideOnlyWhatIsRefusedAndKeepsItsSecrets(t *testing.T) {
	t.Parallel()
	var accepted output
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		switch err := json.NewDecoder(r.Body).Decode(&message); {
		case r.Header.Get("X-Key") != "hunter2-right":
			http.Error(w, "unknown key "+r.Header.Get("X-Key"), http.StatusForbidden)
		case err != nil || message.Text == `"bad"`:
			http.Error(w, "not for "+r.RequestURI, http.StatusUnprocessableEntity)
		default:
			_, _ = io.WriteString(&accepted, message.Text+"\n")
		}
	}))
	defer server.Close()
	f := newFolder(t)
	f.setenv("HOOK", server.URL+"/hunter2-path")
	f.write("app.log", numbered(1, 5)+`"bad"`+"\n"+numbered(6, 10))
	f.write("agent.yaml", `
data_dir: data
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: http, url: '${HOOK}', headers: {X-Key: '${KEY}'}, body: '{"text": "%{body}"}'}
`)
	f.setenv("KEY", "hunter2-wrong")
	wrong := f.agent().start()
	wrong.awaitLog("403 Forbidden: check the credentials")
	wrong.kill()

	f.setenv("KEY", "hunter2-right")
	shown := wrong.stderr.String() + f.agent("--once").run(0).stderr.String()
	wantExactly(t, accepted.lines(), 1, 10)
	var stored string
	must(t, fs.WalkDir(os.DirFS(f.dir), "data", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			stored += f.read(name)
		}
		return err
	}))
	if strings.Count(stored, "422 Unprocessable") != 1 || strings.Contains(shown+stored, "hunter2") {
		t.Errorf("want one dead letter and no secret in:\n%s%s", shown, stored)
	}
}

func TestHTTPAndFileSinksRunInATopology(t *testing.T) {
	t.Parallel()
	var received output
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&received, r.Body) }))
	defer server.Close()
	kafka := embeddedKafka(t)
	kafka.produce(kafka.createTopic("logs", 1), numbered(1, 1000))
	f := kafka.folder()
	f.setenv("SERVER", server.URL)
	f.write("topology.yaml", `
name: test
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: logs}
sinks:
  web: {type: http, from: logs, url: '${SERVER}'}
  archive: {type: file, from: logs, path: 'out/%{kafka.topic}.log'}
`)
	f.topology("--once").run(0)
	wantExactly(t, received.lines(), 1, 1000)
	wantExactly(t, wholeLines(f.read("out/logs.log")), 1, 1000)
}
