package selection_test

import (
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/selection"
)

func TestDropMatchingRemovesFieldsByTheirNames(t *testing.T) {
	b := processortest.Lines("x")
	for _, name := range []string{"tmp_a", "tmp_b.c", "my_tmp_"} {
		b.At(0).SetField([]byte(name), event.Int(1))
	}
	err := processortest.Run(t, processortest.Open(t, selection.Definition(), "drop_matching: ^tmp_"), b)
	if got := processortest.JSON(b.At(0)); err != nil || got != `{"my_tmp_":1,"message":"x"}` {
		t.Errorf("got %s, %v", got, err)
	}
	processortest.Refuses(t, selection.Definition(), map[string]string{`drop_matching: '('`: "missing closing"})
}
