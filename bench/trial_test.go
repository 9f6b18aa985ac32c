package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kfake"
)

func fakeCluster(t *testing.T) (*cluster, sarama.SyncProducer) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	kafka, err := connect(broker.ListenAddrs()[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = kafka.admin.Close() })
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	producer, err := sarama.NewSyncProducer(broker.ListenAddrs(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = producer.Close() })
	return kafka, producer
}

func TestTrialCountsOnlyWithOneRecordForEachLine(t *testing.T) {
	kafka, producer := fakeCluster(t)
	for _, c := range []struct {
		name    string
		records int
		script  string
		daemon  bool
		wantErr string
	}{
		{"all lines", 10, "true", false, ""},
		{"one missing", 9, "true", false, "holds 9 records for 10 lines"},
		{"one twice", 11, "true", false, "holds 11 records for 10 lines"},
		{"failure", 10, "echo broken; exit 3", false, "exit status 3; its output ends:\nbroken"},
		{"daemon", 10, "exec sleep 3600", true, ""},
		{"daemon with one twice", 11, "exec sleep 3600", true, "holds 11 records for 10 lines"},
		{"daemon that ends", 0, "true", true, "ended before it was stopped"},
	} {
		t.Run(c.name, func(t *testing.T) {
			launch := func(j job) ([]string, error) {
				for range c.records {
					if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: j.Topic, Value: sarama.StringEncoder("line")}); err != nil {
						return nil, err
					}
				}
				return []string{"sh", "-c", c.script}, nil
			}
			_, err := trial(t.Context(), kafka, contender{launch: launch, daemon: c.daemon}, job{Dir: t.TempDir(), Lines: 10})
			if (err != nil) != (c.wantErr != "") || !strings.Contains(fmt.Sprint(err), c.wantErr) {
				t.Errorf("got error %v, want %q", err, c.wantErr)
			}
			if topics, err := kafka.admin.ListTopics(); err != nil || len(topics) > 0 {
				t.Errorf("topics left behind: %v, %v", topics, err)
			}
		})
	}
}
