// Package broker runs the embedded Kafka broker, for the demo, for development and for quick tests.
package broker

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Partitions is how many a topic gets when it is created on first use.
const Partitions = 4

// Start starts one broker on addr. Its records are in memory and, unless dir is empty, in that folder too.
func Start(addr, dir string) (*kfake.Cluster, error) {
	options := []kfake.Opt{
		kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(Partitions),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, addr) }),
	}
	if dir != "" {
		options = append(options, kfake.DataDir(dir))
	}
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	return cluster, nil
}
