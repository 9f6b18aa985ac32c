package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/sample"
)

// stampedWriter writes lines of an access log, each after its number and its nanoseconds since the epoch.
type stampedWriter struct {
	out     io.Writer
	access  *sample.AccessLog
	epoch   time.Time
	written int
	line    []byte
}

func (w *stampedWriter) writeLine() error {
	w.line = w.access.Append(fmt.Appendf(w.line[:0], "%d %d ", w.written, time.Since(w.epoch).Nanoseconds()))
	w.written++
	_, err := w.out.Write(w.line)
	return err
}

// writeSteadily writes each line when it is due. Those that fall due during one sleep follow each other at once.
func (w *stampedWriter) writeSteadily(ctx context.Context, lines, perSecond int) error {
	started := time.Now()
	for i := range lines {
		time.Sleep(time.Until(started.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := w.writeLine(); err != nil {
			return err
		}
	}
	return nil
}

func parseStamp(line []byte) (number int, written time.Duration, err error) {
	first, rest, _ := bytes.Cut(line, []byte(" "))
	second, _, _ := bytes.Cut(rest, []byte(" "))
	number, badNumber := strconv.Atoi(string(first))
	nanoseconds, badTime := strconv.ParseInt(string(second), 10, 64)
	if badNumber != nil || badTime != nil {
		return 0, 0, fmt.Errorf("the record %.80q has no number and time", line)
	}
	return number, time.Duration(nanoseconds), nil
}

// timeArrivals reads so many stamped lines from a topic, and returns the time that each took, by its number.
func (c *cluster) timeArrivals(ctx context.Context, topic string, epoch time.Time, lines int) (_ []time.Duration, err error) {
	records, stop, err := c.consume(topic)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stop()) }()

	delays, arrived := make([]time.Duration, lines), make([]bool, lines)
	stalled := time.NewTicker(patience)
	defer stalled.Stop()
	for count, before := 0, 0; count < lines; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-stalled.C:
			if count == before {
				return nil, fmt.Errorf("no progress for %v, with %d of %d lines read from Kafka", patience, count, lines)
			}
			before = count
		case record := <-records:
			n, written, err := parseStamp(record)
			switch {
			case err != nil:
				return nil, err
			case n < 0 || n >= lines:
				return nil, fmt.Errorf("line %d was never written", n)
			case arrived[n]:
				return nil, fmt.Errorf("line %d arrived twice", n)
			}
			delays[n], arrived[n] = time.Since(epoch)-written, true
			count++
		}
	}
	return delays, nil
}

// consume passes on the values of all of a topic's records until stop is called. The broker answers
// sarama's waiting fetch as soon as it has one byte.
func (c *cluster) consume(topic string) (_ <-chan []byte, stop func() error, err error) {
	consumer, err := sarama.NewConsumerFromClient(c.client)
	if err != nil {
		return nil, nil, err
	}
	values, stopping := make(chan []byte, 1024), make(chan struct{})
	var readers []sarama.PartitionConsumer
	var forwarding sync.WaitGroup
	stop = func() error {
		close(stopping)
		for _, reader := range readers {
			reader.AsyncClose()
		}
		forwarding.Wait()
		return consumer.Close()
	}
	for partition := range int32(partitions) {
		reader, err := consumer.ConsumePartition(topic, partition, sarama.OffsetOldest)
		if err != nil {
			return nil, nil, errors.Join(fmt.Errorf("read %s/%d: %w", topic, partition, err), stop())
		}
		readers = append(readers, reader)
		forwarding.Go(func() {
			for record := range reader.Messages() {
				select {
				case values <- record.Value:
				case <-stopping:
				}
			}
		})
	}
	return values, stop, nil
}
