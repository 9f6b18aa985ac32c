package contract

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

// publicPackages returns all that another module can import.
func publicPackages(t *testing.T) (all []*types.Package) {
	t.Helper()
	var paths []string
	for _, p := range goList(t, "./...") {
		if p.Name != "main" && !isInternal(p.ImportPath) && !under(p.ImportPath, forTests...) {
			paths = append(paths, p.ImportPath)
		}
	}
	exports := map[string]string{}
	for _, p := range goList(t, append([]string{"-export"}, paths...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		p, err := compiled.Import(path)
		must(t, err)
		all = append(all, p)
	}
	return all
}

func exported(p *types.Package) []string {
	return slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) })
}

func TestAComponentExportsOnlyItsDefinitionAndSettings(t *testing.T) {
	t.Parallel()
	for _, p := range publicPackages(t) {
		want := []string{"Definition", "Settings"}
		if isList(p.Path()) {
			want = []string{"All"}
		}
		if got := exported(p); isBuiltIn(p.Path()) && !slices.Equal(got, want) {
			t.Errorf("%s exports %v, want %v", short(p.Path()), got, want)
		}
	}
}

// goAPI has a line for each exported name, field and method. It follows aliases and the types of fields,
// parameters and results into internal packages, since a user can reach those too.
func goAPI(t *testing.T) []string {
	a := api{seen: map[*types.TypeName]bool{}}
	for _, p := range publicPackages(t) {
		for _, name := range exported(p) {
			a.object(p.Scope().Lookup(name))
		}
	}
	return a.lines
}

type api struct {
	lines []string
	seen  map[*types.TypeName]bool
}

func (a *api) add(o types.Object, format string, args ...any) {
	a.lines = append(a.lines, short(o.Pkg().Path())+"."+o.Name()+fmt.Sprintf(format, args...))
}

func (a *api) object(o types.Object) {
	switch o := o.(type) {
	case *types.Const:
		a.add(o, " const %s = %s", a.text(o.Type()), o.Val().ExactString())
	case *types.Var:
		a.add(o, " var %s", a.text(o.Type()))
	case *types.Func:
		a.add(o, " %s", a.text(o.Type()))
	case *types.TypeName:
		if o.IsAlias() {
			a.add(o, " = %s", a.text(o.Type()))
		} else {
			a.named(o.Type().(*types.Named))
		}
	}
}

func (a *api) named(t *types.Named) {
	o := t.Obj()
	if a.seen[o] {
		return
	}
	a.seen[o] = true
	head := " type" + a.typeParams(t.TypeParams())
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		a.add(o, "%s struct", head)
		a.fields(o, underlying)
	case *types.Interface:
		// A further method changes this line, as it would break all who implement the interface.
		var names []string
		for m := range underlying.Methods() {
			names = append(names, m.Name())
		}
		a.add(o, "%s interface { %s }", head, strings.Join(names, ", "))
	default:
		a.add(o, "%s %s", head, a.text(underlying))
	}
	ofValue := types.NewMethodSet(t)
	for _, method := range slices.Concat(slices.Collect(ofValue.Methods()), slices.Collect(types.NewMethodSet(types.NewPointer(t)).Methods())) {
		if m := method.Obj(); m.Exported() {
			receiver := ""
			if ofValue.Lookup(m.Pkg(), m.Name()) == nil {
				receiver = "pointer "
			}
			a.add(o, ".%s %smethod%s", m.Name(), receiver, strings.TrimPrefix(a.text(m.Type()), "func"))
		}
	}
}

func (a *api) fields(o types.Object, s *types.Struct) {
	for f := range s.Fields() {
		switch {
		case f.Embedded() && f.Exported():
			a.add(o, ".%s embedded %s", f.Name(), a.text(f.Type()))
		case f.Exported():
			a.add(o, ".%s field %s", f.Name(), a.text(f.Type()))
		case f.Embedded():
			if promoted, ok := f.Type().Underlying().(*types.Struct); ok {
				a.fields(o, promoted)
			}
		}
	}
}

// text spells a type without the names of parameters, which may change, and lists the types of ours in it.
func (a *api) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		o := t.Obj()
		if o.Pkg() == nil {
			return o.Name()
		}
		if isOurs(o.Pkg().Path()) {
			a.named(t.Origin())
		}
		name := short(o.Pkg().Path()) + "." + o.Name()
		if t.TypeArgs().Len() == 0 {
			return name
		}
		var args []string
		for arg := range t.TypeArgs().Types() {
			args = append(args, a.text(arg))
		}
		return name + "[" + strings.Join(args, ", ") + "]"
	case *types.Pointer:
		return "*" + a.text(t.Elem())
	case *types.Slice:
		return "[]" + a.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.text(t.Elem()))
	case *types.Map:
		return "map[" + a.text(t.Key()) + "]" + a.text(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + a.text(t.Elem())
	case *types.Signature:
		return a.signature(t)
	default:
		return strings.ReplaceAll(types.TypeString(t, func(p *types.Package) string { return short(p.Path()) }), "interface{}", "any")
	}
}

func (a *api) signature(s *types.Signature) string {
	params, results := a.tuple(s.Params()), a.tuple(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := "func" + a.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if len(results) > 1 {
		return text + " (" + strings.Join(results, ", ") + ")"
	}
	return strings.Join(append([]string{text}, results...), " ")
}

func (a *api) tuple(t *types.Tuple) (all []string) {
	for v := range t.Variables() {
		all = append(all, a.text(v.Type()))
	}
	return all
}

func (a *api) typeParams(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var all []string
	for p := range list.TypeParams() {
		all = append(all, p.Obj().Name()+" "+a.text(p.Constraint()))
	}
	return "[" + strings.Join(all, ", ") + "]"
}
