package contract

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/agentcli"
	"github.com/millrace-io/millrace/internal/cli/topologycli"
	"github.com/millrace-io/millrace/internal/reference"
)

// commandLines has a line for each command, flag and short flag that the help shows.
func commandLines(*testing.T) []string {
	return append(commands(agentcli.Command()), commands(topologycli.Command("millrace-topology", cli.Components(), nil))...)
}

func commands(cmd *cobra.Command) []string {
	if cmd.Hidden {
		return nil
	}
	path := cmd.CommandPath()
	lines := []string{path}
	add := func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		lines = append(lines, path+" --"+f.Name+" "+f.Value.Type())
		if f.Shorthand != "" {
			lines = append(lines, path+" -"+f.Shorthand+" is --"+f.Name)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	for _, sub := range cmd.Commands() {
		lines = append(lines, commands(sub)...)
	}
	return lines
}

var quoted = regexp.MustCompile("`([^`]+)`")

// settingLines has a line for each section of the reference and each setting in it. A choice has one for each
// of its values, so that it may get more.
func settingLines(*testing.T) (lines []string) {
	var section string
	for line := range strings.Lines(reference.Markdown(cli.Components())) {
		if strings.HasPrefix(line, "#") {
			section = strings.ReplaceAll(strings.Trim(line, "# \n"), "`", "")
		}
		if strings.HasPrefix(line, "### `") {
			lines = append(lines, section)
		}
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		cells := strings.Split(line, " | ")
		setting := section + ": " + strings.Trim(cells[0], "|` ") + " "
		form, _, isChoice := strings.Cut(cells[1], "`")
		if !isChoice {
			lines = append(lines, setting+form)
		}
		for _, value := range quoted.FindAllString(cells[1], -1) {
			lines = append(lines, setting+form+value)
		}
	}
	return lines
}

// metricLines has a line for each metric in the manual's table. An end-to-end test finds those of the daemons there.
func metricLines(t *testing.T) (lines []string) {
	page, err := os.ReadFile(filepath.Join(root, "docs/monitoring.md"))
	must(t, err)
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "| `millrace_") {
			for _, name := range quoted.FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
				lines = append(lines, name[1])
			}
		}
	}
	return lines
}
