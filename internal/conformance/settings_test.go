package conformance

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// The kit spells the names out, because package layout would link Kafka's client into every plugin's tests.
func TestTheReservedSettingsAreThoseThatTheEngineTakes(t *testing.T) {
	for kind, commons := range map[component.Kind][]any{
		component.KindSource:    {layout.Source{}},
		component.KindProcessor: {layout.Processor{}, layout.Bolt{}},
		component.KindBolt:      {layout.Bolt{}},
		component.KindSink:      {layout.AgentSink{}, layout.TopologySink{}},
	} {
		var taken []string
		for _, common := range append(commons, layout.Plugin{}) {
			for _, f := range settings.Fields(reflect.TypeOf(common)) {
				taken = append(taken, f.Name)
			}
		}
		slices.Sort(taken)
		if got, want := slices.Sorted(strings.FieldsSeq(reserved[kind])), slices.Compact(taken); !slices.Equal(got, want) {
			t.Errorf("for a %s, got %v, want %v", kind, got, want)
		}
	}
}
