// Package version says which build of Millrace this is.
package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

const module = "github.com/millrace-io/millrace"

// stamped is set by the linker, in the builds of scripts/package and the Dockerfile.
var stamped string

// Short returns the version of a package, or else the one that Go gave the build: a tag, or the commit and its date.
func Short() string { return cmp.Or(stamped, of(module)) }

// Long adds what a report of a bug needs.
func Long() string {
	return fmt.Sprintf("%s (%s, %s/%s, sarama %s)", Short(), runtime.Version(), runtime.GOOS, runtime.GOARCH, of("github.com/IBM/sarama"))
}

func of(path string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == path && strings.HasPrefix(m.Version, "v") {
				return m.Version
			}
		}
	}
	return "devel"
}
