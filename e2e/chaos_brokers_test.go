package e2e

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// mortals are real brokers that belong to one test, which may kill them. Three have three replicas, of which two must be in sync.
type mortals struct {
	*cluster
	dir            string
	kills, bounces int
}

func startBrokers(t *testing.T, n int) *mortals {
	kafkatest.Program(t, "java")
	kafkatest.Program(t, "mvn")
	k := &mortals{cluster: &cluster{t: t}, dir: t.TempDir()}
	t.Cleanup(func() { k.script("stop", "--kill") })
	k.cluster = newCluster(t, k.script("start", "--brokers", strconv.Itoa(n), "--port", "0"))
	return k
}

func (k *mortals) script(args ...string) string {
	k.t.Helper()
	cmd := exec.Command("../scripts/kafka", append(args, "--dir", k.dir)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		k.t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func (k *mortals) kill(node int32) {
	k.kills++
	k.script("stop", "--kill", "--node", strconv.Itoa(int(node)))
}

func (k *mortals) shutDown(node int32) {
	k.bounces++
	k.script("stop", "--node", strconv.Itoa(int(node)))
}

// revive starts the node that is down, and waits until it is in sync.
func (k *mortals) revive() {
	k.script("start")
	k.until("all replicas in sync", func(ctx context.Context) bool {
		resp, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, k.client)
		if err != nil {
			return false
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if len(p.ISR) < 3 {
					return false
				}
			}
		}
		return true
	})
}

// until is eventually for a request, which a broker that has just died may leave unanswered.
func (k *mortals) until(what string, holds func(context.Context) bool) {
	k.t.Helper()
	eventually(k.t, what, func() bool {
		ctx, cancel := context.WithTimeout(k.t.Context(), 5*time.Second)
		defer cancel()
		return holds(ctx)
	})
}

const (
	groupCoordinator int8 = iota
	transactionCoordinator
)

func (k *mortals) coordinator(kind int8, id string) (node int32) {
	k.until("the coordinator of "+id, func(ctx context.Context) bool {
		req := kmsg.NewPtrFindCoordinatorRequest()
		req.CoordinatorType, req.CoordinatorKey = kind, id
		resp, err := req.RequestWith(ctx, k.client)
		if err != nil {
			return false
		}
		node = resp.NodeID
		return resp.ErrorCode == 0
	})
	return node
}

func (k *mortals) leader(topic string) (node int32) {
	k.until("a leader of "+topic, func(ctx context.Context) bool {
		req := kmsg.NewPtrMetadataRequest()
		req.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
		resp, err := req.RequestWith(ctx, k.client)
		if err != nil || len(resp.Topics[0].Partitions) == 0 {
			return false
		}
		node = resp.Topics[0].Partitions[0].Leader
		return node > 0
	})
	return node
}

// requireInSync sets a topic's min.insync.replicas. Killing a second node would end the controllers' quorum too.
func (k *mortals) requireInSync(topic string, replicas int) {
	k.until("a change of min.insync.replicas", func(ctx context.Context) bool {
		req := kmsg.NewPtrIncrementalAlterConfigsRequest()
		req.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "min.insync.replicas", Value: new(strconv.Itoa(replicas))}},
		}}
		resp, err := req.RequestWith(ctx, k.client)
		return err == nil && kerr.ErrorForCode(resp.Resources[0].ErrorCode) == nil
	})
}
