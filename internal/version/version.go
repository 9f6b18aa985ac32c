// Package version says which build of Millrace this is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

const module = "github.com/millrace-io/millrace"

// Short returns the version that Go stamped on the build: a tag, or the commit and its date.
func Short() string { return of(module) }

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
