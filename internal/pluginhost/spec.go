// Package pluginhost runs plugins, and makes components of them that the engine cannot tell from built-in ones.
//
// Invariants:
//   - Each instance of a component has a process of its own, which cannot outlive the daemon (package spawn).
//   - Nothing that a plugin sends is trusted. One that breaks the protocol, hangs or floods is killed.
//   - The end of a process is an outage: the engine backs off and replays, and a new process is started for that.
package pluginhost

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DefaultTimeout is for a Spec that has none.
const DefaultTimeout = 30 * time.Second

// Spec says how to run a plugin.
type Spec struct {
	Path string
	// Interpreter, unless empty, is the command that takes Path as its last argument.
	Interpreter []string
	// SHA256, unless empty, is what the file must have each time that it is started, in hexadecimal.
	SHA256 string
	// Env is its whole environment, as NAME=value.
	Env []string
	// Dir is the folder that it runs in.
	Dir string
	// Timeout is how long it may take to start, and to answer.
	Timeout time.Duration
}

// Name returns the name of the file without its ending.
func (s Spec) Name() string {
	base := filepath.Base(s.Path)
	return strings.TrimSuffix(base, filepath.Ext(base))
}

func (s Spec) blame(err error) error { return fmt.Errorf("plugin %s: %w", s.Path, err) }

// verify returns why the file may not be started, if so.
func (s Spec) verify() error {
	info, err := os.Stat(s.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("there is no such file: build it, or correct the path")
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a file: name the plugin's executable")
	case len(s.Interpreter) == 0 && info.Mode()&0o111 == 0:
		return errors.New("it is not executable: run chmod +x on it, or give it an interpreter")
	case s.SHA256 == "":
		return nil
	}
	f, err := os.Open(s.Path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	if _, err := io.Copy(sum, f); err != nil {
		return err
	}
	if has := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(has, s.SHA256) {
		return fmt.Errorf("its SHA-256 is %s, not the one that it is pinned to: put the right file there, or change sha256", has)
	}
	return nil
}

// List returns the paths of the plugins in some folders. Of several with one name, the first counts.
func List(dirs []string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a folder that is not there has none
		for _, entry := range entries {
			found := Spec{Path: filepath.Join(dir, entry.Name())}
			known := slices.ContainsFunc(paths, func(path string) bool { return Spec{Path: path}.Name() == found.Name() })
			if !known && !strings.HasPrefix(entry.Name(), ".") && found.verify() == nil {
				paths = append(paths, found.Path)
			}
		}
	}
	return paths
}

// Find returns the path of the plugin with a name: an executable that is called so, with or without an ending.
// A file with just that name counts even if it is not executable.
func Find(dirs []string, name string) (path string, found bool) {
	for _, dir := range dirs {
		exact := filepath.Join(dir, name)
		if info, err := os.Stat(exact); err == nil && !info.IsDir() && name == filepath.Base(name) {
			return exact, true
		}
		for _, path := range List([]string{dir}) {
			if (Spec{Path: path}).Name() == name {
				return path, true
			}
		}
	}
	return "", false
}
