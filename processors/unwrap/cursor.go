package unwrap

import (
	"encoding/binary"
	"fmt"
)

// A cursor lends parts of a body, so a false length allocates nothing. It keeps its first error, after
// which every read gives zero.
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("after byte %d, %s", c.at, fmt.Sprintf(format, args...))
	}
	c.at = len(c.data)
}

func (c *cursor) take(n int64, what string) []byte {
	if left := len(c.data) - c.at; n < 0 || n > int64(left) {
		c.fail("%s needs %d bytes, and %d are left", what, n, left)
		return nil
	}
	c.at += int(n)
	return c.data[c.at-int(n) : c.at]
}

func (c *cursor) rest() []byte { return c.data[c.at:] }

// number reads so many bytes as a big-endian number.
func (c *cursor) number(size int64) (n int64) {
	for _, b := range c.take(size, "a length") {
		n = n<<8 | int64(b)
	}
	return n
}

// long reads Avro's zigzag varint.
func (c *cursor) long() int64 {
	n, size := binary.Varint(c.rest())
	if size <= 0 {
		c.fail("a length is cut off or too large")
		return 0
	}
	c.at += size
	return n
}
