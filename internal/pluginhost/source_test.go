package pluginhost

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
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

type fresh struct{ component.Intake }

func (fresh) Saved() []event.Position { return nil }

func TestASourceThatIsStoppedWhileItCannotStartHasNotRecovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		m := monitor.New(zerolog.New(&log))
		p := &source{
			settings: &Settings{spec: Spec{Path: filepath.Join(t.TempDir(), "missing")}},
			env:      component.Env{Report: m.Part(monitor.Source, "in")},
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := p.Run(ctx, fresh{})
		if text := log.String(); len(m.Troubles()) > 0 || !strings.Contains(text, "no such file") || strings.Contains(text, "recovered") {
			t.Errorf("after %v, the troubles are %q, and the log is:\n%s", err, m.Troubles(), text)
		}
	})
}
