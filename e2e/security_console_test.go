package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/status"
)

// consoleTrial is a console's view of three topics with ten lines each. The user may read the trial's own, may only
// describe listed, and has no ACL for hidden. Each has a group of its name, which is four lines behind in it.
type consoleTrial struct {
	*trial
	user                    string
	listed, hidden, reports string
	console                 *process
}

// newConsoleTrial has an agent write the trial's own lines, and report.
func (k *securedKafka) newConsoleTrial(t *testing.T, user string) *consoleTrial {
	r := &consoleTrial{trial: k.trial(t, "sasl", plainLogin("admin"), ""), user: user}
	r.listed, r.hidden = r.kafka.createTopic(unique("listed"), 1), r.kafka.createTopic(unique("hidden"), 1)
	r.reports = r.kafka.createTopic(unique("reports"), 1)
	r.kafka.produce(r.listed, numbered(1, 10))
	r.kafka.produce(r.hidden, numbered(1, 10))
	r.append("agent.yaml", "report: {topic: "+r.reports+"}\n")
	r.write("app.log", numbered(1, 10))
	eventually(t, "a run whose last report comes in time", func() bool { // an agent does not wait long for that
		r.agent("--once").run(0)
		return r.kafka.latestReport(r.reports, status.Agent).Stopped
	})
	for _, name := range []string{r.topic, r.listed, r.hidden} {
		eventually(t, "a commit for "+name, func() bool { return r.kafka.commitOffset(name, storedOffset{Topic: name, Offset: 6}) == nil })
	}
	r.write("topology.yaml", strings.Replace(r.read("topology.yaml"), "username: admin", "username: "+user, 1))
	r.allow(user, "topic", r.listed, "Describe")
	r.allow(user, "group", r.listed, "Describe")
	r.allow(user, "group", r.topic, "Describe")
	return r
}

// start grants the last ACL. A broker applies them in order, so once that holds, the first measurement is under all of them.
func (r *consoleTrial) start() {
	r.allow(r.user, "topic", r.topic, "Read")
	r.awaitConnect("topology.yaml", 1, "ok topic "+r.topic+" ")
	r.console = r.command("millrace", "console", "-c", "topology.yaml", "--report-topic", r.reports, "--listen", "127.0.0.1:0").start()
	r.await("groups", r.topic)
}

func (r *consoleTrial) get(path string) (status int, body string) {
	r.t.Helper()
	return consoleCommandGet(r.t, http.DefaultClient, r.console.logged("url")+"/api/"+path, "")
}

func (r *consoleTrial) await(path, text string) {
	r.t.Helper()
	r.console.await(text+" in "+path, func() bool {
		_, body := r.get(path)
		return strings.Contains(body, text)
	})
}

// want checks an answer's status and parts, and returns it.
func (r *consoleTrial) want(path string, status int, parts ...string) string {
	r.t.Helper()
	got, body := r.get(path)
	if got != status {
		r.t.Errorf("%s has status %d, want %d: %.300s", path, got, status, body)
	}
	wantText(r.t, body, parts...)
	wantNoSecret(r.t, body)
	return body
}

func (k *securedKafka) testConsoleWithFewACLs(t *testing.T) {
	r := k.newConsoleTrial(t, "viewer")
	r.start()
	lists := r.want("overview", http.StatusOK, `"connected":true`, `"topics":2`, `"groups":2`, "grant Describe on the cluster") +
		r.want("topics", http.StatusOK, r.topic, r.listed) + r.want("groups", http.StatusOK, r.topic, r.listed)
	if strings.Contains(lists, r.hidden) {
		t.Errorf("%s is in %s", r.hidden, lists)
	}
	r.want("topics/"+r.topic, http.StatusOK, `"end":10`, "grant DescribeConfigs on the topic")
	r.want("brokers/1", http.StatusOK, k.addresses["sasl"], "grant DescribeConfigs on the cluster")
	r.want("topics/"+r.topic+"/messages", http.StatusOK, append(wholeLines(numbered(1, 10)), `"scanned":10`)...)
	r.want("groups/"+r.topic, http.StatusOK, `"lag":4,"lag_at_most":false`)
	r.want("topics/"+r.listed, http.StatusOK, `"end":10`)
	r.want("groups/"+r.listed, http.StatusOK, `"lag":4,"lag_at_most":true`)

	for _, topic := range []string{r.listed, r.hidden} {
		for _, path := range []string{"/messages", "/messages?from=earliest&wait=30", "/messages?search=line", "/messages/0/3"} {
			r.want("topics/"+topic+path, http.StatusForbidden, "topic "+topic+" is forbidden: grant Read on it")
		}
	}
	for _, path := range []string{"", "/history"} {
		r.want("topics/"+r.hidden+path, http.StatusForbidden, "topic "+r.hidden+" is forbidden: grant Describe on it")
	}
	for _, path := range []string{"groups/" + r.hidden, "topologies/" + r.hidden + "/history"} {
		r.want(path, http.StatusForbidden, "group "+r.hidden+" is forbidden: grant Describe on it")
	}
	noReports := "topic " + r.reports + " is forbidden: grant Describe and Read on it"
	r.await("fleet", noReports)
	r.want("daemons/any", http.StatusForbidden, noReports)
	r.want("topologies/any", http.StatusForbidden, noReports)
	wantNoSecret(t, r.console.terminate().stderr.String())
}

func (k *securedKafka) testConsoleWithDocumentedACLs(t *testing.T) {
	r := k.newConsoleTrial(t, "operator")
	absent := unique("absent")
	r.allow(r.user, "cluster", "kafka-cluster", "Describe", "DescribeConfigs")
	r.allow(r.user, "topic", r.topic, "DescribeConfigs")
	r.allow(r.user, "topic", r.reports, "Read")
	r.allow(r.user, "topic", absent, "Read")
	r.allow(r.user, "group", absent, "Describe")
	r.start()
	r.want("topics/"+r.topic, http.StatusOK, `"size_bytes":`, `"name":"retention.ms"`)
	r.want("brokers/1", http.StatusOK, `"size_bytes":`, `"name":"log.dirs"`)
	r.await("fleet", `"state":"stopped"`)
	r.want("fleet", http.StatusOK, `"warnings":[]`)
	// Describe on the cluster lists every group, also those that the user may not describe.
	r.want("groups", http.StatusOK, r.listed, "is forbidden: grant Describe on it")
	r.want("groups/"+r.hidden, http.StatusForbidden, "group "+r.hidden+" is forbidden: grant Describe on it")

	for _, path := range []string{"topics/" + absent, "topics/" + absent + "/messages", "groups/" + absent, "daemons/any", "topologies/any"} {
		r.want(path, http.StatusNotFound)
	}
	r.console.terminate()
}
