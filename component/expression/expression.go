// Package expression evaluates expr-lang expressions over events.
//
// An identifier is a field, and a missing field is null. Null spreads through arithmetic and
// functions, and makes a condition false. Conditions on fields and constants run as closures over
// event.Value and allocate nothing; the rest runs in expr's virtual machine, on copies of the fields.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/millrace-io/millrace/event"
)

// Expression is a compiled expression, made by UnmarshalText. Goroutines may share it.
type Expression struct {
	text      string
	reads     []string
	neverBool bool
	test      test
	value     producer
}

type (
	test     func(*Evaluator, event.Event) (bool, error)
	producer func(*Evaluator, event.Event) (event.Value, error)
)

// UnmarshalText compiles an expression. An error is one line, and names the place.
func (x *Expression) UnmarshalText(text []byte) error {
	source := string(text)
	if strings.TrimSpace(source) == "" {
		return errors.New(`the expression is empty: write '""' for an empty string`)
	}
	tree, err := parser.Parse(source)
	if err == nil {
		*x, err = compile(tree)
	}
	return describe(source, err)
}

// String returns the expression as it was written.
func (x *Expression) String() string { return x.text }

// Reads returns what the expression reads of an event, for a component.FieldUse.
func (x *Expression) Reads() []string { return slices.Clone(x.reads) }

// MayBeBool reports false for an expression that is no use as a condition, such as a sum or a string.
func (x *Expression) MayBeBool() bool { return !x.neverBool }

// Evaluator runs one expression, for one goroutine at a time.
type Evaluator struct {
	x       *Expression
	machine vm.VM
	fields  map[string]any
	builder event.Builder
}

// NewEvaluator returns an evaluator of x.
func (x *Expression) NewEvaluator() *Evaluator { return &Evaluator{x: x, fields: map[string]any{}} }

// Bool evaluates a condition. Null is false, and any other result that is not a bool is an error.
// An error is about this event alone, and refers to none of its memory.
func (ev *Evaluator) Bool(e event.Event) (bool, error) {
	is, err := ev.x.test(ev, e)
	if err != nil {
		return false, describe(ev.x.text, err)
	}
	return is, nil
}

// Value evaluates the expression. The result is lent until the next call, or until the batch is
// handed on. A duration becomes a float of seconds.
func (ev *Evaluator) Value(e event.Event) (event.Value, error) {
	v, err := ev.x.value(ev, e)
	if err != nil {
		return event.Value{}, describe(ev.x.text, err)
	}
	return v, nil
}

// errorAt ties an error to a place in the expression, as expr does with its own.
func errorAt(place file.Location, format string, args ...any) error {
	return &file.Error{Location: place, Message: fmt.Sprintf(format, args...)}
}

// describe puts an error on one line, with its place and the expression.
func describe(source string, err error) error {
	var placed *file.Error
	if !errors.As(err, &placed) {
		return err
	}
	// The virtual machine wraps the errors of the functions that it calls.
	for inner := placed; errors.As(inner.Prev, &inner); {
		placed = inner
	}
	placed = placed.Bind(file.NewSource(source))
	place := fmt.Sprintf("column %d", placed.Column+1)
	if placed.Line > 1 {
		place = fmt.Sprintf("line %d, %s", placed.Line, place)
	}
	message := strings.Replace(placed.Message, "unexpected token EOF", "the expression ends too soon", 1)
	return fmt.Errorf("%s of `%s`: %s", place, oneLine(source), oneLine(message))
}

func oneLine(text string) string {
	return strings.NewReplacer("\r", "", "\n", " ").Replace(strings.TrimSpace(text))
}
