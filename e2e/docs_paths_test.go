package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// Without "./", a path counts only under a folder whose name means nothing else: sinks/ is in data_dir too.
	docsPath   = regexp.MustCompile(`(?m)(?:\bgo (?:run|test|doc|generate|install) (?:[^\n#]* )?\./|(?:^| )((?:\.ci|bench|cmd|component|e2e|examples|internal|packaging|scripts)/))([\w./@-]*)`)
	docsGoTest = regexp.MustCompile(`go test .*`)
	docsChoice = regexp.MustCompile(`-(?:run|bench) '?([\w|]+)`)
)

// docsMissing returns the paths and tests that a piece of a page names, and that the repository lacks.
func docsMissing(t *testing.T, text string) (missing []string) {
	paths := func(text string) (found []string) {
		for _, match := range docsPath.FindAllStringSubmatch(text, -1) {
			found = append(found, match[1]+strings.TrimSuffix(match[2], "..."))
		}
		return found
	}
	for _, path := range paths(text) {
		if _, err := os.Stat("../" + path); err != nil {
			missing = append(missing, path)
		}
	}
	for _, command := range docsGoTest.FindAllString(text, -1) {
		var tests strings.Builder
		for _, path := range paths(command) {
			files, err := filepath.Glob("../" + path + "/*_test.go")
			must(t, err)
			for _, file := range files {
				source, err := os.ReadFile(file)
				must(t, err)
				tests.Write(source)
			}
		}
		for _, choice := range docsChoice.FindAllStringSubmatch(command, -1) {
			for name := range strings.SplitSeq(choice[1], "|") {
				if !regexp.MustCompile(`\nfunc \w*` + name + `\w*\(\w+ \*testing\.`).MatchString(tests.String()) {
					missing = append(missing, name)
				}
			}
		}
	}
	return missing
}

func TestThePathsAndTestsThatTheDocsNameExist(t *testing.T) {
	t.Parallel()
	for _, page := range docsPages(t) {
		for _, piece := range page.pieces() {
			for _, name := range docsMissing(t, piece.text) {
				t.Errorf("%s: there is no %s", piece, name)
			}
		}
	}
	wantLines(t, docsMissing(t, "scripts/gone internal/cli\ngo test -run 'TestSoak|TestGone' ./e2e\ngo run ./gone/... -h"), "scripts/gone", "gone/", "TestGone")
}
