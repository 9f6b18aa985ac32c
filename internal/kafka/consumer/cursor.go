package consumer

import "encoding/binary"

// A cursor reads Kafka's encodings, and lends what it returns. Past the end it returns zeros, and is broken.
type cursor struct {
	data   []byte
	at     int
	broken bool
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) fail() { c.at, c.broken = len(c.data), true }

func (c *cursor) take(n int64) []byte {
	if n < 0 || n > int64(c.left()) {
		c.fail()
		return nil
	}
	c.at += int(n)
	return c.data[c.at-int(n) : c.at : c.at]
}

// fixed reads a signed number of size bytes.
func (c *cursor) fixed(size int64) (n int64) {
	for i, b := range c.take(size) {
		if n = n<<8 | int64(b); i == 0 {
			n = int64(int8(b))
		}
	}
	return n
}

func (c *cursor) varint() int64 {
	if c.at < len(c.data) && c.data[c.at] < 0x80 {
		b := int64(c.data[c.at])
		c.at++
		return b>>1 ^ -(b & 1)
	}
	if rest := c.data[c.at:]; len(rest) > 1 && rest[1] < 0x80 { // as most lengths of lines are
		b := int64(rest[0]&0x7f) | int64(rest[1])<<7
		c.at += 2
		return b>>1 ^ -(b & 1)
	}
	n, size := binary.Varint(c.data[c.at:])
	if size <= 0 {
		c.fail()
		return 0
	}
	c.at += size
	return n
}

// varBytes reads a length and that many bytes, which are nil for a null.
func (c *cursor) varBytes() []byte {
	if n := c.varint(); n != -1 {
		return c.take(n)
	}
	return nil
}
