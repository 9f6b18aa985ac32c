package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/producer"
)

const (
	// The audit must not hold up delivery: refusals get notePatience to be noted, and after a failure none for noteRest.
	notePatience = 4 * time.Second
	noteRest     = time.Minute
)

// auditor gives records the audit's header. A record's successors are on their way before it is refused, and name
// it as their predecessor, so each refusal is noted in a topic of its own.
type auditor struct {
	*Settings
	report component.Reporter

	// These belong to Send.
	stamper      *audit.Stamper
	name, header []byte

	// These belong to the Waits.
	notes     *producer.Producer // nil until it is needed
	restUntil time.Time
}

func newAuditor(s *Settings, env component.Env) *auditor {
	return &auditor{Settings: s, report: env.Report, stamper: audit.NewStamper(s), name: []byte(audit.HeaderName)}
}

// stamp lends the record its header until the next call.
func (a *auditor) stamp(r *producer.Record, e event.Event) {
	if a.header = a.stamper.Append(a.header[:0], e, a.scatters(r)); len(a.header) > 0 {
		r.Headers = append(r.Headers, sarama.RecordHeader{Key: a.name, Value: a.header})
	}
}

// scatters reports whether a record may be on another partition than its predecessor.
func (a *auditor) scatters(r *producer.Record) bool {
	return r.Key != nil || a.Partitioning == spread || a.PartitionField != nil
}

func (a *auditor) notingRefusals(b *event.Batch, wait component.Wait) component.Wait {
	return func(ctx context.Context) error {
		outcome := wait(ctx)
		rejected, _ := errors.AsType[component.Rejected](outcome)
		if len(rejected) == 0 || time.Now().Before(a.restUntil) {
			return outcome
		}
		if err := a.note(ctx, b, rejected); err != nil {
			if a.close(); ctx.Err() != nil {
				return ctx.Err()
			}
			a.restUntil = time.Now().Add(noteRest)
			a.report.Warn("audit", fmt.Errorf("the audit will show the records that are refused in the next minute as missing, "+
				"since they cannot be noted: %w; create the topic %s, and allow Write on it", err, audit.RefusalsTopic))
		}
		return outcome
	}
}

func (a *auditor) note(ctx context.Context, b *event.Batch, rejected component.Rejected) error {
	shipment, stamper, now, count := new(producer.Shipments).Get(), audit.NewStamper(a.Settings), time.Now().UnixMilli(), 0
	for _, f := range rejected {
		if header := stamper.Append(nil, b.At(f.Index), false); header != nil {
			shipment.Add(f.Index, &producer.Record{Topic: audit.RefusalsTopic, Key: header, Value: []byte(a.Topic.String()), UnixMilli: now})
			count++
		}
	}
	if count == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, notePatience)
	defer cancel()
	if a.notes == nil {
		client := kafka.NewClient(&a.Kafka)
		// Compaction keeps a note for as long as any topic keeps its neighbours, and keeps it once. If the
		// topic cannot be created, it may be there all the same.
		_ = client.CreateTopic(ctx, audit.RefusalsTopic, kafka.NewTopic{Partitions: 1}, map[string]string{"cleanup.policy": "compact"})
		var err error
		if a.notes, err = producer.Open(ctx, client, producer.Options{Codec: sarama.CompressionSnappy, Report: untroubled{a.report}}); err != nil {
			return err
		}
	}
	if _, err := a.notes.Leaders(ctx, audit.RefusalsTopic, nil); err != nil {
		return err
	}
	return a.notes.Send(shipment)(ctx)
}

// untroubled keeps the notes' troubles from making the agent unready.
type untroubled struct{ component.Reporter }

func (u untroubled) Trouble(_ string, err error) { u.Warn("audit topic", err) }
func (untroubled) Recovered(string)              {}

// close may be called on nil.
func (a *auditor) close() {
	if a != nil && a.notes != nil {
		a.notes.Close()
		a.notes = nil
	}
}
