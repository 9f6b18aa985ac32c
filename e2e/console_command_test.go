package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

func consoleCommandGet(t *testing.T, client *http.Client, url, token string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := client.Do(req)
	must(t, err)
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	must(t, resp.Body.Close())
	return resp.StatusCode, string(text)
}

func TestConsoleCommandShowsAnAgentOverTLSToWhoeverHasTheToken(t *testing.T) {
	t.Parallel()
	f, cluster := newFolder(t), kafkatest.Embed(t, 1)
	writeCertificates(f)
	f.write("token", "\ufeffsesame\r\n")
	f.write("app.log", "hello\n")
	f.write("agent.yaml", `
data_dir: data
kafka: {brokers: "`+cluster.Brokers+`"}
report: {topic: own-reports}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: `+cluster.Topic(1)+`}
`)
	p := f.command("millrace", "console", "-c", "agent.yaml", "--listen", "127.0.0.1:0",
		"--token-file", "token", "--cert-file", "admin.pem", "--key-file", "admin.pem").start()
	p.awaitLog("the console is listening")
	f.agent("--once").run(0)

	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(f.read("ca.pem")))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}}}
	defer client.CloseIdleConnections()
	url := p.logged("url") + "/api/fleet"
	p.await("the agent's last report", func() bool {
		_, body := consoleCommandGet(t, client, url, "sesame")
		return strings.Contains(body, `"state":"stopped"`)
	})
	f.write("token", "renewed\n")
	if status, _ := consoleCommandGet(t, client, url, "sesame"); status != http.StatusUnauthorized {
		t.Errorf("a former token gets status %d", status)
	}
	p.terminate()
}

func TestConsoleCommandTakesItsTokenFromTheEnvironment(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.setenv("MILLRACE_CONSOLE_TOKEN", "sesame")
	p := f.command("millrace", "console", "--brokers", kafkatest.Embed(t, 1).Brokers, "--listen", "127.0.0.1:0").start()
	p.awaitLog("the console is listening")
	for token, wanted := range map[string]int{"": http.StatusUnauthorized, "sesame": http.StatusOK} {
		if status, _ := consoleCommandGet(t, http.DefaultClient, p.logged("url")+"/api/overview", token); status != wanted {
			t.Errorf("the token %q gets status %d", token, status)
		}
	}
	p.terminate()
}

func TestConsoleCommandRefusesFaultyFlags(t *testing.T) {
	t.Parallel()
	f, brokers := newFolder(t), "--brokers "+kafkatest.Embed(t, 1).Brokers
	f.setenv("MILLRACE_CONSOLE_TOKEN", "")
	f.write("empty", "\n")
	for flags, remedy := range map[string]string{
		"":                               "give either --brokers",
		brokers + " --listen :0":         "give --token-file, or set MILLRACE_CONSOLE_TOKEN",
		brokers + " --listen 9320":       "takes host:port",
		brokers + " --token-file empty":  "is empty",
		brokers + " --cert-file empty":   "give both",
		brokers + " --report-topic a/b ": "cannot be a topic's name",
	} {
		if p := f.command("millrace", strings.Fields("console "+flags)...).run(2); !strings.Contains(p.stderr.String(), remedy) {
			t.Errorf("%s says %s", p, p.stderr.String())
		}
	}
}
