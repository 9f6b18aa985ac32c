package contract

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var add = flag.Bool("add", false, "add what is new to the samples")

func TestWhatIsPromisedStays(t *testing.T) {
	t.Parallel()
	for name, present := range map[string]func(*testing.T) []string{
		"api": goAPI, "commands": commandLines, "settings": settingLines, "metrics": metricLines, "routes": routeLines,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join("testdata", name+".txt")
			text, err := os.ReadFile(path)
			must(t, err)
			promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' })
			now := present(t)
			gone, added := without(promised, now), without(now, promised)
			switch {
			case len(gone) > 0:
				t.Errorf("%s promises these, and they are gone or changed:\n%s\nNew are:\n%s\n"+
					"Put them back, and add beside them: in place of a further method, an optional interface.\n"+
					"Only a line that was in no release may be deleted from the sample.", path, indent(gone), indent(added))
			case len(added) > 0 && *add:
				all := slices.Sorted(slices.Values(append(promised, added...)))
				must(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644))
			case len(added) > 0:
				t.Errorf("%s lacks these:\n%s\nIf users need them for good, run `go generate ./internal/contract`.", path, indent(added))
			}
		})
	}
}

// without returns the lines that others lacks, sorted and each once.
func without(lines, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	slices.Sort(rest)
	return slices.Compact(rest)
}

func indent(lines []string) string { return "\t" + strings.Join(lines, "\n\t") }
