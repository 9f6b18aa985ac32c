package unwrap

import (
	"strconv"
	"time"

	"github.com/millrace-io/millrace/event"
)

// maxHeaders bounds the cost of an event, since setting a field searches those before it.
const maxHeaders = 1024

// flume reads a bare AvroFlumeEvent: a map of strings, then bytes. An Avro map is blocks of entries up to
// an empty one; a block with a negative count also gives its size.
func (p *processor) flume(in *cursor, e event.Event) (payload []byte) {
	room := int64(maxHeaders)
	for n := in.long(); n != 0 && in.err == nil; n = in.long() {
		if n < -room || n > room {
			in.fail("it claims more than %d headers", maxHeaders)
		}
		if n < 0 {
			n = -n
			in.long()
		}
		for ; n > 0 && in.err == nil; n, room = n-1, room-1 {
			name := in.take(in.long(), "a header's name")
			value := in.take(in.long(), "a header's value")
			p.setHeader(e, name, event.Bytes(value))
			if string(name) == "timestamp" {
				setTime(e, value)
			}
		}
	}
	payload = in.take(in.long(), "the body")
	if left := len(in.rest()); left > 0 {
		in.fail("%d bytes follow the event", left)
	}
	return payload
}

// setTime follows Flume's convention of milliseconds. Any other text is just a header.
func setTime(e event.Event, text []byte) {
	millis, err := strconv.ParseInt(string(text), 10, 64)
	if t := time.UnixMilli(millis); err == nil && event.InRange(t) {
		e.SetTime(t)
	}
}
