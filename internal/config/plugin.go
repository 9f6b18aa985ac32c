package config

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/pluginhost"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// pluginPath returns the file of the plugin that a type names, by its path or by its name.
func (l *loader) pluginPath(typ string) (path string, found bool) {
	if strings.Contains(typ, "/") {
		return l.absolute(typ), true
	}
	return pluginhost.Find(l.pluginDirs, typ)
}

func (l *loader) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.Dir, path)
}

// plugin is component for one that is a plugin. It starts that, to learn its settings and to have them checked.
func (l *loader) plugin(kind component.Kind, path string, n *settings.Node, s settings.Scope, common any) (component.Configured, settings.Faults) {
	var written layout.Plugin
	unknown := func(format string, args ...any) settings.Faults {
		if format != "" {
			l.Report(s, n.Locate("type", s.Place), format, args...)
		}
		return l.DecodePart(n, s, common)
	}
	if l.DecodePart(n, s, &written)["plugin"] {
		return component.Configured{}, unknown("")
	}
	p, err := pluginhost.Inspect(context.Background(), l.specOf(path, written.Plugin))
	if err != nil {
		return component.Configured{}, unknown("%v", err)
	}
	defer p.Close()
	d, has := p.Serving(kind)
	if !has {
		return component.Configured{}, unknown("plugin %s is a %s, not a %s", path, p.Components[0].Kind, kind)
	}
	own := d.NewSettings()
	taken := slices.Concat(settings.Fields(reflect.TypeOf(common).Elem()), settings.Fields(reflect.TypeOf(written)))
	for _, f := range settings.Fields(reflect.TypeOf(own).Elem()) {
		if slices.ContainsFunc(taken, func(other settings.Field) bool { return other.Name == f.Name }) {
			return component.Configured{}, unknown("plugin %s has a setting %q, as every %s has: its author must give that another name", path, f.Name, kind)
		}
	}
	before := len(l.Problems)
	faults := l.Decode(n, s, common, own, &written)
	if len(l.Problems) > before {
		return component.Configured{}, faults
	}
	c, err := p.Configure(context.Background(), kind, own)
	l.ReportInvalid(n, s, err)
	l.pluginDigests += string(l.digestOf(n, c))
	return c, faults
}

func (l *loader) specOf(path string, written layout.PluginOptions) pluginhost.Spec {
	spec := pluginhost.Spec{Path: path, Interpreter: written.Interpreter, SHA256: written.SHA256, Dir: l.Dir, Timeout: written.Timeout}
	if len(spec.Interpreter) > 0 && strings.Contains(spec.Interpreter[0], "/") {
		spec.Interpreter[0] = l.absolute(spec.Interpreter[0])
	}
	for _, variable := range written.Env {
		spec.Env = append(spec.Env, variable.Key+"="+string(variable.Value))
	}
	return spec
}
