// Package conformance has the checks of the kit for authors, component/conformance, and of `millrace plugin verify`.
// It plays the engine's part.
package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/component"
)

// Case is the Case of package component/conformance, which explains its fields, and Configure.
type Case struct {
	Definition component.Definition
	Settings   string
	Dir        string
	Samples    []string

	Prepare  func(dir string) error
	ReadBack func(ctx context.Context, dir string) (string, error)
	Feed     func(ctx context.Context, dir string, lines []string) error
	// Configure, unless nil, makes the component to run of a value from Definition's NewSettings.
	Configure func(ctx context.Context, settings any) (component.Configured, error)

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
