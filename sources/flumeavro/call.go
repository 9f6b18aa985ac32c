package flumeavro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/wire"
)

const (
	maxEvents  = 100_000
	maxBuffers = 1 << 20
	maxMeta    = 64
	hashSize   = 16
)

var (
	errNotAvro  = errors.New("it does not speak Flume's Avro RPC")
	errTooLarge = errors.New("a call is larger than max_request_size: raise that, or lower the sender's batch-size")
)

// A frame reads one call, which comes as its number and a list of buffers, each after its length.
type frame struct {
	from          io.Reader
	serial        uint32
	buffers, left uint32
	room          int64
	word          [4]byte
}

func (f *frame) number() (uint32, error) {
	_, err := io.ReadFull(f.from, f.word[:])
	return binary.BigEndian.Uint32(f.word[:]), whole(err)
}

func whole(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it has ended in the middle of a call")
	}
	return err
}

func (f *frame) begin() (err error) {
	if f.serial, err = f.number(); err == nil {
		f.buffers, err = f.number()
	}
	if err == nil && f.buffers > maxBuffers {
		return errNotAvro
	}
	return err
}

func (f *frame) Read(p []byte) (n int, err error) {
	for ; f.left == 0; f.buffers-- {
		if f.buffers == 0 {
			return 0, io.EOF
		}
		if f.left, err = f.number(); err != nil {
			return 0, err
		}
		if f.room -= int64(f.left); f.room < 0 {
			return 0, errTooLarge
		}
	}
	n, err = f.from.Read(p[:min(len(p), int(f.left))])
	f.left -= uint32(n)
	return n, whole(err)
}

// decode adds a call's events to a batch, and returns the answer for when they are durable. A connection's first
// call starts with a handshake.
func decode(b *event.Batch, call []byte, first bool) (answer []byte, _ error) {
	in := wire.Cursor{Data: call}
	meta := func() {
		in.Items(maxMeta, "entries of metadata", func() { in.Bytes("a key"); in.Bytes("a value") })
	}
	if first {
		in.Take(hashSize, "the client's hash")
		if in.Long() != 0 {
			in.Bytes("the client's protocol")
		}
		in.Take(hashSize, "the server's hash")
		if in.Long() != 0 {
			meta()
		}
		// BOTH, with three nulls. No release of Flume has changed the protocol, so the client's own is the right one.
		answer = []byte{0, 0, 0, 0}
	}
	meta()
	add := func() {
		e := b.Add(nil, int64(b.Len()), int64(b.Len())+1)
		e.SetBody(in.FlumeEvent(e, e.SetField))
	}
	switch name := in.Bytes("the message's name"); string(name) {
	case "": // a ping
	case "append":
		add()
		answer = append(answer, 0, 0, 0) // no metadata, no error, OK
	case "appendBatch":
		in.Items(maxEvents, "events", add)
		answer = append(answer, 0, 0, 0)
	default:
		return nil, fmt.Errorf("it calls %.40q, which is not in Flume's protocol", name)
	}
	if left := len(in.Rest()); left > 0 {
		in.Fail("%d bytes follow the call", left)
	}
	if in.Err != nil {
		return nil, fmt.Errorf("a call cannot be read: %w", in.Err)
	}
	return answer, nil
}

func framed(serial uint32, answer []byte) (out []byte) {
	for _, n := range []uint32{serial, 1, uint32(len(answer))} {
		out = binary.BigEndian.AppendUint32(out, n)
	}
	return append(out, answer...)
}
