package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/status"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	// A report is given up after reportPatience: the next one has all its counts.
	reportPatience = 10 * time.Second
	// farewellTime is all that the last report may add to a stop.
	farewellTime = 500 * time.Millisecond
)

// reportTopicSettings keep a day of reports, and 1 GiB at most.
var reportTopicSettings = map[string]string{"retention.ms": "86400000", "retention.bytes": "1073741824", "segment.ms": "3600000", "segment.bytes": "134217728"}

// A reporter writes a daemon's description to Kafka. It has a producer and a goroutine of its own, and
// shares no queue with the events, so it cannot hold them up. Its failures leave the daemon ready.
type reporter struct {
	monitor *monitor.Monitor
	part    *monitor.Part
	wanted  atomic.Pointer[config.Report]
	changed chan struct{}

	settings  *config.Report     // those of the producer
	producer  *producer.Producer // nil after a failure
	shipments producer.Shipments
	complaint complaint
	failing   bool
}

func newReporter(m *monitor.Monitor) *reporter {
	return &reporter{monitor: m, changed: make(chan struct{}, 1)}
}

func (r *reporter) set(settings *config.Report) {
	r.wanted.Store(settings)
	wake.Poke(r.changed)
}

// start returns the function that stops the reporter, with a last report if orderly.
func (r *reporter) start() (stop func(orderly bool)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.run(ctx)
	}()
	return func(orderly bool) {
		cancel()
		<-done
		if orderly && r.settings != nil && !r.failing {
			ctx, cancel := context.WithTimeout(context.Background(), farewellTime)
			defer cancel()
			_ = r.send(ctx, true) // the console then takes the daemon for silent
		}
		r.disconnect()
	}
}

func (r *reporter) run(ctx context.Context) {
	const trouble = "reporting"
	for due := (<-chan time.Time)(nil); ; {
		select {
		case <-due:
		case <-r.changed:
		case <-ctx.Done():
			return
		}
		if wanted := r.wanted.Load(); !reflect.DeepEqual(wanted, r.settings) {
			r.disconnect()
			r.settings = wanted
		}
		if due = nil; r.settings == nil {
			if r.failing {
				r.failing = false
				r.part.ForgetTroubles("")
			}
			continue
		}
		if due = time.After(r.settings.Interval); r.part == nil {
			r.part = r.monitor.Part(monitor.Report, "report")
		}
		sending, cancel := context.WithTimeout(ctx, reportPatience)
		err := r.send(sending, false)
		if cancel(); ctx.Err() != nil {
			return
		}
		if r.failing = err != nil; r.failing {
			r.part.Trouble(trouble, fmt.Errorf("cannot report to topic %s, which holds no events up: %w", r.settings.Topic, err))
			r.disconnect()
		} else {
			r.part.Recovered(trouble)
		}
	}
}

func (r *reporter) send(ctx context.Context, last bool) error {
	if r.producer == nil {
		if err := r.connect(ctx); err != nil {
			return err
		}
	}
	report := r.monitor.Report()
	if report.IntervalSeconds, report.Stopped = r.settings.Interval.Seconds(), last; last {
		report.NotReady = nil
	}
	value, err := json.Marshal(report)
	if err != nil {
		return err
	}
	shipment := r.shipments.Get()
	shipment.Add(0, &producer.Record{Topic: r.settings.Topic, Partition: status.Partition, Key: []byte(report.ID), Value: value, UnixMilli: report.Time.UnixMilli()})
	if err = r.producer.Send(shipment)(ctx); errors.Is(err, context.DeadlineExceeded) {
		if cause := r.complaint.latest.Swap(nil); cause != nil {
			return *cause
		}
		return fmt.Errorf("the broker has not answered in %s", reportPatience)
	}
	return err
}

func (r *reporter) connect(ctx context.Context) error {
	client, topic := kafka.NewClient(&r.settings.Kafka), r.settings.Topic
	layouts, err := client.Layouts(ctx, []string{topic}, false)
	if err != nil {
		return err
	}
	if err = layouts[topic].Err; errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		err = client.CreateTopic(ctx, topic, kafka.NewTopic{Partitions: 1}, reportTopicSettings)
	}
	if err == nil {
		r.producer, err = producer.Open(ctx, client, producer.Options{Codec: sarama.CompressionSnappy, MustExist: true, Report: &r.complaint})
	}
	return err
}

func (r *reporter) disconnect() {
	if r.producer != nil {
		r.producer.Close()
		r.producer = nil
	}
}

// A complaint keeps what a producer has said last, for when its record is given up. It implements component.Reporter.
type complaint struct{ latest atomic.Pointer[error] }

func (c *complaint) Trouble(_ string, err error)   { c.latest.Store(&err) }
func (c *complaint) Recovered(string)              { c.latest.Store(nil) }
func (*complaint) Warn(string, error)              {}
func (*complaint) Lost(string, error)              {}
func (*complaint) LostEvents(string, int64, error) {}
