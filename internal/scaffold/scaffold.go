// Package scaffold writes a new plugin: a Go module that builds and passes its test as it is.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"github.com/millrace-io/millrace/component"
)

const sdkModule = "github.com/millrace-io/millrace"

//go:embed templates
var templates embed.FS

var (
	// A name goes into Go, YAML and commands, so it has nothing that any of them would read.
	goodName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	// Go gives these a meaning in a module's path, or they are folders that the plugin will have.
	takenName  = regexp.MustCompile(`^(v[0-9]+|vendor|millrace-data|(?i:con|prn|aux|nul|com[1-9]|lpt[1-9]))$`)
	moduleLine = regexp.MustCompile(`(?m)^module\s+"?` + regexp.QuoteMeta(sdkModule) + `"?[ \t]*\r?$`)
	shellWord  = regexp.MustCompile(`^[\w./][\w./-]*$`)
)

// Plugin is a module that has yet to be written.
type Plugin struct {
	// Dir is its folder, whose last element is its Name.
	Dir, Name string
	Kind      component.Kind

	files map[string][]byte
}

// New prepares a plugin on the clone of Millrace at sdk. An error says that an argument is wrong.
func New(dir string, kind component.Kind, sdk string) (*Plugin, error) {
	p := &Plugin{Dir: filepath.Clean(dir), Name: filepath.Base(dir), Kind: kind, files: map[string][]byte{}}
	if !goodName.MatchString(p.Name) || takenName.MatchString(p.Name) {
		return nil, fmt.Errorf("%q cannot name a plugin: use up to 64 letters, digits, '-' and '_', as in my-sink, and no word that Go reserves", p.Name)
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s exists already, and is left as it is: choose another name", dir)
	}
	sources := map[string]string{"main.go": string(kind) + ".go", "main_test.go": "test.go", "agent.yaml": "agent.yaml", ".gitignore": "gitignore"}
	switch kind {
	case component.KindBolt:
		sources["topology.yaml"] = "topology.yaml"
		fallthrough
	case component.KindSink, component.KindProcessor:
		p.files["input.log"] = []byte("the first line\nthe second line\nthe third line\n")
	case component.KindSource:
	default:
		return nil, fmt.Errorf("%q is no kind of plugin: choose sink, source, processor or bolt", kind)
	}
	for name, source := range sources {
		var text bytes.Buffer
		if err := template.Must(template.ParseFS(templates, "templates/"+source+".tmpl")).Execute(&text, p); err != nil {
			return nil, err
		}
		p.files[name] = text.Bytes()
	}
	return p, p.addModule(sdk)
}

// addModule takes over the clone's requirements and sums, so that the build needs nothing that the clone's does not.
func (p *Plugin) addModule(sdk string) error {
	sdk, err := filepath.Abs(sdk)
	if err != nil {
		return err
	}
	mod, err := os.ReadFile(filepath.Join(sdk, "go.mod"))
	if err != nil || !moduleLine.Match(mod) {
		return fmt.Errorf("%s is not a clone of Millrace: --sdk names the folder with the go.mod of %s", sdk, sdkModule)
	}
	p.files["go.mod"] = fmt.Appendf(moduleLine.ReplaceAllLiteral(mod, []byte("module example.com/"+p.Name)),
		"\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", sdkModule, sdk)
	p.files["go.sum"], err = os.ReadFile(filepath.Join(sdk, "go.sum"))
	return err
}

// Write makes the folder and its files. It replaces none.
func (p *Plugin) Write() error {
	if err := os.MkdirAll(p.Dir, 0o755); err != nil {
		return err
	}
	for name, text := range p.files {
		file, err := os.OpenFile(filepath.Join(p.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return err
		}
		_, err = file.Write(text)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Next returns the shell commands that test, build and run it.
func (p *Plugin) Next() []string {
	dir := p.Dir
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	if !shellWord.MatchString(dir) {
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	const agent = "millrace agent -c agent.yaml --once"
	commands := []string{"cd " + dir, "go test", "go build"}
	switch p.Kind {
	case component.KindSink:
		return append(commands, agent, "cat output.log")
	case component.KindBolt:
		return append(commands, "millrace broker &    # unless Kafka is running", agent, "millrace-topology -c topology.yaml --once")
	default:
		return append(commands, agent)
	}
}
