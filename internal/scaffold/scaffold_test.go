package scaffold_test

import (
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/scaffold"
)

func TestEveryKindIsWrittenAsFormattedGo(t *testing.T) {
	for _, kind := range []component.Kind{component.KindSource, component.KindProcessor, component.KindBolt, component.KindSink} {
		dir := filepath.Join(t.TempDir(), "it's $here", "my-plugin")
		p, err := scaffold.New(dir, kind, "../..")
		if err != nil {
			t.Fatal(err)
		}
		if err := p.Write(); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"main.go", "main_test.go"} {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			if formatted, err := format.Source(text); err != nil || len(text) == 0 || string(formatted) != string(text) {
				t.Errorf("%s of a %s: %v\n%s", name, kind, err, text)
			}
		}
		if cd := p.Next()[0]; !strings.HasSuffix(cd, `/it'\''s $here/my-plugin'`) {
			t.Errorf("the folder is not quoted: %s", cd)
		}
		if err := p.Write(); !os.IsExist(err) {
			t.Errorf("writing it again: %v", err)
		}
	}
}

func TestWrongArgumentsAreExplained(t *testing.T) {
	for _, c := range []struct{ dir, kind, sdk, want string }{
		{`a"b`, "sink", "../..", "cannot name a plugin"},
		{"v2", "sink", "../..", "cannot name a plugin"},
		{"", "sink", "../..", "cannot name a plugin"},
		{"templates", "sink", "../..", "exists already"},
		{"../../LICENSE", "sink", "../..", "exists already"},
		{"fine", "spout", "../..", "choose sink, source"},
		{"fine", "sink", ".", "is not a clone"},
		{"fine", "sink", "../../examples/postgres", "is not a clone"},
	} {
		if _, err := scaffold.New(c.dir, component.Kind(c.kind), c.sdk); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
