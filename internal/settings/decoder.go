package settings

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-io/millrace/component"
)

// Decoder fills structs from the nodes of one file, and collects what is wrong with them.
type Decoder struct {
	// Dir is the absolute path at which relative ones start.
	Dir string
	// Root is the file's top level, from which settings are inherited.
	Root *Node
	// Problems may repeat a place and text under several subjects, where a node is used more than once.
	Problems []Problem

	// rootFaults keeps a component from missing what it would have inherited, but for a reported problem.
	rootFaults Faults
}

// Scope says whose settings are being read.
type Scope struct {
	// Owner is a phrase such as `sink "out"`, or empty at the top level.
	Owner string
	// Place is where to report what has no place of its own, such as a missing setting.
	Place
	path string
}

func (s Scope) child(name string, at Place) Scope {
	if s.path != "" {
		name = s.path + "." + name
	}
	return Scope{s.Owner, at, name}
}

// Report adds a problem.
func (d *Decoder) Report(s Scope, at Place, format string, args ...any) {
	subject := s.Owner + s.path
	if s.Owner != "" && s.path != "" {
		subject = s.Owner + ": " + s.path
	}
	d.Problems = append(d.Problems, Problem{at, subject, fmt.Sprintf(format, args...)})
}

// Faults holds the names of the settings whose values are not what the user meant: they are wrong,
// missing or misspelt. A problem has been reported, so checks that depend on them are to be left out.
type Faults map[string]bool

// Decode fills the structs that the targets point to from one mapping, whose keys they share.
func (d *Decoder) Decode(n *Node, s Scope, targets ...any) Faults {
	var values []reflect.Value
	for _, t := range targets {
		values = append(values, reflect.ValueOf(t).Elem())
	}
	faults := d.structs(n, s, true, values...)
	if n == d.Root {
		d.rootFaults = faults
	}
	return faults
}

// DecodePart is Decode for a mapping whose other keys cannot be judged, because of a problem that the
// caller reports.
func (d *Decoder) DecodePart(n *Node, s Scope, target any) Faults {
	return d.structs(n, s, false, reflect.ValueOf(target).Elem())
}

func (d *Decoder) structs(n *Node, s Scope, strict bool, targets ...reflect.Value) Faults {
	var all []Field
	for _, t := range targets {
		all = append(all, Fields(t.Type())...)
	}
	faults := Faults{}
	// Where a secret belongs, what is out of place may be a part of it.
	discreet := slices.ContainsFunc(all, func(f Field) bool { return secretWords.MatchString(f.Name) })
	if discreet && n.shape == scalar {
		n = &Node{Place: n.Place, shape: broken, text: "expected a mapping of settings"}
	}
	if n.shape != null && !d.expect(n, s, mapping, "a mapping of settings") {
		for _, f := range all {
			faults[f.Name] = true
		}
		return faults
	}
	for _, p := range n.pairs {
		if slices.ContainsFunc(all, func(f Field) bool { return f.Name == p.key.text }) {
			continue
		}
		meant, remark := guess(p.key.text, all)
		if _, written := n.find(meant); meant != "" && !written {
			faults[meant] = true
		}
		if strict && discreet && p.value.shape == null {
			d.Report(s, p.key.Place, "this is no setting: if it is a part of the value before it, write that in single quotes")
		} else if strict {
			d.Report(s, p.key.Place, "unknown setting %q %s", p.key.text, remark)
		}
	}
	for _, t := range targets {
		sound := true
		for _, f := range Fields(t.Type()) {
			if faults[f.Name] && !strict && f.Required {
				d.Report(s, s.Place, "missing setting %q", f.Name)
			}
			if faults[f.Name] || !d.field(n, s, f, t.FieldByIndex(f.index)) {
				faults[f.Name], sound = true, false
			}
		}
		if sound {
			d.validate(n, s, t)
		}
	}
	return faults
}

// guess returns the setting that an unknown key was probably meant for, and a remark that says so.
func guess(key string, fields []Field) (meant, remark string) {
	var names []string
	for _, f := range fields {
		if slices.ContainsFunc(f.group(), func(inner Field) bool { return inner.Name == key }) {
			return f.Name, fmt.Sprintf("(write it as %s: {%s: ...})", f.Name, key)
		}
		names = append(names, f.Name)
	}
	meant, _ = Closest(key, names)
	return meant, Suggest(key, names)
}

// field fills one setting of the mapping n, and reports whether it is sound.
func (d *Decoder) field(n *Node, s Scope, f Field, v reflect.Value) bool {
	before := len(d.Problems)
	p, written := lookup(n, f)
	if !written && f.Inherit {
		p, written = lookup(d.Root, f)
		if written {
			s = Scope{}
		}
	}
	switch {
	case written && f.Required && isEmpty(p.value):
		d.Report(s.child(f.Name, p.key.Place), p.place(), "must not be empty")
	case written:
		d.value(p.value, s.child(f.Name, p.key.Place), f, v)
	case f.Inherit && d.rootFaults[f.Name]:
		return false
	case f.Required && f.Inherit:
		d.Report(s, s.Place, "missing setting %q: write it here, or at the top of the file", f.Name)
	case f.Required:
		d.Report(s, s.Place, "missing setting %q", f.Name)
	case f.Default != "":
		d.fillDefault(s.child(f.Name, s.Place), f, v)
	case FormOf(f.Type) == Group:
		d.structs(&Node{}, s.child(f.Name, s.Place), true, v)
	}
	return len(d.Problems) == before
}

// lookup takes a list or a mapping with nothing in it, as when all its lines are comments, as absent.
func lookup(n *Node, f Field) (pair, bool) {
	p, ok := n.find(f.Name)
	if form := FormOf(f.Type); ok && p.value.shape == null && (form == List || form == Mapping || form == Group) {
		return p, false
	}
	return p, ok
}

func isEmpty(n *Node) bool {
	return n.shape == scalar && n.text == "" || n.shape == list && len(n.items) == 0
}

func (d *Decoder) fillDefault(s Scope, f Field, v reflect.Value) {
	n, problems := Read([]byte(f.Default), func(string) (string, bool) { return "", false })
	if len(problems) == 0 {
		inner := Decoder{Dir: d.Dir, Root: d.Root}
		inner.value(n, Scope{}, f, v)
		problems = inner.Problems
	}
	for _, p := range problems {
		d.Report(s, s.Place, "the component's own default, %s, is wrong: %s", f.Default, p.Text)
	}
}

// validate runs the Validate methods of a struct and of its inline structs.
func (d *Decoder) validate(n *Node, s Scope, v reflect.Value) {
	before := len(d.Problems)
	for f, inner := range v.Fields() {
		if isInline(f) && f.IsExported() {
			d.validate(n, s, inner)
		}
	}
	if validator, ok := v.Addr().Interface().(interface{ Validate() error }); ok && len(d.Problems) == before {
		d.ReportInvalid(n, s, validator.Validate())
	}
}

// ReportInvalid reports what a Validate method has returned for the mapping n.
func (d *Decoder) ReportInvalid(n *Node, s Scope, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, one := range joined.Unwrap() {
			d.ReportInvalid(n, s, one)
		}
	} else if setting, ok := errors.AsType[*component.SettingError](err); ok {
		d.Report(s.child(setting.Setting, s.Place), n.Locate(setting.Setting, s.Place), "%v", setting.Err)
	} else if err != nil {
		d.Report(s, s.Place, "%v", err)
	}
}
