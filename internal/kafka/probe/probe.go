// Package probe tries whether a cluster can be used as a configuration needs. It writes no record,
// creates no topic and fences no producer.
package probe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/internal/kafka"
)

const patience = 10 * time.Second

// Verdict is the outcome of one trial.
type Verdict string

// The verdicts. Unsure is for what cannot be known without writing, or without further ACLs.
const (
	OK     Verdict = "ok"
	Unsure Verdict = "unsure"
	Failed Verdict = "FAILED"
)

// Finding is the outcome for one address or resource.
type Finding struct {
	Verdict Verdict
	Subject string
	Text    string
}

// probe holds what has been learned of one cluster.
type probe struct {
	client *kafka.Client
	// cluster is the answer of the first seed that gave one.
	cluster *sarama.MetadataResponse
	// config has that broker's settings, or nothing if they may not be read.
	config map[string]string
}

// Run tries the seeds, the brokers that they advertise, and then each need.
func Run(ctx context.Context, settings *kafka.Settings, needs []Need) []Finding {
	p := &probe{client: kafka.NewClient(settings)}
	findings, working := p.seeds(ctx, settings)
	if p.cluster == nil {
		return findings
	}
	// Further questions must not wait for the seeds that have failed.
	reachable := *settings
	reachable.Brokers = working
	p.client = kafka.NewClient(&reachable)
	p.readConfig(ctx)

	var trials []func() Finding
	for _, broker := range p.cluster.Brokers {
		trials = append(trials, func() Finding { return p.broker(ctx, broker) })
	}
	for _, need := range needs {
		trials = append(trials, func() Finding { return p.need(ctx, need) })
	}
	return append(findings, atOnce(trials)...)
}

// atOnce keeps the timeouts of many dead brokers from adding up.
func atOnce(trials []func() Finding) []Finding {
	findings := make([]Finding, len(trials))
	var group errgroup.Group
	group.SetLimit(16)
	for i, trial := range trials {
		group.Go(func() error { findings[i] = trial(); return nil })
	}
	_ = group.Wait() // none fails
	return findings
}

func (p *probe) seeds(ctx context.Context, settings *kafka.Settings) (findings []Finding, working []kafka.Address) {
	seeds := settings.Seeds()
	answers := make([]*sarama.MetadataResponse, len(seeds))
	var trials []func() Finding
	for i, seed := range seeds {
		trials = append(trials, func() Finding {
			alone := *settings
			alone.Brokers = []kafka.Address{kafka.Address(seed)}
			err := kafka.NewClient(&alone).Ask(ctx, func(conn *kafka.Conn) (err error) {
				answers[i], err = metadata(conn)
				return err
			})
			return judge("seed "+seed, describeSecurity(settings), err)
		})
	}
	findings = atOnce(trials)
	for i, answer := range answers {
		switch {
		case findings[i].Verdict == Failed:
			continue
		case p.cluster == nil:
			p.cluster = answer
			slices.SortFunc(answer.Brokers, func(a, b *sarama.Broker) int { return int(a.ID() - b.ID()) })
		case !p.sameCluster(answer):
			findings[i].Verdict, findings[i].Text = Failed, fmt.Sprintf("belongs to another cluster than %s: correct kafka.brokers", working[0])
			continue
		}
		working = append(working, kafka.Address(seeds[i]))
	}
	return findings, working
}

func describeSecurity(s *kafka.Settings) string {
	text := "connected without TLS"
	if s.TLS != nil {
		text = "connected with TLS"
	}
	if s.SASL != nil {
		text += ", logged in with " + string(s.SASL.Mechanism)
	}
	return text
}

func (p *probe) broker(ctx context.Context, b *sarama.Broker) Finding {
	subject := fmt.Sprint("broker ", b.ID())
	conn, err := p.client.Dial(ctx, b.Addr(), patience)
	var answer *sarama.MetadataResponse
	if err == nil {
		defer conn.Close()
		answer, err = metadata(conn)
	}
	if err == nil && !p.sameCluster(answer) {
		err = fmt.Errorf("another cluster answers at %s", b.Addr())
	}
	if err != nil && !strings.Contains(err.Error(), "advertised.listeners") {
		err = fmt.Errorf("%w; the address is from the broker's advertised.listeners", err)
	}
	return judge(subject, "answers at its advertised address, "+b.Addr(), err)
}

func (p *probe) sameCluster(answer *sarama.MetadataResponse) bool {
	return answer.ClusterID == nil || p.cluster.ClusterID == nil || *answer.ClusterID == *p.cluster.ClusterID
}

// readConfig needs DescribeConfigs on the cluster, which Millrace can do without.
func (p *probe) readConfig(ctx context.Context) {
	p.config = map[string]string{}
	_ = p.client.Ask(ctx, func(conn *kafka.Conn) error {
		// Only the broker itself knows its settings, and it refuses to speak for another.
		req := &sarama.DescribeConfigsRequest{Version: 2}
		for _, b := range p.cluster.Brokers {
			req.Resources = append(req.Resources, &sarama.ConfigResource{
				Type: sarama.BrokerResource, Name: fmt.Sprint(b.ID()),
				ConfigNames: []string{autoCreate, offsetsReplicas, transactionReplicas, transactionsInSync},
			})
		}
		resp, err := conn.DescribeConfigs(req)
		if err != nil {
			return err
		}
		for _, resource := range resp.Resources {
			for _, entry := range resource.Configs {
				p.config[entry.Name] = entry.Value
			}
		}
		return nil
	})
}

// metadata asks for these topics only, and has none of them created.
func metadata(conn *kafka.Conn, topics ...string) (*sarama.MetadataResponse, error) {
	req := sarama.NewMetadataRequest(kafka.Version(), nil)
	req.Topics, req.IncludeTopicAuthorizedOperations = append([]string{}, topics...), true
	resp, err := conn.GetMetadata(req)
	if err != nil {
		return nil, fmt.Errorf("ask the broker at %s for metadata: %w", conn.Addr(), err)
	}
	return resp, nil
}

func judge(subject, success string, err error) Finding {
	if err != nil {
		return Finding{Failed, subject, err.Error()}
	}
	return Finding{OK, subject, success}
}
