package expression

import (
	"cmp"
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/millrace-io/millrace/event"
)

func compile(tree *parser.Tree) (x Expression, err error) {
	r := &resolver{source: tree.Source}
	if err := r.resolve(&tree.Node); err != nil {
		return x, err
	}
	root := tree.Node
	x = Expression{text: tree.Source.String(), neverBool: neverBool(root)}
	for _, name := range r.referencesIn(root) {
		if field := r.references[name].root; !slices.Contains(x.reads, field) {
			x.reads = append(x.reads, field)
		}
	}
	if !isCondition(root) {
		x.value, err = r.producer(root)
		x.test = asTest(root, x.value)
		return x, err
	}
	holds, err := r.test(root)
	x.test = holds
	x.value = func(ev *Evaluator, e event.Event) (event.Value, error) {
		is, err := holds(ev, e)
		return event.Bool(is), err
	}
	return x, err
}

func isCondition(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.UnaryNode:
		return isNot(n)
	case *ast.BinaryNode:
		return isLogical(n.Operator) || isRelation(n.Operator)
	}
	return false
}

func neverBool(node ast.Node) bool {
	if value, is := constant(node); is {
		_, isBool := value.(bool)
		return !isBool
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		return !isNot(n)
	case *ast.BinaryNode:
		return isArithmetic(n.Operator)
	case *ast.ArrayNode, *ast.MapNode, *ast.SliceNode:
		return true
	}
	return false
}

// test compiles a condition. Each side of an and or an or is compiled by itself, so a side that needs
// the virtual machine costs nothing when the other decides.
func (r *resolver) test(node ast.Node) (test, error) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if isNot(n) {
			inner, err := r.test(n.Node)
			return func(ev *Evaluator, e event.Event) (bool, error) {
				is, err := inner(ev, e)
				return !is, err
			}, err
		}
	case *ast.BinaryNode:
		if isLogical(n.Operator) {
			return r.logical(n)
		}
		if direct := r.directRelation(n); direct != nil {
			return direct, nil
		}
	}
	value, err := r.producer(node)
	return asTest(node, value), err
}

func asTest(node ast.Node, value producer) test {
	place := node.Location()
	return func(ev *Evaluator, e event.Event) (bool, error) {
		v, err := value(ev, e)
		if err != nil {
			return false, err
		}
		return truth(place, v)
	}
}

func (r *resolver) logical(n *ast.BinaryNode) (test, error) {
	left, err := r.test(n.Left)
	if err != nil {
		return nil, err
	}
	right, err := r.test(n.Right)
	decides := n.Operator == "or" || n.Operator == "||"
	return func(ev *Evaluator, e event.Event) (bool, error) {
		if is, err := left(ev, e); err != nil || is == decides {
			return is, err
		}
		return right(ev, e)
	}, err
}

// directRelation compiles a relation between fields and constants, and returns nil for anything else.
func (r *resolver) directRelation(n *ast.BinaryNode) test {
	left := r.operand(n.Left)
	if left == nil || !isRelation(n.Operator) {
		return nil
	}
	if n.Operator == "in" {
		if has := constantSet(n.Right); has != nil {
			return func(_ *Evaluator, e event.Event) (bool, error) { return has(left(e)), nil }
		}
	}
	right, holds := r.operand(n.Right), r.relation(n)
	if right == nil {
		return nil
	}
	general := func(_ *Evaluator, e event.Event) (bool, error) { return holds(left(e), right(e)) }
	value, _ := constant(n.Right)
	switch value := value.(type) {
	case int:
		if outcomes, ok := comparisons(n.Operator); ok {
			return againstInt(left, int64(value), outcomes, general)
		}
	case string:
		if holds := stringTest(n.Operator); holds != nil {
			return againstString(left, []byte(value), holds, general)
		}
	}
	return general
}

// againstInt and againstString spare the commonest tests the copying of values from call to call,
// which costs more than the test. A field of another kind takes the general way.
func againstInt(left operand, right int64, outcomes [3]bool, general test) test {
	return func(ev *Evaluator, e event.Event) (bool, error) {
		if v := left(e); v.Kind() == event.KindInt {
			return outcomes[1+cmp.Compare(v.Int(), right)], nil
		}
		return general(ev, e)
	}
}

func againstString(left operand, right []byte, holds func(a, b []byte) bool, general test) test {
	return func(ev *Evaluator, e event.Event) (bool, error) {
		if text := left(e).Bytes(); text != nil {
			return holds(text, right), nil
		}
		return general(ev, e)
	}
}

// constantSet returns a test for membership of 500..599 or of a list of strings, and else nil.
func constantSet(node ast.Node) func(event.Value) bool {
	if n, ok := node.(*ast.BinaryNode); ok && n.Operator == ".." {
		from, _ := constant(n.Left)
		to, _ := constant(n.Right)
		first, firstIsInt := from.(int)
		last, lastIsInt := to.(int)
		if !firstIsInt || !lastIsInt {
			return nil
		}
		return func(v event.Value) bool {
			above, isNumber := compare(v, event.Int(int64(first)))
			below, _ := compare(v, event.Int(int64(last)))
			return isNumber && above >= 0 && below <= 0 && v.Float() == math.Trunc(v.Float())
		}
	}
	value, _ := constant(node)
	items, isList := value.([]any)
	if !isList {
		return nil
	}
	set := make(map[string]bool, len(items))
	for _, item := range items {
		text, isString := item.(string)
		if !isString {
			return nil
		}
		set[text] = true
	}
	return func(v event.Value) bool { return v.Kind() == event.KindString && set[string(v.Bytes())] }
}

// operand compiles a field, a constant or a ?? between them, and returns nil for anything else.
func (r *resolver) operand(node ast.Node) operand {
	if ref, ok := r.referenceAt(node); ok {
		return ref.get
	}
	if value, ok := constant(node); ok {
		v, err := toValue(value, new(event.Builder))
		if err != nil {
			return nil
		}
		return func(event.Event) event.Value { return v }
	}
	n, ok := node.(*ast.BinaryNode)
	if !ok || n.Operator != "??" {
		return nil
	}
	first, fallback := r.operand(n.Left), r.operand(n.Right)
	if first == nil || fallback == nil {
		return nil
	}
	return func(e event.Event) event.Value {
		if v := first(e); !v.IsNull() {
			return v
		}
		return fallback(e)
	}
}

func (r *resolver) producer(node ast.Node) (producer, error) {
	if get := r.operand(node); get != nil {
		return func(_ *Evaluator, e event.Event) (event.Value, error) { return get(e), nil }, nil
	}
	p, err := r.program(node)
	if err != nil {
		return nil, err
	}
	return p.value, nil
}
