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
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/component"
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
	// Configure, unless nil, makes the component to run of a value from Definition's NewSettings.
	Configure func(ctx context.Context, settings any) (component.Configured, error)

	// Patience is how long any one call may take. The default is 30 s.
	Patience time.Duration
}

// Result is the outcome of one check.
type Result struct {
	// Rule says what the component must do.
	Rule string
	// Err is nil unless the rule is broken.
	Err error
	// Skipped, unless empty, says why the rule could not be checked.
	Skipped string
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
	err := Check(t.Context(), c, func(r Result) {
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

type rule struct {
	text  string
	check func(*trial) error
}

type skipped string

func (s skipped) Error() string { return string(s) }

// Check runs the checks for the component's kind, and reports each as it ends. An error says that they could
// not be run: the settings are wrong, or ctx is done.
func Check(ctx context.Context, c Case, report func(Result)) error {
	c.Patience = cmp.Or(c.Patience, 30*time.Second)
	rules, known := map[component.Kind][]rule{
		component.KindSource: sourceRules, component.KindProcessor: processorRules,
		component.KindBolt: boltRules, component.KindSink: sinkRules,
	}[c.Definition.Kind]
	if !known {
		return errors.New("the case has no Definition")
	}
	report(Result{Rule: "describes itself and its settings", Err: checkDescription(c.Definition)})
	for i, r := range rules {
		t, err := newTrial(ctx, c)
		if err != nil {
			return err
		}
		result := Result{Rule: r.text, Err: t.run(r.check)}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("the checks were interrupted: %w", err)
		}
		if why, ok := errors.AsType[skipped](result.Err); ok {
			result.Err, result.Skipped = nil, string(why)
		}
		report(result)
		if i == 0 && result.Err != nil {
			report(Result{Rule: "keeps the other rules", Skipped: "each needs the one above"})
			break
		}
	}
	return nil
}
