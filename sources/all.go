// Package sources lists the built-in sources.
package sources

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/file"
)

// All returns the built-in sources.
func All() []component.Definition {
	return []component.Definition{
		file.Definition(),
	}
}
