package event

import "encoding/binary"

// Builder makes lists and objects, without allocating once it has grown. In an object, a call to Key
// comes before each item. The zero Builder is ready for use.
type Builder struct {
	buf  []byte
	open []int // where the bytes of each unfinished list or object begin
}

// Reset starts anew. The values that Close has lent become invalid.
func (b *Builder) Reset() { b.buf, b.open = b.buf[:0], b.open[:0] }

// OpenList starts a list, as the next item of whatever is open.
func (b *Builder) OpenList() { b.begin(KindList) }

// OpenObject starts an object, as the next item of whatever is open.
func (b *Builder) OpenObject() { b.begin(KindObject) }

func (b *Builder) begin(k Kind) {
	b.buf = appendItem(b.buf, Value{kind: k})
	b.open = append(b.open, len(b.buf))
}

// Key names the next item of the open object.
func (b *Builder) Key(key []byte) { b.buf = appendKey(b.buf, key) }

// Add copies v in as the next item.
func (b *Builder) Add(v Value) { b.buf = appendItem(b.buf, v) }

// Close finishes the innermost open list or object, and lends it.
func (b *Builder) Close() Value {
	last := len(b.open) - 1
	at := b.open[last]
	b.open = b.open[:last]
	binary.LittleEndian.PutUint32(b.buf[at-lengthSize:], uint32(len(b.buf)-at))
	v, _ := cutItem(b.buf[at-lengthSize-1:])
	return v
}
