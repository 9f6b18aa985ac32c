package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// allow grants operations on a resource, both written as check prints them.
func (r *trial) allow(user, kind, name string, operations ...string) {
	r.t.Helper()
	req := kmsg.NewPtrCreateACLsRequest()
	acl := kmsg.CreateACLsRequestCreation{
		Principal: "User:" + user, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
	}
	var prefix bool
	if acl.ResourceName, prefix = strings.CutSuffix(name, "*"); prefix {
		acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
	}
	must(r.t, acl.ResourceType.UnmarshalText([]byte(strings.ReplaceAll(kind, " ", "_"))))
	for _, operation := range operations {
		must(r.t, acl.Operation.UnmarshalText([]byte(operation)))
		req.Creations = append(req.Creations, acl)
	}
	resp, err := req.RequestWith(r.t.Context(), r.kafka.client)
	must(r.t, err)
	for _, result := range resp.Results {
		must(r.t, kerr.ErrorForCode(result.ErrorCode))
	}
}

func (r *trial) revokeAll(user string) {
	r.t.Helper()
	req := kmsg.NewPtrDeleteACLsRequest()
	req.Filters = []kmsg.DeleteACLsRequestFilter{{
		Principal: new("User:" + user), ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}}
	resp, err := req.RequestWith(r.t.Context(), r.kafka.client)
	must(r.t, err)
	must(r.t, kerr.ErrorForCode(resp.Results[0].ErrorCode))
}

// allowListed grants what check prints for a file, and no more.
func (r *trial) allowListed(user, file string) {
	r.t.Helper()
	listed := r.command("millrace", "check", file).run(0).stdout.String()
	for _, m := range regexp.MustCompile(`(?m)^  (topic|group|transactional id) (\S+) +(.*)$`).FindAllStringSubmatch(listed, -1) {
		r.allow(user, m[1], m[2], regexp.MustCompile(`[A-Z]\w+`).FindAllString(m[3], -1)...)
	}
	r.awaitConnect(file, 0, "")
}

// awaitConnect waits for an outcome of check --connect, since a broker applies an ACL a little after it confirms it.
func (r *trial) awaitConnect(file string, status int, text string) {
	r.t.Helper()
	eventually(r.t, "check --connect to say "+text, func() bool {
		p := r.command("millrace", "check", "--connect", file).start()
		<-p.ended
		return p.cmd.ProcessState.ExitCode() == status && strings.Contains(strings.Join(strings.Fields(p.stdout.String()), " "), text)
	})
}

func (k *securedKafka) testListedACLs(t *testing.T) {
	r := k.trial(t, "sasl", plainLogin("shipper"), "delivery: exactly-once")
	r.write("topology.yaml", strings.Replace(r.read("topology.yaml"), "shipper", "reader", 1))
	wantText(t, r.connect("agent.yaml", 1), "FAILED topic "+r.topic+" forbidden: grant Read, Write",
		"FAILED group millrace-* forbidden: grant Read", "FAILED transactional id millrace-* forbidden: grant Write, Describe")
	wantText(t, r.connect("topology.yaml", 1), "FAILED group "+r.topic+" forbidden: grant Read")

	r.allow("shipper", "topic", r.topic, "Write")
	r.allow("shipper", "group", "millrace-*", "Describe")
	r.allow("shipper", "transactional id", "millrace-*", "Describe")
	r.awaitConnect("agent.yaml", 1, "FAILED topic "+r.topic+" forbidden: grant Read FAILED group millrace-* coordinator at "+
		k.addresses["sasl"]+"; forbidden: grant Read FAILED transactional id millrace-* forbidden")

	r.allowListed("shipper", "agent.yaml")
	r.allowListed("reader", "topology.yaml")
	r.shipBothWays()
}

func (k *securedKafka) testForbiddenTopic(t *testing.T) {
	r := k.trial(t, "sasl", plainLogin("waiter"), "")
	r.allowListed("waiter", "agent.yaml")
	r.write("app.log", numbered(1, 1000))
	agent := r.agent().start()
	agent.await("the first lines", func() bool { return r.kafka.count(r.topic) == 1000 })

	r.revokeAll("waiter")
	r.awaitConnect("agent.yaml", 1, "forbidden")
	r.append("app.log", numbered(1001, 2000))
	agent.awaitLog("grant the ACLs")
	r.allow("waiter", "topic", r.topic, "Write")
	r.append("app.log", numbered(2001, 3000))
	agent.await("the rest", func() bool { return r.kafka.count(r.topic) >= 3000 })
	agent.terminate()
	wantExactly(t, r.kafka.lines(r.topic), 1, 3000)
}
