// Package conformance checks that a source, a processor, a bolt or a sink keeps the contracts of package
// component. It plays the engine's part, so the component really reads and writes: give it a destination
// that may be filled with test events.
//
//	func TestConformance(t *testing.T) {
//		conformance.Test(t, conformance.Case{Definition: definition(), Settings: "path: out.log"})
//	}
//
// Run it with -race, which shows the use of a batch after its loan has ended.
package conformance

import (
	"context"
	"time"

	"github.com/millrace-io/millrace/component"
	kit "github.com/millrace-io/millrace/internal/conformance"
)

// Case is a component, and what the checks need to run it. Only Definition is required.
type Case struct {
	Definition component.Definition
	// Settings are its own settings, as YAML. Each check has a new, empty folder, which ${DIR} stands for.
	// Any other ${NAME} comes from the environment.
	Settings string
	// Dir is where relative paths start. The default is the check's folder.
	Dir string
	// Samples are bodies that the component understands, if a line of text will not do. In each, {id}
	// becomes a word that no other event has; ReadBack and Feed need one.
	Samples []string

	// Prepare fills a check's folder, before the settings are read.
	Prepare func(dir string) error
	// ReadBack returns all that a sink's destination holds, as text in any form. With it, the checks look
	// there for each event as soon as it is confirmed.
	ReadBack func(ctx context.Context, dir string) (string, error)
	// Feed adds lines to the input of a source that has been opened. With it, the checks see that they all arrive.
	Feed func(ctx context.Context, dir string, lines []string) error

	// Patience is how long any one call may take. The default is 30 s.
	Patience time.Duration
}

// T is the part of *testing.T that Test uses.
type T interface {
	Helper()
	Context() context.Context
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Test fails a test for each rule that the component breaks.
func Test(t T, c Case) {
	t.Helper()
	checked := kit.Case{
		Definition: c.Definition, Settings: c.Settings, Dir: c.Dir, Samples: c.Samples,
		Prepare: c.Prepare, ReadBack: c.ReadBack, Feed: c.Feed, Patience: c.Patience,
	}
	err := kit.Check(t.Context(), checked, func(r kit.Result) {
		switch {
		case r.Err != nil:
			t.Errorf("broken rule: it %s: %v", r.Rule, r.Err)
		case r.Skipped != "":
			t.Logf("not checked: it %s: %s", r.Rule, r.Skipped)
		}
	})
	if err != nil {
		t.Errorf("%v", err)
	}
}
