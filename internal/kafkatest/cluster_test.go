package kafkatest

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestACleanupCanDeleteATopicOnce(t *testing.T) {
	c := Embed(t, 1)
	topic := c.Topic(1)
	t.Cleanup(func() {
		Check(t, DeleteTopic(t, c.admin, topic))
		if err := DeleteTopic(t, c.admin, topic); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			t.Errorf("the second time: %v", err)
		}
	})
}
