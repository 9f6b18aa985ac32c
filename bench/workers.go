package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/runner"
)

const workersConfig = `name: {{.Input}}
kafka:
  brokers: {{list .Brokers}}
spouts:
  events: {topics: {{.Input}}}
bolts:
  slow: {type: wait, from: events, parallelism: {{.Workers}}, group_by: [key]}
sinks:
  out: {type: verify, from: slow}
`

type workersOptions struct {
	options
	workers, keys, events int
	wait                  time.Duration
}

// workers is the scenario that the package comment describes under Workers.
func workers(ctx context.Context, args []string) error {
	var o workersOptions
	flags := flag.NewFlagSet("workers", flag.ContinueOnError)
	flags.IntVar(&o.workers, "workers", 64, "workers to compare with one")
	flags.IntVar(&o.keys, "keys", 1000, "distinct keys")
	flags.IntVar(&o.events, "events", 1000, "events in a run, for each of its workers")
	flags.DurationVar(&o.wait, "wait", 5*time.Millisecond, "how long the bolt waits for each event")
	if err := o.parse(flags, args, "Pass one partition through a slow bolt, and compare many workers with one.", nil); err != nil {
		return err
	}
	if min(o.workers, o.keys, o.events) < 1 {
		return fmt.Errorf("%w: -workers, -keys and -events must be at least 1", errUsage)
	}
	return o.stage(ctx, func(kafka *cluster) error {
		report := fmt.Sprintf("a wait of %v, one partition, %d keys, each in order\n\n", o.wait, o.keys) +
			"| Workers |  Events | Events per second | Times one worker |\n|--------:|--------:|------------------:|-----------------:|\n"
		var rates []float64
		for i, n := range []int{1, o.workers} {
			took, err := o.run(ctx, kafka, n)
			if err != nil {
				return fmt.Errorf("%d worker(s): %w", n, err)
			}
			rates = append(rates, float64(n*o.events)/took.Seconds())
			report += fmt.Sprintf("| %7d | %7d | %17.0f | %16.1f |\n", n, n*o.events, rates[i], rates[i]/rates[0])
		}
		_, err := fmt.Print(report)
		return err
	})
}

// run returns the time from the bolt's first event to the sink's last.
func (o *workersOptions) run(ctx context.Context, kafka *cluster, workers int) (took time.Duration, err error) {
	err = kafka.withPartitions(ctx, 1, func(topic string) error {
		sink := &orderedSink{due: map[string][]string{}}
		if err := o.fill(kafka, topic, workers*o.events, sink); err != nil {
			return err
		}
		bolt := waitingBolt{wait: o.wait, first: sync.OnceValue(time.Now)}
		catalog := cli.Catalog{
			component.DefineProcessor("wait", "Waits for each event.",
				func(context.Context, *struct{}, component.Env) (component.Processor, error) { return bolt, nil }),
			component.DefineSink("verify", "Checks each key's order.",
				func(context.Context, *struct{}, component.Env) (component.Sink, error) {
					return component.SinkFunc(sink.take), nil
				}),
		}
		path, err := job{Dir: o.dir, Brokers: kafka.brokers, Input: topic, Workers: workers}.configure("topology.yaml", workersConfig)
		if err != nil {
			return err
		}
		file, err := catalog.LoadTopology(path)
		if err != nil {
			return err
		}
		options := daemon.Options{Once: true, Timeout: patience + time.Duration(o.events)*o.wait, Log: zerolog.New(os.Stderr).Level(zerolog.WarnLevel)}
		if _, err := runner.Run(ctx, file.Topology, options, nil); err != nil {
			return err
		}
		took = sink.last.Sub(bolt.first())
		return sink.complete()
	})
	return took, err
}

// fill writes the same numbered events every time, and tells the sink what is due.
func (o *workersOptions) fill(kafka *cluster, topic string, events int, sink *orderedSink) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes, config.Producer.Idempotent = true, true
	config.Producer.RequiredAcks, config.Net.MaxOpenRequests = sarama.WaitForAll, 1
	producer, err := sarama.NewSyncProducer(strings.Split(kafka.brokers, ","), config)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 0))
	messages := make([]*sarama.ProducerMessage, events)
	for i := range messages {
		key, number := "key-"+strconv.Itoa(random.IntN(o.keys)), strconv.Itoa(i)
		sink.due[key] = append(sink.due[key], number)
		messages[i] = &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(number)}
	}
	return errors.Join(producer.SendMessages(messages), producer.Close())
}

type waitingBolt struct {
	wait  time.Duration
	first func() time.Time // when it was first called
}

func (w waitingBolt) Process(_ context.Context, b *event.Batch) error {
	w.first()
	for range b.Len() {
		time.Sleep(w.wait)
	}
	return nil
}

// An orderedSink ends the topology at the first event that is not its key's next.
type orderedSink struct {
	due  map[string][]string // the bodies that are still to come, by key
	last time.Time
}

func (s *orderedSink) take(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		key, body := string(b.At(i).Key()), string(b.At(i).Body())
		due := s.due[key]
		if len(due) == 0 || due[0] != body {
			return component.Fatal(fmt.Errorf("event %s of %s came twice or out of order", body, key))
		}
		s.due[key] = due[1:]
	}
	s.last = time.Now()
	return nil
}

func (s *orderedSink) complete() error {
	for key, due := range s.due {
		if len(due) > 0 {
			return fmt.Errorf("event %s of %s never came", due[0], key)
		}
	}
	return nil
}
