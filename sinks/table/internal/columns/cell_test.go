package columns

import (
	"math"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestACellIsAParquetValue(t *testing.T) {
	minusSeven := int64(-7)
	for _, c := range []struct {
		kind kind
		cell cell
		want parquet.Value
	}{
		{kindNull, cell{}, parquet.Value{}},
		{kindString, bytesCell([]byte("text")), parquet.ByteArrayValue([]byte("text"))},
		{kindBinary, bytesCell(nil), parquet.ByteArrayValue([]byte{})},
		{kindDouble, cell{number: math.Float64bits(-1.5)}, parquet.DoubleValue(-1.5)},
		{kindBoolean, numberCell(kindBoolean, 2), parquet.BooleanValue(true)},
		{kindDate, numberCell(kindDate, minusSeven), parquet.Int32Value(-7)},
		{kindLong, numberCell(kindLong, minusSeven), parquet.Int64Value(-7)},
	} {
		c.cell.tag = new(tagged).of(c.kind, 300, levels{repetition: 1, definition: 2})
		if got, want := asValues([]cell{c.cell})[0], c.want.Level(1, 2, 300); !parquet.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
