// Package sources lists the built-in sources.
package sources

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/exec"
	"github.com/millrace-io/millrace/sources/file"
	"github.com/millrace-io/millrace/sources/flumeavro"
	"github.com/millrace-io/millrace/sources/http"
	"github.com/millrace-io/millrace/sources/journald"
	"github.com/millrace-io/millrace/sources/kafka"
	"github.com/millrace-io/millrace/sources/pipe"
	"github.com/millrace-io/millrace/sources/stdin"
	"github.com/millrace-io/millrace/sources/syslog"
	"github.com/millrace-io/millrace/sources/tail"
	"github.com/millrace-io/millrace/sources/tcp"
	"github.com/millrace-io/millrace/sources/udp"
	"github.com/millrace-io/millrace/sources/unix"
)

// All returns the built-in sources.
func All() []component.Definition {
	return []component.Definition{
		exec.Definition(),
		file.Definition(),
		flumeavro.Definition(),
		http.Definition(),
		journald.Definition(),
		kafka.Definition(),
		pipe.Definition(),
		stdin.Definition(),
		syslog.Definition(),
		tail.Definition(),
		tcp.Definition(),
		udp.Definition(),
		unix.Definition(),
	}
}
