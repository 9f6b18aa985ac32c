package stdout

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func printLines(t *testing.T, to io.Writer, encoding component.Encoding, lines ...string) error {
	sink, err := open(t.Context(), &Settings{Encoding: encoding}, component.Env{Stdout: to})
	for _, line := range lines {
		if err == nil {
			b := new(event.Batch)
			b.Begin("app", "app", time.Unix(0, 0))
			b.Add([]byte(line), 0, 0)
			_, err = sink.Send(t.Context(), b)
		}
	}
	return err
}

func TestEachEventIsPrintedOnceOnItsOwnLine(t *testing.T) {
	for encoding, want := range map[component.Encoding]string{
		component.Raw:  "a\n\n",
		component.JSON: `{"time":"1970-01-01T00:00:00Z","message":"a"}` + "\n" + `{"time":"1970-01-01T00:00:00Z","message":""}` + "\n",
	} {
		var out strings.Builder
		if err := printLines(t, &out, encoding, "a", ""); err != nil || out.String() != want {
			t.Errorf("%s: got %q and %v", encoding, out.String(), err)
		}
	}
}

func TestAFailedWriteIsNotConfirmed(t *testing.T) {
	reader, writer := io.Pipe()
	_ = reader.Close()
	if err := printLines(t, writer, component.Raw, "a"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
