package journald

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func TestSamplePositionGivesItsCursor(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/position.json")
	if err != nil {
		t.Fatal(err)
	}
	const cursor = "s=0123456789abcdef0123456789abcdef;i=1f;b=fedcba9876543210fedcba9876543210;m=2dc6c0;t=59b12d0b4b000;x=1122334455667788"
	s := new(Settings)
	got, err := s.ListPositions([]event.Position{{Key: s.key(), Value: data}})
	if want := []component.Progress{{Key: "journal", Name: "journal", Offset: 31, Note: "after the cursor " + cursor}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}

	newer := bytes.Replace(data, []byte(`"version":1`), []byte(`"version":2`), 1)
	if _, err := readPosition(event.Position{Value: newer}); err == nil || !strings.Contains(err.Error(), "run the Millrace that wrote it") {
		t.Errorf("a newer position gives %v", err)
	}
}
