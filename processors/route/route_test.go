package route

import (
	"slices"
	"testing"

	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

const (
	streams = `streams: {errors: status >= 500, slow: took > 1}`

	fine, failed, slow, both = `{"status":200}`, `{"status":500}`, `{"took":2}`, `{"status":503,"took":9}`
)

func wantRouted(t *testing.T, settings string, input []string, want map[string][]string) {
	t.Helper()
	r := bolttest.Open(t, Definition(), 1, settings, "errors", "slow")
	var lines []bolttest.Line
	for _, text := range input {
		lines = append(lines, bolttest.Line{JSON: text})
	}
	r.Feed(0, lines...)
	for _, sink := range []string{"out", "errors", "slow", flow.DeadLetters} {
		if got := r.Take(sink); sink == flow.DeadLetters && len(got) != len(want[sink]) || sink != flow.DeadLetters && !slices.Equal(got, want[sink]) {
			t.Errorf("%s got %q, want %q", sink, got, want[sink])
		}
	}
}

func TestAnEventGoesOnItsFirstMatchOrElseTheDefaultStream(t *testing.T) {
	wantRouted(t, streams, []string{fine, failed, slow, both}, map[string][]string{"out": {fine}, "errors": {failed, both}, "slow": {slow}})
}

func TestMatchAllCopiesAnEventToEveryMatch(t *testing.T) {
	wantRouted(t, streams+", match: all", []string{fine, failed, slow, both}, map[string][]string{"out": {fine}, "errors": {failed, both}, "slow": {slow, both}})
}

func TestAnEventThatFailsAConditionIsOnNoStream(t *testing.T) {
	const bad = `{"status":500,"slow":"very"}`
	wantRouted(t, `streams: {errors: status >= 500, slow: slow}, match: all`, []string{bad, failed}, map[string][]string{"errors": {failed}, flow.DeadLetters: {bad}})
}

func TestBadSettingsAreRefused(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{
		`match: all`:               "streams",
		`streams: {}`:              "streams",
		`streams: {big: size + 1}`: "never true or false",
		`streams: {a.b: "true"}`:   "a.b",
		`streams: {"": "true"}`:    "name",
	})
}
