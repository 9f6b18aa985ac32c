package contract

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/millrace-io/millrace/"
	root   = "../.."
)

// listed is a package as `go list` prints it.
type listed struct {
	ImportPath, Name, Export string
	Imports, Deps            []string
}

func goList(t *testing.T, args ...string) (all []listed) {
	t.Helper()
	// go test would reuse a stale result, unless this process has looked at the folders itself.
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	}))
	// These are the flags of the binaries, so that the two share what is compiled.
	list := exec.Command("go", append([]string{"list", "-trimpath", "-json=ImportPath,Name,Export,Imports,Deps"}, args...)...)
	list.Dir, list.Env, list.Stderr = root, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	output, err := list.Output()
	must(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		must(t, decoder.Decode(&p))
		all = append(all, p)
	}
	return all
}

func short(path string) string { return strings.TrimPrefix(path, module) }

func isOurs(path string) bool { return strings.HasPrefix(path, module) }

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// under reports whether a package is one of the folders, or inside one.
func under(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(short(path)+"/", folder+"/") })
}

// isBuiltIn reports whether a package is a built-in component, a part of one, or a list of them.
func isBuiltIn(path string) bool {
	return under(path, "sources", "processors", "sinks", "plugins/shell")
}

func isList(path string) bool {
	return slices.Contains([]string{"sources", "processors", "sinks"}, short(path))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
