package pluginhost

import (
	"testing"

	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

func TestWhatASourceSendsBeforeItsStartIsKept(t *testing.T) {
	s := &stint{arrived: make(chan *wire.Response, 1)}
	for _, resp := range []*wire.Response{{What: &wire.Response_Behind{}}, {What: &wire.Response_Sent{Sent: new(wire.Sent)}}} {
		if err := s.hear(resp); err != nil {
			t.Fatal(err)
		}
	}
	if len(s.arrived) != 1 {
		t.Error("the batch is gone")
	}
}
