package columns

import (
	"unsafe"

	"github.com/parquet-go/parquet-go"
)

// A cell has the layout of a parquet.Value. That one's constructors and Level write it byte by byte and then copy
// it, which stalls the processor and took a sixth of a table's CPU. A test guards the layout.
type cell struct {
	data   *byte
	number uint64 // or the length of data
	tag    uint64 // the kind, the levels and the column
}

// These compile only while the sizes agree.
const _, _ = unsafe.Sizeof(cell{}) - unsafe.Sizeof(parquet.Value{}), unsafe.Sizeof(parquet.Value{}) - unsafe.Sizeof(cell{})

func asValues(cells []cell) []parquet.Value {
	return unsafe.Slice((*parquet.Value)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells))
}

func bytesCell(b []byte) cell { return cell{data: unsafe.SliceData(b), number: uint64(len(b))} }

func numberCell(k kind, n int64) cell {
	switch {
	case k == kindBoolean && n != 0:
		n = 1
	case k == kindInt || k == kindDate:
		n = int64(int32(n))
	}
	return cell{number: uint64(n)}
}

// A leaf is the cells of one column, and the tags of its latest null and of its latest other value.
type leaf struct {
	cells       []cell
	null, other tagged
}

type tagged struct {
	at    levels
	tag   uint64
	known bool
}

func (t *tagged) of(k kind, column int, at levels) uint64 {
	if !t.known || t.at != at {
		t.learn(k, column, at)
	}
	return t.tag
}

func (t *tagged) learn(k kind, column int, at levels) {
	var v parquet.Value
	switch k {
	case kindNull:
	case kindString, kindBinary, kindJSON:
		v = parquet.ByteArrayValue(nil)
	case kindDouble:
		v = parquet.DoubleValue(0)
	case kindBoolean:
		v = parquet.BooleanValue(false)
	case kindInt, kindDate:
		v = parquet.Int32Value(0)
	default:
		v = parquet.Int64Value(0)
	}
	v = v.Level(at.repetition, at.definition, column)
	*t = tagged{at, (*cell)(unsafe.Pointer(&v)).tag, true}
}
