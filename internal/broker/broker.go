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
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	return Serve(listener, dir)
}

// Serve is Start on a listener, which it takes over.
func Serve(listener net.Listener, dir string) (*kfake.Cluster, error) {
	options := []kfake.Opt{
		kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(Partitions),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
	}
	if dir != "" {
		options = append(options, kfake.DataDir(dir))
	}
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		_ = listener.Close() // the cluster may have closed it already
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	return cluster, nil
}
