package contract

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func routeLines(t *testing.T) []string { return append(adminLines(t), consoleLines(t)...) }

var (
	adminRoute     = regexp.MustCompile(`mux\.Handle(?:Func)?\("([^"]+)"`)
	adminParameter = regexp.MustCompile(`(?:query\.(?:Get|Has)|FormValue)\("([^"]+)"`)
)

// adminLines reads the sources, because a mux does not list its routes.
func adminLines(t *testing.T) (lines []string) {
	find := func(file string, pattern *regexp.Regexp, start string) {
		text, err := os.ReadFile(filepath.Join(root, "internal/monitor", file))
		must(t, err)
		for _, match := range pattern.FindAllStringSubmatch(string(text), -1) {
			lines = append(lines, start+match[1])
		}
	}
	find("admin.go", adminRoute, "admin ")
	find("tap.go", adminParameter, "admin GET /tap ?")
	find("profile.go", adminParameter, "admin GET /debug/pprof/{name...} ?")
	return lines
}

// apiSchema is what is promised of a value in OpenAPI.
type apiSchema struct {
	Ref        string `json:"$ref"`
	Type       any
	Enum       []string
	Items      *apiSchema
	OneOf      []apiSchema
	Properties map[string]apiSchema
}

// lines has one for each alternative and each value of a choice, so that they may get more.
func (s apiSchema) lines(name string) (lines []string) {
	types, several := s.Type.([]any)
	if !several && s.Type != nil {
		types = []any{s.Type}
	}
	if s.Ref != "" {
		types = []any{path.Base(s.Ref)}
	}
	for _, typ := range types {
		lines = append(lines, name+" "+typ.(string))
	}
	for _, value := range s.Enum {
		lines = append(lines, name+" = "+value)
	}
	if s.Items != nil {
		lines = append(lines, s.Items.lines(name+"[]")...)
	}
	for _, alternative := range s.OneOf {
		lines = append(lines, alternative.lines(name)...)
	}
	for field, inner := range s.Properties {
		lines = append(lines, inner.lines(name+"."+field)...)
	}
	return lines
}

// consoleLines reads the API's description, to which the console's own tests hold its routes and answers.
func consoleLines(t *testing.T) (lines []string) {
	var api struct {
		Paths map[string]map[string]struct {
			Parameters []struct {
				Name, In string
				Schema   apiSchema
			}
			Responses map[string]struct {
				Content map[string]struct{ Schema apiSchema }
			}
		}
		Components struct{ Schemas map[string]apiSchema }
	}
	text, err := os.ReadFile(filepath.Join(root, "internal/console/openapi.json"))
	must(t, err)
	must(t, json.Unmarshal(text, &api))
	for route, methods := range api.Paths {
		for method, operation := range methods {
			name := "console " + strings.ToUpper(method) + " " + route
			lines = append(lines, name)
			lines = append(lines, operation.Responses["200"].Content["application/json"].Schema.lines(name+" gives")...)
			for _, p := range operation.Parameters {
				if p.In == "query" {
					lines = append(lines, p.Schema.lines(name+" ?"+p.Name)...)
				}
			}
		}
	}
	for name, schema := range api.Components.Schemas {
		lines = append(lines, schema.lines("console type "+name)...)
	}
	return lines
}
