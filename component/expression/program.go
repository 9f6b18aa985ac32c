package expression

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/millrace-io/millrace/event"
)

// A program is a part of an expression that runs in expr's virtual machine.
type program struct {
	code   *vm.Program
	place  file.Location
	inputs []input
}

type input struct {
	name string
	get  operand
}

// program compiles the tree under root, and changes it on the way.
func (r *resolver) program(root ast.Node) (*program, error) {
	p := &program{place: root.Location()}
	for _, name := range r.referencesIn(root) {
		p.inputs = append(p.inputs, input{name, r.references[name].get})
	}
	l := lowering{resolver: r, config: conf.New(map[string]any{})}
	l.config.Strict = false
	walk(&root, l.lower)
	tree := &parser.Tree{Node: root, Source: r.source}
	_, err := checker.Check(tree, l.config)
	if err == nil {
		p.code, err = compiler.Compile(tree, l.config)
	}
	return p, err
}

func (p *program) run(ev *Evaluator, e event.Event) (any, error) {
	for _, in := range p.inputs {
		ev.fields[in.name] = toGo(in.get(e))
	}
	return ev.machine.Run(p.code, ev.fields)
}

func (p *program) value(ev *Evaluator, e event.Event) (event.Value, error) {
	result, err := p.run(ev, e)
	if err != nil {
		return event.Value{}, err
	}
	ev.builder.Reset()
	v, err := toValue(result, &ev.builder)
	if err != nil {
		return v, errorAt(p.place, "%v", err)
	}
	return v, nil
}

// lowering rewrites a tree so that the virtual machine treats null and mismatched kinds as the
// closures do.
type lowering struct {
	*resolver
	config *conf.Config
	names  int
}

func (l *lowering) lower(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		if isNot(n) {
			l.condition(&n.Node)
		} else {
			l.spreadNull(node, &n.Node)
		}
	case *ast.BinaryNode:
		l.binary(node, n)
	case *ast.ConditionalNode:
		l.condition(&n.Cond)
	case *ast.MemberNode:
		if !n.Method {
			l.call(node, func(args ...any) (any, error) { return member(args[0], args[1]), nil }, n.Node, n.Property)
		}
	case *ast.SliceNode:
		n.Optional = false
		l.spreadNull(node, &n.Node)
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			l.spreadNull(node, &method.Node)
		}
	case *ast.BuiltinNode:
		l.builtin(node, n)
	}
}

func (l *lowering) binary(node *ast.Node, n *ast.BinaryNode) {
	switch {
	case isLogical(n.Operator):
		l.condition(&n.Left)
		l.condition(&n.Right)
	case isArithmetic(n.Operator):
		l.spreadNull(node, &n.Right)
		l.spreadNull(node, &n.Left)
	case isRelation(n.Operator):
		holds := l.relation(n)
		l.call(node, func(args ...any) (any, error) {
			a, err := toValue(args[0], nil)
			if err != nil {
				return nil, err
			}
			b, err := toValue(args[1], nil)
			if err != nil {
				return nil, err
			}
			return holds(a, b)
		}, n.Left, n.Right)
	}
}

func (l *lowering) builtin(node *ast.Node, n *ast.BuiltinNode) {
	takeCondition := []string{"all", "any", "one", "none", "filter", "count", "find", "findIndex", "findLast", "findLastIndex"}
	if len(n.Arguments) > 1 && slices.Contains(takeCondition, n.Name) {
		if predicate, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			l.condition(&predicate.Node)
		}
	}
	if len(n.Arguments) > 0 && n.Name != "type" && n.Name != "toJSON" {
		l.spreadNull(node, &n.Arguments[0])
	}
}

func (l *lowering) condition(node *ast.Node) {
	place := (*node).Location()
	l.call(node, func(args ...any) (any, error) {
		v, err := toValue(args[0], nil)
		if err != nil {
			return nil, err
		}
		return truth(place, v)
	}, *node)
}

// newName returns a name that no expression can spell.
func (l *lowering) newName() string {
	l.names++
	return "made " + strconv.Itoa(l.names)
}

// call puts a call of f in the place of node.
func (l *lowering) call(node *ast.Node, f func(...any) (any, error), args ...ast.Node) {
	name := l.newName()
	l.config.Functions[name] = &builtin.Function{Name: name, Func: f}
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args})
}

// spreadNull makes node null whenever its part is: let x = part; x == nil ? nil : node.
func (l *lowering) spreadNull(node, part *ast.Node) {
	if value, _ := constant(*part); value != nil {
		return
	}
	name := l.newName()
	value := *part
	if _, isNull := constant(value); isNull {
		// The checker refuses arithmetic on what it knows to be null.
		l.call(&value, func(...any) (any, error) { return nil, nil })
	}
	ast.Patch(part, &ast.IdentifierNode{Value: name})
	ast.Patch(node, &ast.VariableDeclaratorNode{Name: name, Value: value, Expr: &ast.ConditionalNode{
		Cond: &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: name}, Right: &ast.NilNode{}},
		Exp1: &ast.NilNode{},
		Exp2: *node,
	}})
}

// member is from[step], and null where there is no such thing. A negative index counts from the end.
func member(from, step any) any {
	v, key := reflect.ValueOf(from), reflect.ValueOf(step)
	switch {
	case v.Kind() == reflect.Slice && key.CanInt():
		i := int(key.Int())
		if i < 0 {
			i += v.Len()
		}
		if 0 <= i && i < v.Len() {
			return v.Index(i).Interface()
		}
	case v.Kind() == reflect.Map && key.IsValid() && key.Comparable() && key.Type().AssignableTo(v.Type().Key()):
		if found := v.MapIndex(key); found.IsValid() {
			return found.Interface()
		}
	}
	return nil
}
