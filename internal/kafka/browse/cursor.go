package browse

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

const (
	cursorVersion = 1
	cursorHead    = 6 // version, direction, scope
	maxCursor     = 2 * (cursorHead + MaxPartitions*binary.MaxVarintLen64)
	// atEnd is the place of a partition whose end is not known yet.
	atEnd = -1
)

var errCursor = fmt.Errorf("%w: the cursor is not one that a page has given: start again without it", ErrInvalid)

// A cursor is a place between two offsets in each partition, and the way to go from there.
type cursor struct {
	backwards bool
	scope     uint32
	places    []int64
}

// scopeOf tells the cursors of one topic or partition from another's, and from those of a former topic of that name.
func scopeOf(q Query, topicID string) uint32 {
	partition := int32(-1)
	if q.Partition != nil {
		partition = *q.Partition
	}
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s/%s/%d", q.Topic, topicID, partition))
}

func (c cursor) String() string {
	data := []byte{cursorVersion, 0}
	if c.backwards {
		data[1] = 1
	}
	data = binary.BigEndian.AppendUint32(data, c.scope)
	for _, place := range c.places {
		data = binary.AppendVarint(data, place)
	}
	return base64.RawURLEncoding.EncodeToString(data)
}

func parseCursor(text string) (cursor, error) {
	if len(text) > maxCursor {
		return cursor{}, errCursor
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(data) <= cursorHead || data[0] != cursorVersion || data[1] > 1 {
		return cursor{}, errCursor
	}
	c := cursor{backwards: data[1] == 1, scope: binary.BigEndian.Uint32(data[2:])}
	for data = data[cursorHead:]; len(data) > 0; {
		place, size := binary.Varint(data)
		if size <= 0 || place < atEnd || len(c.places) == MaxPartitions {
			return cursor{}, errCursor
		}
		c.places, data = append(c.places, place), data[size:]
	}
	return c, nil
}
