// Package stamp is the processor that gives a field what only the running daemon knows: the time, the host, or a new ID.
package stamp

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	mathrand "math/rand/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings are the settings of a stamp processor.
type Settings struct {
	Field        event.Path `yaml:"field" required:"true" help:"The field to set."`
	With         string     `yaml:"with" required:"true" enum:"unix_ms,address,fqdn,uuid" help:"What it gets: when the event was read, this machine's IP address or full name, or a random UUID."`
	Prefix       string     `yaml:"prefix" help:"Text to put before it."`
	KeepExisting bool       `yaml:"keep_existing" help:"Leave an event that has the field as it is."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("stamp", "Sets a field to the time of reading, the machine's address or full name, or a random UUID.", open)
}

// FieldUse returns the field that is set.
func (s *Settings) FieldUse() component.FieldUse {
	return component.FieldUse{Writes: []string{s.Field.Root()}}
}

type processor struct {
	*Settings
	value func(event.Event) event.Value
	text  []byte
}

func open(ctx context.Context, s *Settings, env component.Env) (component.Processor, error) {
	p := &processor{Settings: s, text: []byte(s.Prefix)}
	switch s.With {
	case "unix_ms":
		p.value = func(e event.Event) event.Value { return event.Int(e.ReadTime().UnixMilli()) }
	case "uuid":
		p.value = uuids()
	default:
		host := event.String(thisHost(ctx, s.With, env))
		p.value = func(event.Event) event.Value { return host }
	}
	return p, nil
}

// uuids returns a maker of version 4 UUIDs. Each is lent until the next.
func uuids() func(event.Event) event.Value {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // it never fails
	random, id, text := mathrand.NewChaCha8(seed), make([]byte, 16), make([]byte, 0, 36)
	return func(event.Event) event.Value {
		_, _ = random.Read(id)
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		text = hex.AppendEncode(text[:0], id[:4])
		for _, part := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
			text = hex.AppendEncode(append(text, '-'), part)
		}
		return event.Bytes(text)
	}
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if p.KeepExisting {
			if _, has := e.Lookup(p.Field); has {
				continue
			}
		}
		v := p.value(e)
		if p.Prefix != "" {
			p.text = v.AppendTo(p.text[:len(p.Prefix)])
			v = event.Bytes(p.text)
		}
		if err := e.Set(p.Field, v); err != nil {
			e.Fail(err)
		}
	}
	return nil
}
