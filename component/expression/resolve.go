package expression

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"

	"github.com/millrace-io/millrace/event"
)

// An operand reads a field or a constant. It cannot fail.
type operand func(event.Event) event.Value

// A reference is an identifier that stands for a field, or for a part of the event.
type reference struct {
	path string
	root string
	get  operand
}

// resolver finds the references and the constants in a syntax tree, and the mistakes that expr would
// let pass.
type resolver struct {
	source file.Source
	// references is keyed by names that no expression can spell, so that a field named like one of
	// expr's functions does not hide it.
	references map[string]reference
	notFields  map[ast.Node]bool
	err        error
}

func (r *resolver) resolve(root *ast.Node) error {
	r.references, r.notFields = map[string]reference{}, map[ast.Node]bool{}
	*root = clone(*root)
	walk(root, r.markNames)
	walk(root, func(node *ast.Node) {
		if r.err == nil {
			r.err = r.rewrite(node)
		}
	})
	return r.err
}

// markNames notes the identifiers that name functions and variables.
func (r *resolver) markNames(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.CallNode:
		r.notFields[n.Callee] = true
	case *ast.VariableDeclaratorNode:
		walk(&n.Expr, func(inner *ast.Node) {
			if name, ok := (*inner).(*ast.IdentifierNode); ok && name.Value == n.Name {
				r.notFields[name] = true
			}
		})
	}
}

func (r *resolver) rewrite(node *ast.Node) error {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		r.identifier(node, n)
	case *ast.ChainNode:
		*node = n.Node // every access is safe on null, with or without ?.
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.CallNode:
		return r.call(node, n)
	case *ast.BinaryNode:
		if err := r.checkOperator(n); err != nil {
			return err
		}
	}
	return r.fold(node)
}

func (r *resolver) identifier(node *ast.Node, n *ast.IdentifierNode) {
	if r.notFields[n] {
		return
	}
	field := event.Field(n.Value)
	var get operand
	switch n.Value {
	case "null":
		ast.Patch(node, &ast.NilNode{})
		return
	case "body":
		get = func(e event.Event) event.Value { return event.Bytes(e.Body()) }
	case "key":
		get = func(e event.Event) event.Value {
			if v, own := e.Lookup(field); own || e.Key() == nil {
				return v
			}
			return event.Bytes(e.Key())
		}
	case "time":
		get = func(e event.Event) event.Value {
			if v, own := e.Lookup(field); own {
				return v
			}
			return event.Time(e.Time())
		}
	default:
		r.field(node, n.Value, field)
		return
	}
	r.refer(node, "part "+n.Value, reference{n.Value, n.Value, get})
}

func (r *resolver) field(node *ast.Node, text string, path event.Path) {
	r.refer(node, "field "+text, reference{text, path.Root(), func(e event.Event) event.Value { return e.Get(path) }})
}

func (r *resolver) refer(node *ast.Node, name string, ref reference) {
	r.references[name] = ref
	ast.Patch(node, &ast.IdentifierNode{Value: name})
	r.notFields[*node] = true
}

func (r *resolver) referenceAt(node ast.Node) (reference, bool) {
	name, ok := node.(*ast.IdentifierNode)
	if !ok {
		return reference{}, false
	}
	ref, ok := r.references[name.Value]
	return ref, ok
}

// member makes one reference of user.id or items[0].
func (r *resolver) member(node *ast.Node, n *ast.MemberNode) {
	n.Optional = false
	parent, ok := r.referenceAt(n.Node)
	if !ok || n.Method {
		return
	}
	var text string
	switch step := n.Property.(type) {
	case *ast.IntegerNode:
		text = parent.path + "[" + strconv.Itoa(step.Value) + "]"
	case *ast.StringNode:
		text = parent.path + "." + step.Value
		if step.Value == "" || strings.ContainsAny(step.Value, ".[]") {
			text = parent.path + quotedStep(step.Value)
		}
	}
	if path, err := event.ParsePath(text); err == nil {
		r.field(node, text, path)
	}
}

func quotedStep(key string) string { return "[" + strconv.Quote(key) + "]" }

func (r *resolver) call(node *ast.Node, n *ast.CallNode) error {
	function, named := n.Callee.(*ast.IdentifierNode)
	if !named {
		return nil
	}
	if function.Value != "field" {
		return errorAt(n.Location(), "unknown function %s", function.Value)
	}
	var name *ast.StringNode
	if len(n.Arguments) == 1 {
		name, _ = n.Arguments[0].(*ast.StringNode)
	}
	if name == nil {
		return errorAt(n.Location(), `field takes one quoted name, as in field("user-agent")`)
	}
	if path, err := event.ParsePath(name.Value); err == nil {
		r.field(node, name.Value, path)
	} else {
		r.field(node, quotedStep(name.Value), event.Field(name.Value))
	}
	return nil
}

func (r *resolver) checkOperator(n *ast.BinaryNode) error {
	left, leftIsField := r.referenceAt(n.Left)
	right, rightIsField := r.referenceAt(n.Right)
	if name := left.path + "-" + right.path; n.Operator == "-" && leftIsField && rightIsField &&
		n.Left.Location().To == n.Location().From && n.Location().To == n.Right.Location().From {
		return errorAt(n.Location(), "write field(%q) for a name with a hyphen, or put spaces around a minus", name)
	}
	if not, ok := n.Left.(*ast.UnaryNode); ok && isNot(not) && isRelation(n.Operator) && n.Operator != "==" && n.Operator != "!=" {
		return errorAt(not.Location(), "%[1]s binds more tightly than %[2]s: write %[1]s (a %[2]s b)", not.Operator, n.Operator)
	}
	if pattern, ok := constantString(n.Right); ok && n.Operator == "matches" {
		if _, err := regexp.Compile(pattern); err != nil {
			return errorAt(n.Right.Location(), "%v", err)
		}
	}
	return nil
}

// fold computes what does not depend on the event, so that date("2026-01-01") is read once, and a
// mistake in it is found at the start.
func (r *resolver) fold(node *ast.Node) error {
	var inputs []ast.Node
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		inputs = []ast.Node{n.Node}
	case *ast.BinaryNode:
		if n.Operator == ".." {
			return nil // "in" needs only the ends of a range
		}
		inputs = []ast.Node{n.Left, n.Right}
	case *ast.ArrayNode:
		inputs = n.Nodes
	case *ast.BuiltinNode:
		if n.Name == "now" || n.Name == "timezone" {
			return nil
		}
		inputs = n.Arguments
	default:
		return nil
	}
	if slices.ContainsFunc(inputs, func(input ast.Node) bool { _, is := constant(input); return !is }) {
		return nil
	}
	p, err := r.program(*node)
	if err != nil {
		return err
	}
	result, err := p.run(&Evaluator{}, event.Event{})
	ast.Patch(node, &ast.ConstantNode{Value: result})
	return err
}

// referencesIn returns the names of the references under root, each once.
func (r *resolver) referencesIn(root ast.Node) []string {
	var names []string
	walk(&root, func(node *ast.Node) {
		if _, ok := r.referenceAt(*node); ok {
			if name := (*node).(*ast.IdentifierNode).Value; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	})
	return names
}
