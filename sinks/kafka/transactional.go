package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/atomicfile"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/producer"
)

// transactional is the exactly-once sink. It implements component.Transactor.
type transactional struct {
	*sink
	options      producer.Options
	transactions *producer.Transactions
}

func newTransactional(k *sink, options producer.Options, env component.Env) (*transactional, error) {
	id, err := transactionalID(env)
	if err != nil {
		return nil, err
	}
	env.Log.Info().Str("transactional_id", id).Msg("delivering exactly once")
	return &transactional{k, options, producer.NewTransactions(kafka.NewClient(&k.Kafka), id, k.checkpointTopic())}, nil
}

func (t *transactional) Recover(ctx context.Context) (checkpoint int64, err error) {
	t.closeProducer()
	t.producer, checkpoint, err = t.transactions.Begin(ctx, t.options)
	return checkpoint, err
}

func (t *transactional) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	shipment, err := t.pack(ctx, b)
	if err == nil {
		err = t.transactions.Enlist(ctx, shipment)
	}
	if err != nil {
		return nil, err
	}
	return t.ship(b, shipment), nil
}

func (t *transactional) Commit(ctx context.Context, checkpoint int64) error {
	return t.transactions.Commit(ctx, checkpoint)
}

func (t *transactional) Close(ctx context.Context) error {
	t.closeProducer()
	t.auditor.close()
	t.transactions.Close(ctx)
	return nil
}

func (t *transactional) closeProducer() {
	if t.producer != nil {
		t.producer.Close()
	}
}

const identityHeader = "millrace identity 1\n"

// transactionalID is the same for one data folder, sink and host. The host's name and machine id are
// part of it, so that clones of an image with a data folder in it do not fence each other.
func transactionalID(env component.Env) (string, error) {
	path := filepath.Join(env.DataDir, "identity")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text = []byte(identityHeader + rand.Text() + "\n")
		err = atomicfile.Write(path, text)
	}
	if err != nil {
		return "", fmt.Errorf("keep the sink's identity: %w", err)
	}
	if secret, ours := strings.CutPrefix(string(text), identityHeader); !ours || !strings.HasSuffix(secret, "\n") {
		return "", component.Fatal(fmt.Errorf("%s is damaged, or from a newer Millrace: restore it, or delete it and accept that one transaction may come twice", path))
	}
	machine, _ := os.ReadFile("/etc/machine-id") // without one, the host's name has to do
	return kafka.CheckpointID(env.Name, fmt.Appendf(nil, "%s %q %q", text, env.Host, machine)), nil
}
