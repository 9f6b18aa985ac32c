package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/internal/kafka"
)

// patience is how long a part that can be left out is waited for.
const patience = 5 * time.Second

// sizes are bytes on the disks of the brokers that tell them.
type sizes struct {
	read     time.Time
	brokers  map[int32]int64
	topics   map[string]int64
	largest  map[kafka.Partition]int64
	warnings []string
}

func readSizes(ctx context.Context, client *kafka.Client, brokers []*sarama.Broker) *sizes {
	s := &sizes{read: time.Now(), brokers: map[int32]int64{}, topics: map[string]int64{}, largest: map[kafka.Partition]int64{}}
	var (
		mu       sync.Mutex
		asking   errgroup.Group
		failures int
	)
	asking.SetLimit(8)
	for _, b := range brokers {
		asking.Go(func() error {
			dirs, err := readLogDirs(ctx, client, b.Addr())
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures++
				return explain(err, "Describe on the cluster")
			}
			s.add(b.ID(), dirs)
			return nil
		})
	}
	if err := asking.Wait(); err != nil {
		s.warnings = []string{fmt.Sprintf("sizes leave out %d of %d brokers: %v", failures, len(brokers), err)}
	}
	return s
}

func (s *sizes) add(broker int32, dirs []sarama.DescribeLogDirsResponseDirMetadata) {
	var total int64
	for _, dir := range dirs {
		for _, t := range dir.Topics {
			for _, replica := range t.Partitions {
				p := kafka.Partition{Topic: t.Topic, ID: replica.PartitionID}
				total += replica.Size
				s.topics[t.Topic] += replica.Size
				s.largest[p] = max(s.largest[p], replica.Size)
			}
		}
	}
	s.brokers[broker] = total
}

func readLogDirs(ctx context.Context, client *kafka.Client, addr string) ([]sarama.DescribeLogDirsResponseDirMetadata, error) {
	conn, err := client.Dial(ctx, addr, patience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	resp, err := conn.DescribeLogDirs(&sarama.DescribeLogDirsRequest{Version: 1})
	if err != nil {
		return nil, err
	}
	if len(resp.LogDirs) == 0 { // in this version, a refusal has no code
		return nil, errors.New("the broker tells of no folder: if it has ACLs, grant Describe on the cluster")
	}
	return resp.LogDirs, nil
}

// Setting is one of Kafka's settings of a topic or a broker.
type Setting struct {
	Name      string  `json:"name"`
	Value     *string `json:"value"`
	Source    string  `json:"source"`
	Sensitive bool    `json:"sensitive"`
}

var sources = map[sarama.ConfigSource]string{
	sarama.SourceDefault: "default", sarama.SourceTopic: "topic", sarama.SourceDynamicBroker: "broker",
	sarama.SourceDynamicDefaultBroker: "cluster", sarama.SourceStaticBroker: "static",
}

// TopicSettings asks for a topic's settings.
func (w *Watcher) TopicSettings(ctx context.Context, name string) (settings []Setting, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err = w.client.Ask(ctx, func(conn *kafka.Conn) (err error) {
		settings, err = readSettings(conn, sarama.TopicResource, name)
		return err
	})
	return settings, explain(err, "DescribeConfigs on the topic")
}

// BrokerSettings asks a broker for its settings, which no other knows.
func (w *Watcher) BrokerSettings(ctx context.Context, b *Broker) ([]Setting, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := w.client.Dial(ctx, b.Address, patience)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	settings, err := readSettings(conn, sarama.BrokerResource, strconv.Itoa(int(b.ID)))
	return settings, explain(err, "DescribeConfigs on the cluster")
}

func readSettings(conn *kafka.Conn, kind sarama.ConfigResourceType, name string) (settings []Setting, err error) {
	resp, err := conn.DescribeConfigs(&sarama.DescribeConfigsRequest{Version: 2, Resources: []*sarama.ConfigResource{{Type: kind, Name: name}}})
	switch {
	case err != nil:
		return nil, err
	case len(resp.Resources) != 1:
		return nil, sarama.ErrIncompleteResponse
	case resp.Resources[0].ErrorCode != 0:
		return nil, sarama.KError(resp.Resources[0].ErrorCode)
	}
	for _, entry := range resp.Resources[0].Configs {
		s := Setting{Name: entry.Name, Source: cmp.Or(sources[entry.Source], "unknown"), Sensitive: entry.Sensitive || namesSecret(entry.Name)}
		if !s.Sensitive {
			s.Value = &entry.Value
		}
		settings = append(settings, s)
	}
	slices.SortFunc(settings, func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) })
	return settings, nil
}

// namesSecret is for brokers other than Apache's, which may not mark their secrets.
func namesSecret(setting string) bool {
	return slices.ContainsFunc([]string{"password", "secret", "token", ".key", "jaas.config"}, func(ending string) bool {
		return strings.HasSuffix(strings.ToLower(setting), ending)
	})
}

// explain gives the remedy for a refusal. acl is what the request needs.
func explain(err error, acl string) error {
	switch {
	case errors.Is(err, sarama.ErrClusterAuthorizationFailed), errors.Is(err, sarama.ErrTopicAuthorizationFailed):
		return fmt.Errorf("they are forbidden: grant %s", acl)
	case errors.Is(err, sarama.ErrUnsupportedVersion):
		return errors.New("the broker is too old to tell them")
	}
	return err
}
