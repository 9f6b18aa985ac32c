// Command runner is millrace-topology with a bolt and hooks of its own. docs/custom-bolts.md explains it.
package main

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/topology"
)

func main() {
	topology.Main(topology.Program{
		Components: []component.Definition{
			component.DefineBolt("sessions", "Gathers each user's events into sessions that end after a gap.", openSessions),
		},
		Hooks: []topology.Hooks{audit()},
	})
}
