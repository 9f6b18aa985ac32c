// Package schema makes the JSON Schema of the configuration files from the tags of the settings structs.
//
// It never refuses what the loader takes, but for a plugin that is named with no path and has no setting plugin,
// which it cannot tell from a misspelt type. It takes some files that the loader refuses, since it knows
// nothing of Validate methods, of the wiring, or of the text that a type reads by itself.
package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// object is a schema, or a part of one.
type object = map[string]any

// generator collects the definitions of one schema.
type generator struct {
	components  []component.Definition
	definitions object
	groups      map[reflect.Type]string // the names of their definitions
}

// JSON returns the schema of both kinds of file, in draft 7, which editors know best. With partial, no
// top-level setting is required, as another file of the folder may have it.
func JSON(components []component.Definition, partial bool) ([]byte, error) {
	g := &generator{
		components:  slices.SortedFunc(slices.Values(components), func(a, b component.Definition) int { return cmp.Compare(a.Type, b.Type) }),
		definitions: object{}, groups: map[reflect.Type]string{},
	}
	agent, topology := reflect.TypeFor[layout.Agent](), reflect.TypeFor[layout.Topology]()
	g.groups[agent], g.groups[topology] = "agent", "topology"
	for _, t := range []reflect.Type{agent, topology} {
		file := g.structs(t)
		file["patternProperties"] = object{"^x-": object{"description": "Ignored, so that it can hold anchors."}}
		if partial {
			delete(file, "required")
		}
		g.definitions[g.groups[t]] = file
	}
	var topologyKeys []object
	for _, f := range settings.Fields(topology) {
		if !slices.ContainsFunc(settings.Fields(agent), func(other settings.Field) bool { return other.Name == f.Name }) {
			topologyKeys = append(topologyKeys, object{"required": []string{f.Name}})
		}
	}

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "Millrace agent or topology",
		"if": object{"anyOf": topologyKeys}, "then": ref("topology"), "else": ref("agent"),
		"definitions": g.definitions,
	})
	return text.Bytes(), err
}

func ref(name string) object { return object{"$ref": "#/definitions/" + name} }

// deferred returns the schema of what the loader decodes later, for a setting of the struct owner.
func (g *generator) deferred(owner reflect.Type, setting string) object {
	switch name := owner.Name() + "." + setting; name {
	case "Agent.sources":
		return g.choice(name, component.KindSource, layout.Source{})
	case "Source.processors":
		return g.choice(name, component.KindProcessor, layout.Processor{})
	case "Agent.channels":
		return orNull(g.group(reflect.TypeFor[layout.Channel]()))
	case "Agent.sinks":
		return g.choice(name, component.KindSink, layout.AgentSink{})
	case "Topology.spouts":
		someTopic := object{"required": []string{"topics"}, "properties": object{"topics": object{"not": object{"const": []string{}}}}}
		return object{"allOf": []object{g.group(reflect.TypeFor[layout.Spout]()), {"if": object{"required": []string{"pattern"}}, "else": someTopic}}}
	case "Topology.bolts":
		return g.choice(name, component.KindBolt, layout.Bolt{})
	case "Topology.sinks":
		return g.choice(name, component.KindSink, layout.TopologySink{})
	}
	return object{}
}

// choice defines a component of one kind, whose type chooses the settings that go with the common ones.
// It uses if and then, for which editors report the one mistake, and not every type that does not fit.
func (g *generator) choice(name string, kind component.Kind, common any) object {
	if _, defined := g.definitions[name]; defined {
		return ref(name)
	}
	choice := object{"type": "object", "required": []string{"type"}}
	g.definitions[name] = choice
	var types, cases []object
	for _, def := range g.components {
		if !def.Kind.Serves(kind) {
			continue
		}
		then := g.structs(reflect.TypeOf(common), reflect.TypeOf(def.NewSettings()).Elem())
		then["properties"].(object)["type"] = object{"description": def.Summary}
		types = append(types, object{"const": def.Type, "description": def.Summary})
		cases = append(cases, object{
			"if":   object{"properties": object{"type": object{"const": def.Type}}, "required": []string{"type"}},
			"then": then,
		})
	}
	path := object{"type": "string", "pattern": "/", "description": "A plugin's path."}
	choice["properties"] = object{"type": object{"description": "Which " + string(kind) + " it is.", "type": "string"}}
	choice["allOf"] = append(cases, object{
		"if":   object{"required": []string{"plugin"}},
		"then": object{"properties": g.structs(reflect.TypeFor[layout.Plugin]())["properties"]},
		"else": object{"properties": object{"type": object{"anyOf": append(types, path, variable())}}},
	})
	return ref(name)
}

// group defines a struct once, so that it may contain itself.
func (g *generator) group(t reflect.Type) object {
	name, defined := g.groups[t]
	if !defined {
		name = notInNames.ReplaceAllString(cmp.Or(t.Name(), "group"), "_")
		for slices.Contains(slices.Collect(maps.Values(g.groups)), name) {
			name += "_"
		}
		g.groups[t] = name
		g.definitions[name] = g.structs(t)
	}
	return ref(name)
}

// structs returns the schema of one mapping whose keys these structs share.
func (g *generator) structs(types ...reflect.Type) object {
	properties := object{}
	mapping := object{"type": "object", "properties": properties, "additionalProperties": false}
	var required []string
	for _, t := range types {
		for _, f := range settings.Fields(t) {
			properties[f.Name] = g.setting(t, f)
			if f.Required && !f.Inherit {
				required = append(required, f.Name)
				mapping["required"] = required
			}
		}
	}
	return mapping
}
