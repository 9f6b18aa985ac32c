package event_test

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/event"
)

func TestAnEditPastFourGiBPanicsAndChangesNothing(t *testing.T) {
	// It is never read, so it takes no memory.
	huge, err := syscall.Mmap(-1, 0, min(math.MaxUint32, math.MaxInt), syscall.PROT_READ, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(huge) })
	for name, edit := range map[string]func(*event.Batch){
		"Add":      func(b *event.Batch) { b.Add(huge, 0, 0) },
		"SetBody":  func(b *event.Batch) { b.At(0).SetBody(huge) },
		"SetField": func(b *event.Batch) { b.At(0).SetField([]byte("f"), event.Bytes(huge)) },
	} {
		t.Run(name, func(t *testing.T) {
			var b event.Batch
			b.Add([]byte("kept"), 0, 4)
			defer func() {
				if cause := fmt.Sprint(recover()); !strings.Contains(cause, "4 GiB") || b.Len() != 1 || string(b.At(0).Body()) != "kept" {
					t.Errorf("got the panic %q, and %d events", cause, b.Len())
				}
			}()
			edit(&b)
		})
	}
}
