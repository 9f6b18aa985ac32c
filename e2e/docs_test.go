package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/reference"
)

//go:generate go test -run TestTheReferenceIsUpToDate -update

var update = flag.Bool("update", false, "rewrite docs/reference.md")

func TestTheReferenceIsUpToDate(t *testing.T) {
	const path = "../docs/reference.md"
	want := reference.Markdown(cli.Components())
	if *update {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Error("docs/reference.md is stale: run `go generate ./e2e`")
	}
}

func TestTheConfigurationsInTheHelpAreValid(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	block := regexp.MustCompile(`A whole .*:\n\n((?:  .*\n)+)`)
	for kind, p := range map[string]*process{"agent": f.agent("--help"), "topology": f.topology("--help")} {
		match := block.FindStringSubmatch(p.run(0).stdout.String())
		if match == nil {
			t.Fatalf("%s shows no configuration", p)
		}
		wantValid(t, kind, match[1])
	}
}

func wantValid(t *testing.T, kind, text string) {
	t.Helper()
	f := newFolder(t)
	f.write(kind+".yaml", text)
	wantText(t, f.command("millrace", "check", kind+".yaml").run(0).stdout.String(), "is a valid "+kind)
}

func TestTheExamplesRunAsTheyAre(t *testing.T) {
	t.Parallel()
	examples, err := filepath.Abs("../examples")
	must(t, err)
	f := embeddedKafka(t).folder()
	f.setenv("DATA_DIR", f.path("data"))
	ship := func() []string {
		f.command("millrace", "agent", "--once", "-c", filepath.Join(examples, "agent.yaml")).run(0)
		return f.command("millrace-topology", "--once", "-c", filepath.Join(examples, "topology.yaml")).run(0).stdout.lines()
	}
	f.setenv("LOGS", "")
	wantLines(t, ship(),
		`{"time":"2026-12-25T10:00:02Z","client":"198.51.100.7","method":"POST","path":"/cart","status":502}`,
		`{"time":"2026-12-25T10:00:04Z","client":"192.0.2.4","method":"GET","path":"/search","status":500}`)

	f.setenv("LOGS", f.path("*.log"))
	f.write("own.log", `192.0.2.1 - - [25/Dec/2026:11:00:00 +0000] "GET /own HTTP/1.1" 504 1 "-" "-"`+"\n")
	wantLines(t, ship(), `{"time":"2026-12-25T11:00:00Z","client":"192.0.2.1","method":"GET","path":"/own","status":504}`)
}
