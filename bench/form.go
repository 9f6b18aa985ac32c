package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

// inspected is how many records of each partition verifyForm looks at.
const inspected = 1000

// verifyForm fails if the job asks for more than raw lines, and the topic's first records do not show that work.
func (c *cluster) verifyForm(ctx context.Context, j job) error {
	if !j.JSON && !j.Keyed {
		return nil
	}
	client := c.reader()
	for id := range int32(partitions) {
		p := kafka.Partition{Topic: j.Topic, ID: id}
		from, until, err := consumer.Range(ctx, client, p, sarama.ReadCommitted)
		if err == nil {
			_, err = consumer.Replay(ctx, client, p, from, min(until, from+inspected), j.checkRecord)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j job) checkRecord(_ int64, key, value []byte) error {
	if _, err := netip.ParseAddr(string(key)); j.Keyed && err != nil {
		return fmt.Errorf("the record %.200q has the key %.200q, and not its client's address", value, key)
	}
	var fields struct {
		Status int
		Agent  string
	}
	if j.JSON && (json.Unmarshal(value, &fields) != nil || fields.Status == 0 || fields.Agent == "") {
		return fmt.Errorf("the record %.200q is not a parsed line as JSON", value)
	}
	return nil
}
