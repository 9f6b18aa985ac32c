package topology_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/topology"
)

func TestAProgramRunsATopologyWithItsHooks(t *testing.T) {
	kafka := kt.Embed(t, 1)
	topic, lines := kafka.Topic(1), kt.Lines(0, 100)
	kafka.Write(topic, 0, lines)
	file, err := config.Parse("topology.yaml", fmt.Appendf(nil,
		"name: t\nkafka: {brokers: '%s'}\nspouts: {in: {topics: %s}}\nsinks: {out: {type: stdout, from: in}}", kafka.Brokers, topic), sinks.All())
	kt.Check(t, err)

	var printed strings.Builder
	var consumed atomic.Int64
	totals, err := topology.Run(t.Context(), file, topology.Options{Once: true, Timeout: time.Minute, Stdout: &printed},
		topology.Hooks{Consumed: func(_ topology.Partition, b *event.Batch) { consumed.Add(int64(b.Len())) }})
	kt.Check(t, err)
	kt.SameLines(t, strings.Split(strings.TrimSuffix(printed.String(), "\n"), "\n"), lines)
	if n := int64(len(lines)); totals != (topology.Totals{Read: n, Delivered: n}) || consumed.Load() != n {
		t.Errorf("got %+v, and the hook saw %d; want %d", totals, consumed.Load(), n)
	}
}
