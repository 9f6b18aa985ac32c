// Package processors lists the built-in processors and bolts. A processor runs on a source, and as a bolt.
package processors

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/plugins/shell"
	"github.com/millrace-io/millrace/processors/count"
	"github.com/millrace-io/millrace/processors/dedupe"
	"github.com/millrace-io/millrace/processors/delay"
	"github.com/millrace-io/millrace/processors/extract"
	"github.com/millrace-io/millrace/processors/filter"
	"github.com/millrace-io/millrace/processors/lookup"
	"github.com/millrace-io/millrace/processors/parse"
	"github.com/millrace-io/millrace/processors/reorder"
	"github.com/millrace-io/millrace/processors/repartition"
	"github.com/millrace-io/millrace/processors/replace"
	"github.com/millrace-io/millrace/processors/route"
	"github.com/millrace-io/millrace/processors/sample"
	"github.com/millrace-io/millrace/processors/selection"
	"github.com/millrace-io/millrace/processors/set"
	"github.com/millrace-io/millrace/processors/split"
	"github.com/millrace-io/millrace/processors/stamp"
	"github.com/millrace-io/millrace/processors/throttle"
	"github.com/millrace-io/millrace/processors/unwrap"
	"github.com/millrace-io/millrace/processors/window"
)

// All returns the definitions of the built-in processors and bolts.
func All() []component.Definition {
	return []component.Definition{
		count.Definition(),
		dedupe.Definition(),
		delay.Definition(),
		extract.Definition(),
		filter.Definition(),
		lookup.Definition(),
		parse.Definition(),
		reorder.Definition(),
		repartition.Definition(),
		replace.Definition(),
		route.Definition(),
		sample.Definition(),
		selection.Definition(),
		set.Definition(),
		shell.Definition(),
		split.Definition(),
		stamp.Definition(),
		throttle.Definition(),
		unwrap.Definition(),
		window.Definition(),
	}
}
