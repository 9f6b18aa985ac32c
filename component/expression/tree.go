package expression

import (
	"reflect"

	"github.com/expr-lang/expr/ast"
)

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// walk visits every node, children first.
func walk(root *ast.Node, visit visitor) { ast.Walk(root, visit) }

// clone copies a tree so that it can be rewritten in place: in 1 < x < 5 and in x ?: y, expr's parser
// gives x two parents.
func clone(node ast.Node) ast.Node {
	copied := reflect.New(reflect.TypeOf(node).Elem())
	copied.Elem().Set(reflect.ValueOf(node).Elem())
	for field, value := range copied.Elem().Fields() {
		if !field.IsExported() {
			continue
		}
		switch child := value.Interface().(type) {
		case ast.Node:
			value.Set(reflect.ValueOf(clone(child)))
		case []ast.Node:
			children := make([]ast.Node, len(child))
			for i := range child {
				children[i] = clone(child[i])
			}
			value.Set(reflect.ValueOf(children))
		}
	}
	return copied.Interface().(ast.Node)
}

func constant(node ast.Node) (any, bool) {
	switch n := node.(type) {
	case *ast.NilNode:
		return nil, true
	case *ast.BoolNode:
		return n.Value, true
	case *ast.IntegerNode:
		return n.Value, true
	case *ast.FloatNode:
		return n.Value, true
	case *ast.StringNode:
		return n.Value, true
	case *ast.ConstantNode:
		return n.Value, true
	}
	return nil, false
}

func constantString(node ast.Node) (string, bool) {
	value, _ := constant(node)
	text, ok := value.(string)
	return text, ok
}
