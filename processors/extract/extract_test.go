package extract_test

import (
	"testing"

	"github.com/millrace-io/millrace/processors/extract"
	"github.com/millrace-io/millrace/processors/internal/processortest"
)

const settings = `pattern: 'user=(\w+)(?: at (.*))?', groups: [{field: user}, {field: at, time_format: rfc3339}]`

func TestGroupsBecomeFieldsAndTheBodyStays(t *testing.T) {
	for body, want := range map[string]string{
		"other":                           `{"message":"other"}`,
		"user=ann":                        `{"user":"ann","message":"user=ann"}`,
		"user=bo at 1970-01-01T00:00:02Z": `{"user":"bo","at":2000,"message":"user=bo at 1970-01-01T00:00:02Z"}`,
	} {
		b := processortest.Lines(body)
		if err := processortest.Run(t, processortest.Open(t, extract.Definition(), settings), b); err != nil || processortest.JSON(b.At(0)) != want || b.At(0).Parsed() {
			t.Errorf("got %s, %v; want %s", processortest.JSON(b.At(0)), err, want)
		}
	}
}

func TestAnUnreadableTimeFailsTheEvent(t *testing.T) {
	if processortest.Run(t, processortest.Open(t, extract.Definition(), settings), processortest.Lines("user=bo at noon")) == nil {
		t.Error("it did not fail")
	}
}

func TestGroupsThatThePatternLacksAreRefused(t *testing.T) {
	processortest.Refuses(t, extract.Definition(), map[string]string{`pattern: a, groups: [{field: a}]`: "parentheses", `pattern: '(', groups: [{field: a}]`: "missing closing"})
}
