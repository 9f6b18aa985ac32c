package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
)

func TestArrivalsAreTimedOnlyIfEachLineComesOnce(t *testing.T) {
	kafka, producer := fakeCluster(t)
	// The second line is stamped an hour after the first, and both are long past.
	var text strings.Builder
	epoch := time.Now().Add(-2 * time.Hour)
	w := &stampedWriter{out: &text, access: newAccessLog()}
	for _, w.epoch = range []time.Time{time.Now(), time.Now().Add(-time.Hour)} {
		if err := w.writeLine(); err != nil {
			t.Fatal(err)
		}
	}
	lines := strings.Split(text.String(), "\n")

	for wantErr, records := range map[string][]string{
		"<nil>":                    {lines[1], lines[0]},
		"line 0 arrived twice":     {lines[0], lines[0]},
		"line 2 was never written": {"2 0 text"},
		"has no number and time":   {"text"},
	} {
		err := kafka.withTopic(t.Context(), func(topic string) error {
			for _, record := range records {
				if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(record)}); err != nil {
					return err
				}
			}
			delays, err := kafka.timeArrivals(t.Context(), topic, epoch, 2)
			if err == nil && (delays[0].Round(time.Hour) != 2*time.Hour || delays[1].Round(time.Hour) != time.Hour) {
				t.Errorf("got the delays %v, want two hours and one", delays)
			}
			return err
		})
		if !strings.Contains(fmt.Sprint(err), wantErr) {
			t.Errorf("got error %v, want %s", err, wantErr)
		}
	}
}
