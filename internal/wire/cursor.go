// Package wire reads binary formats in which a length comes before each part, such as Avro.
package wire

import (
	"encoding/binary"
	"fmt"
)

// A Cursor lends parts of its data, so a false length allocates nothing. It keeps its first error, after
// which every read gives zero.
type Cursor struct {
	Data []byte
	at   int
	Err  error
}

// Fail ends the reading with an error, unless it has one.
func (c *Cursor) Fail(format string, args ...any) {
	if c.Err == nil {
		c.Err = fmt.Errorf("after byte %d, %s", c.at, fmt.Sprintf(format, args...))
	}
	c.at = len(c.Data)
}

// Take lends the next n bytes.
func (c *Cursor) Take(n int64, what string) []byte {
	if left := len(c.Data) - c.at; n < 0 || n > int64(left) {
		c.Fail("%s needs %d bytes, and %d are left", what, n, left)
		return nil
	}
	c.at += int(n)
	return c.Data[c.at-int(n) : c.at]
}

// Rest lends what has not been read.
func (c *Cursor) Rest() []byte { return c.Data[c.at:] }

// Number reads so many bytes as a big-endian number.
func (c *Cursor) Number(size int64) (n int64) {
	for _, b := range c.Take(size, "a length") {
		n = n<<8 | int64(b)
	}
	return n
}

// Long reads Avro's zigzag varint.
func (c *Cursor) Long() int64 {
	n, size := binary.Varint(c.Rest())
	if size <= 0 {
		c.Fail("a length is cut off or too large")
		return 0
	}
	c.at += size
	return n
}
