package consumer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// keptBytes is the most that a buffer keeps of what it has grown to for an outsized batch.
const keptBytes = 4 << 20

// A tap takes the records out of a fetch's response on its way to sarama, which would decompress them all at
// once and allocate for each. sarama does the rest: versions, logins and their renewal, quotas and timeouts.
type tap struct {
	records map[partition][]byte // until the next fetch

	socket   io.ReadWriter
	awaiting bool // the next bytes are the response
	version  int16
	response []byte
	rest     bytes.Buffer // the response without its records
}

// fetch returns a response whose records are in t.records instead.
func (t *tap) fetch(conn *kafka.Conn, req *sarama.FetchRequest) (*sarama.FetchResponse, error) {
	*t = tap{records: map[partition][]byte{}, response: reuse(t.response)}
	defer conn.Tap(func(socket io.ReadWriter) io.ReadWriter { t.socket = socket; return t })()
	return conn.Fetch(req)
}

func reuse(buffer []byte) []byte {
	if cap(buffer) > keptBytes {
		return nil
	}
	return buffer[:0]
}

// Write is given whole requests. Those that renew a login may come before the fetch.
func (t *tap) Write(request []byte) (int, error) {
	const fetchKey = 1
	if c := (cursor{data: request}); c.fixed(4) > 0 && c.fixed(2) == fetchKey {
		t.awaiting, t.version = true, int16(c.fixed(2))
	}
	return t.socket.Write(request)
}

func (t *tap) Read(p []byte) (int, error) {
	if t.awaiting {
		t.awaiting = false
		if err := t.receive(); err != nil {
			return 0, err
		}
	}
	if t.rest.Len() > 0 {
		return t.rest.Read(p)
	}
	return t.socket.Read(p)
}

func (t *tap) receive() error {
	var prefix [4]byte
	if _, err := io.ReadFull(t.socket, prefix[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > uint32(sarama.MaxResponseSize) {
		return fmt.Errorf("the response has %d bytes, and the limit is %d", size, sarama.MaxResponseSize)
	}
	if cap(t.response) < int(size) {
		t.response = make([]byte, size+size/4)
	}
	t.response = t.response[:size]
	if _, err := io.ReadFull(t.socket, t.response); err != nil {
		return err
	}
	return t.split()
}

// split divides the response into records and rest.
func (t *tap) split() error {
	if t.version < 4 || t.version > 11 {
		return fmt.Errorf("version %d of Fetch is not supported: the broker must be Kafka 0.11 or later", t.version)
	}
	c, copied := cursor{data: t.response}, 0
	skipSince := func(version int16, size int64) {
		if t.version >= version {
			c.take(size)
		}
	}
	var zero [4]byte
	t.rest.Write(zero[:])
	c.take(4 + 4)     // correlation id, throttle time
	skipSince(7, 2+4) // error, session
	for topics := c.fixed(4); topics > 0 && !c.broken; topics-- {
		topic := string(c.take(c.fixed(2)))
		for partitions := c.fixed(4); partitions > 0 && !c.broken; partitions-- {
			id := int32(c.fixed(4))
			c.take(2 + 8 + 8)               // error, high watermark, last stable offset
			skipSince(5, 8)                 // first offset
			c.take(16 * max(c.fixed(4), 0)) // aborted transactions
			skipSince(11, 4)                // preferred replica
			t.rest.Write(t.response[copied:c.at])
			t.rest.Write(zero[:])
			t.records[partition{Topic: topic, ID: id}] = c.take(max(c.fixed(4), 0))
			copied = c.at
		}
	}
	if c.broken {
		return errors.New("the response is cut short")
	}
	t.rest.Write(t.response[copied:])
	binary.BigEndian.PutUint32(t.rest.Bytes(), uint32(t.rest.Len()-len(zero)))
	return nil
}
