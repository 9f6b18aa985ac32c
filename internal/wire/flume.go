package wire

import (
	"strconv"
	"time"

	"github.com/millrace-io/millrace/event"
)

// maxHeaders bounds the cost of an event, since setting a field searches those before it.
const maxHeaders = 1024

// Bytes reads Avro's bytes or string.
func (c *Cursor) Bytes(what string) []byte { return c.Take(c.Long(), what) }

// Items reads an Avro array or map, and has item read each of its items. Those come in blocks, up to an
// empty one; a block with a negative count also gives its size.
func (c *Cursor) Items(most int64, what string, item func()) {
	room := most
	for n := c.Long(); n != 0 && c.Err == nil; n = c.Long() {
		if n < -room || n > room {
			c.Fail("it claims more than %d %s", most, what)
		}
		if n < 0 {
			n = -n
			c.Long()
		}
		for ; n > 0 && c.Err == nil; n, room = n-1, room-1 {
			item()
		}
	}
}

// FlumeEvent reads an AvroFlumeEvent, which is a map of strings and then bytes. It sets e's time, and returns the body.
func (c *Cursor) FlumeEvent(e event.Event, header func(name []byte, v event.Value)) []byte {
	c.Items(maxHeaders, "headers", func() {
		name, value := c.Bytes("a header's name"), c.Bytes("a header's value")
		if header(name, event.Bytes(value)); string(name) == "timestamp" {
			setTime(e, value)
		}
	})
	return c.Bytes("the body")
}

// setTime follows Flume's convention of milliseconds. Any other text is just a header.
func setTime(e event.Event, text []byte) {
	millis, err := strconv.ParseInt(string(text), 10, 64)
	if t := time.UnixMilli(millis); err == nil && event.InRange(t) {
		e.SetTime(t)
	}
}
