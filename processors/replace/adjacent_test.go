package replace_test

import (
	"testing"

	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/replace"
)

func TestAdjacentReplacesAnEmptyMatchAfterAnother(t *testing.T) {
	for pattern, want := range map[string]string{`a*`: "-b--c-", `.*`: "--", `a+`: "b-c", `^.*`: "-", `c?$`: "baa--", `a|\b`: "-b--c-"} {
		b := processortest.Lines("baac")
		err := processortest.Run(t, processortest.Open(t, replace.Definition(), "adjacent: true, with: '-', pattern: '"+pattern+"'"), b)
		if got := string(b.At(0).Body()); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", pattern, got, err, want)
		}
	}
}
