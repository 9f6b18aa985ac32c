package browse

import (
	"context"
	"errors"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Read returns a page, whose keys, values and headers are cut short.
func Read(ctx context.Context, client *kafka.Client, q Query) (*Page, error) {
	return nil, errors.ErrUnsupported
}

// Get returns one message whole.
func Get(ctx context.Context, client *kafka.Client, topic string, partition int32, offset int64) (*Message, error) {
	return nil, errors.ErrUnsupported
}
