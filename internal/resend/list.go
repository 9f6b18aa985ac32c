// Package resend reads the dead letters of an agent or a topology, and sends them again.
package resend

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

// Each shows visit the line of every dead letter that is kept for a configuration.
func Each(ctx context.Context, file *config.File, visit func(line []byte) error) error {
	if t := file.Topology; t != nil {
		err := consumer.Scan(ctx, kafka.NewClient(&t.Kafka), t.DeadLetterTopic(), visit)
		if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
			return nil // it is created with the first letter
		}
		return err
	}
	dir := file.Agent.DeadLetterDir()
	days, err := os.ReadDir(dir)
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	for _, day := range days {
		if strings.HasSuffix(day.Name(), ".ndjson") {
			if err := eachLine(filepath.Join(dir, day.Name()), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func eachLine(path string, visit func([]byte) error) (err error) {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // a line with no end is still being written
		}
		if err == nil {
			err = visit(line[:len(line)-1])
		}
		if err != nil {
			return err
		}
	}
}
