package daemon

import (
	"fmt"
	"hash/crc32"
	"os"
	"regexp"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/diagram"
	"github.com/millrace-io/millrace/internal/status"
	"github.com/millrace-io/millrace/internal/version"
)

// quoted finds the strings in a route's condition, which may have come from the environment.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'` + "|`[^`]*`")

// Describe tells those who watch the daemon which configuration it runs: before Run, and after a reload.
func (d *Daemon) Describe(file *config.File) {
	outline := status.Report{Version: status.Version, Host: d.Host, Build: version.Short(), Started: d.started}
	var admin *config.Admin
	var report *config.Report
	if a := file.Agent; a != nil {
		admin, report = a.Admin, a.Reporting
		outline.Role, outline.Name, outline.DeadLetters.Place = status.Agent, d.Host, a.DeadLetterDir()
		outline.ID = fmt.Sprintf("agent-%s-%08x", d.Host, crc32.ChecksumIEEE([]byte(a.DataDir)))
	} else {
		t := file.Topology
		admin, report = t.Admin, t.Reporting
		outline.Role, outline.Name, outline.DeadLetters.Place = status.Topology, t.Name, t.DeadLetterTopic()
		outline.ID = fmt.Sprintf("topology-%s-%s-%d", t.Name, d.Host, os.Getpid())
	}
	graph := diagram.Of(file)
	for _, n := range graph.Nodes {
		for i, note := range n.Notes {
			n.Notes[i] = quoted.ReplaceAllString(note, `"…"`)
		}
		outline.Nodes = append(outline.Nodes, status.Node{Kind: string(n.Kind), Name: n.Name, Notes: n.Notes})
	}
	for _, e := range graph.Edges {
		e.Label = quoted.ReplaceAllString(e.Label, `"…"`)
		outline.Edges = append(outline.Edges, status.Edge(e))
	}
	d.Monitor.SetOutline(outline, admin != nil || report != nil)
	d.reporter.set(report)
}
