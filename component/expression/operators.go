package expression

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/millrace-io/millrace/event"
)

func isNot(n *ast.UnaryNode) bool { return n.Operator == "not" || n.Operator == "!" }

func isLogical(op string) bool { return slices.Contains([]string{"and", "&&", "or", "||"}, op) }

func isArithmetic(op string) bool {
	return slices.Contains([]string{"+", "-", "*", "/", "%", "**", "^", ".."}, op)
}

func isRelation(op string) bool {
	return slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "in", "contains", "startsWith", "endsWith", "matches"}, op)
}

// comparisons returns an operator's outcomes when its left side is less, equal and greater.
func comparisons(op string) (outcomes [3]bool, ok bool) {
	outcomes, ok = map[string][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
		">": {false, false, true}, ">=": {false, true, true}, "!=": {true, false, true},
	}[op]
	return outcomes, ok
}

// stringTest returns what an operator does with two strings, or nil if that is not a plain search.
func stringTest(op string) func(a, b []byte) bool {
	return map[string]func(a, b []byte) bool{
		"contains": bytes.Contains, "startsWith": bytes.HasPrefix, "endsWith": bytes.HasSuffix,
		"==": bytes.Equal, "!=": func(a, b []byte) bool { return !bytes.Equal(a, b) },
	}[op]
}

// A relation is the meaning of an operator such as < or contains, for the closures and for the
// virtual machine alike.
type relation func(a, b event.Value) (bool, error)

func (r *resolver) relation(n *ast.BinaryNode) relation {
	s := site{place: n.Location(), operator: n.Operator, names: [2]string{"x", "x"}}
	for i, side := range []ast.Node{n.Left, n.Right} {
		if ref, ok := r.referenceAt(side); ok {
			s.names[i] = ref.path
		}
	}
	switch n.Operator {
	case "==":
		return func(a, b event.Value) (bool, error) { return equal(a, b), nil }
	case "!=":
		return func(a, b event.Value) (bool, error) { return !equal(a, b), nil }
	case "<", "<=", ">", ">=":
		outcomes, _ := comparisons(n.Operator)
		return s.ordering(outcomes)
	case "in":
		return s.in
	case "contains", "startsWith", "endsWith":
		return s.textual(stringTest(n.Operator))
	}
	if text, ok := constantString(n.Right); ok {
		pattern := regexp.MustCompile(text) // checkOperator has compiled it
		return s.textual(func(a, _ []byte) bool { return pattern.Match(a) })
	}
	return s.matchesDynamic
}

// A site is one use of an operator, with what its errors say about it.
type site struct {
	place    file.Location
	operator string
	names    [2]string
}

func (s *site) ordering(outcomes [3]bool) relation {
	return func(a, b event.Value) (bool, error) {
		if order, ok := compare(a, b); ok {
			return outcomes[1+order], nil
		}
		if a.IsNull() || b.IsNull() || isNumber(a) && isNumber(b) {
			return false, nil
		}
		return false, s.unordered(a, b)
	}
}

func (s *site) unordered(a, b event.Value) error {
	const mismatch = "cannot compare %s with %s: "
	name, text, other := s.names[0], a, b
	if b.Kind() == event.KindString {
		name, text, other = s.names[1], b, a
	}
	switch {
	case text.Kind() == event.KindString && other.Kind() == event.KindTime:
		return errorAt(s.place, mismatch+"make the string a time with parse's types, or write date(%s)", kindOf(a), kindOf(b), name)
	case text.Kind() == event.KindString && isNumber(other):
		return errorAt(s.place, mismatch+"make the string a number with parse's types, or write %s(%s)", kindOf(a), kindOf(b), other.Kind(), name)
	}
	return errorAt(s.place, mismatch+"%s takes two numbers, two strings or two times", kindOf(a), kindOf(b), s.operator)
}

func (s *site) textual(holds func(a, b []byte) bool) relation {
	return func(a, b event.Value) (bool, error) {
		if a.Kind() == event.KindString && b.Kind() == event.KindString {
			return holds(a.Bytes(), b.Bytes()), nil
		}
		return false, s.notStrings(a, b)
	}
}

func (s *site) matchesDynamic(a, b event.Value) (bool, error) {
	if a.Kind() != event.KindString || b.Kind() != event.KindString {
		return false, s.notStrings(a, b)
	}
	is, err := regexp.Match(string(b.Bytes()), a.Bytes())
	if err != nil {
		return false, errorAt(s.place, "%v", err)
	}
	return is, nil
}

// notStrings returns nil if an operand is null.
func (s *site) notStrings(a, b event.Value) error {
	switch {
	case a.IsNull() || b.IsNull():
		return nil
	case a.Kind() == event.KindList:
		return errorAt(s.place, "%s takes strings, not a list: write ITEM in %s", s.operator, s.names[0])
	case a.Kind() != event.KindString:
		return errorAt(s.place, "%s takes strings, not %s: write string(%s)", s.operator, kindOf(a), s.names[0])
	}
	return errorAt(s.place, "%s takes strings, not %s: write string(%s)", s.operator, kindOf(b), s.names[1])
}

func (s *site) in(needle, collection event.Value) (bool, error) {
	switch {
	case needle.IsNull() || collection.IsNull():
	case collection.Kind() == event.KindList:
		for _, item := range collection.Items() {
			if equal(needle, item) {
				return true, nil
			}
		}
	case collection.Kind() == event.KindObject:
		for key := range collection.Members() {
			if equal(needle, event.Bytes(key)) {
				return true, nil
			}
		}
	default:
		return false, errorAt(s.place, "in takes a list or an object, not %s: for a part of a string write a contains b", kindOf(collection))
	}
	return false, nil
}

func truth(place file.Location, v event.Value) (bool, error) {
	if v.Kind() != event.KindBool && !v.IsNull() {
		return false, errorAt(place, "a condition must be true or false, not %s: compare it with something, as in x != null", kindOf(v))
	}
	return v.Bool(), nil
}

func kindOf(v event.Value) string {
	if v.Kind() == event.KindInt || v.Kind() == event.KindObject {
		return "an " + v.Kind().String()
	}
	return "a " + v.Kind().String()
}

func isNumber(v event.Value) bool { return v.Kind() == event.KindInt || v.Kind() == event.KindFloat }

func equal(a, b event.Value) bool {
	if order, ok := compare(a, b); ok || a.Kind() != b.Kind() {
		return ok && order == 0
	}
	switch a.Kind() {
	case event.KindNull, event.KindBool:
		return a.Bool() == b.Bool()
	case event.KindFloat:
		return false // NaN
	default:
		return runtime.Equal(toGo(a), toGo(b))
	}
}

// compare orders two numbers, two strings or two times.
func compare(a, b event.Value) (order int, ok bool) {
	switch ka, kb := a.Kind(), b.Kind(); {
	case ka == event.KindInt && kb == event.KindInt:
		return cmp.Compare(a.Int(), b.Int()), true
	case ka == event.KindString && kb == event.KindString:
		return bytes.Compare(a.Bytes(), b.Bytes()), true
	case ka == event.KindTime && kb == event.KindTime:
		return a.Time().Compare(b.Time()), true
	case !isNumber(a) || !isNumber(b) || math.IsNaN(a.Float()) || math.IsNaN(b.Float()):
		return 0, false
	case ka == event.KindInt:
		return compareExactly(a.Int(), b.Float()), true
	case kb == event.KindInt:
		return -compareExactly(b.Int(), a.Float()), true
	}
	return cmp.Compare(a.Float(), b.Float()), true
}

// compareExactly tells apart the integers above 2^53 that round to the same float.
func compareExactly(i int64, f float64) int {
	switch {
	case float64(i) != f:
		return cmp.Compare(float64(i), f)
	case f >= 1<<63:
		return -1
	}
	return cmp.Compare(i, int64(f))
}
