package window

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/subject"
	"github.com/millrace-io/millrace/processors/window/internal/aggregate"
)

const (
	// maxSpan is the most windows that one event can be in.
	maxSpan = 100
	// maxShift is the most by which changes of a zone's clocks make a window longer.
	maxShift = 3 * time.Hour

	startField, endField, lateField = "window_start", "window_end", "late"
)

// Settings are the settings of a window.
type Settings struct {
	Size      time.Duration                             `yaml:"size" required:"true" min:"1ms" max:"8784h" help:"How long each window is."`
	Slide     time.Duration                             `yaml:"slide" min:"1ms" help:"How often a window starts, for windows that overlap. It must go into size a whole number of times, 100 at most. The default is size."`
	Grace     time.Duration                             `yaml:"grace" default:"1m" min:"0s" max:"8784h" help:"How long after its end a window waits for events that are out of order."`
	Timezone  *component.Zone                           `yaml:"timezone" help:"For windows of whole days: the zone at whose midnight they start. The default is UTC."`
	By        []event.Path                              `yaml:"by" help:"Make a row for each combination of these fields' values."`
	Aggregate component.Mapping[string, aggregate.Call] `yaml:"aggregate" default:"{count: count}" help:"The row's fields and what each holds: count, count(condition), sum(x), min(x), max(x), mean(x), distinct(x), median(x), p99(x), percentile(x, 99.9) or top(x, 10)."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("window", "Aggregates events by key, in tumbling or sliding windows of event time.", open)
}

func (s *Settings) slide() time.Duration { return cmp.Or(s.Slide, s.Size) }

// zone returns nil for UTC.
func (s *Settings) zone() *time.Location {
	if s.Timezone == nil || s.Timezone.Location() == time.UTC {
		return nil
	}
	return s.Timezone.Location()
}

func (s *Settings) plan() (*aggregate.Plan, error) {
	var calls []aggregate.Call
	for _, entry := range s.Aggregate {
		calls = append(calls, entry.Value)
	}
	return aggregate.NewPlan(calls)
}

// Validate checks the windows' shape, and that each field of a row has a name of its own.
func (s *Settings) Validate() error {
	errs := []error{s.checkShape()}
	if _, err := s.plan(); err != nil {
		errs = append(errs, component.Invalid("aggregate", "%w", err))
	}
	taken := map[string]bool{startField: true, endField: true, lateField: true}
	claim := func(setting, name, remedy string) {
		if taken[name] {
			errs = append(errs, component.Invalid(setting, "a row has a field %q already: %s", name, remedy))
		}
		taken[name] = true
	}
	for _, field := range s.By {
		claim("by", field.String(), "leave it out, or copy it to another name with a set bolt")
	}
	for _, entry := range s.Aggregate {
		claim("aggregate", entry.Key, "give the aggregate another name")
	}
	return errors.Join(errs...)
}

func (s *Settings) checkShape() error {
	switch slide := s.slide(); {
	case s.Size%time.Millisecond != 0:
		return component.Invalid("size", "it must be a whole number of milliseconds")
	case slide%time.Millisecond != 0:
		return component.Invalid("slide", "it must be a whole number of milliseconds")
	case s.Size%slide != 0:
		return component.Invalid("slide", "it must go into size a whole number of times, as in size: 5m, slide: 1m")
	case s.Size/slide > maxSpan:
		return component.Invalid("slide", "each event would be in %d windows, and the limit is %d: make it longer", s.Size/slide, maxSpan)
	case s.zone() == time.Local:
		return component.Invalid("timezone", "Local may differ from runner to runner: name the zone, like Europe/Berlin")
	case s.zone() != nil && slide%day != 0:
		return component.Invalid("timezone", "it is only for windows whose size and slide are whole days, such as 24h")
	}
	return nil
}

// DescribeBolt says how the windows are kept.
func (s *Settings) DescribeBolt() component.BoltDescription {
	state := &component.StateDescription{By: s.By, EventTime: true, Lag: s.Size + s.Grace, Layout: fmt.Sprintf("size: %s", s.Size)}
	if s.slide() != s.Size {
		state.Layout += fmt.Sprintf(", slide: %s", s.Slide)
	}
	if zone := s.zone(); zone != nil {
		state.Layout += fmt.Sprintf(", timezone: %s", zone)
		state.Lag += maxShift
	}
	if plan, err := s.plan(); err == nil {
		state.Layout += ", aggregate: [" + strings.Join(plan.Layout(), ", ") + "]"
	}
	return component.BoltDescription{Rows: true, Tick: time.Second, State: state}
}

// FieldUse returns what goes into the rows. No field passes through.
func (s *Settings) FieldUse() component.FieldUse {
	use := component.FieldUse{Reads: []string{"time"}, Writes: []string{startField, endField, lateField}, Removes: []string{component.AnyField}}
	for _, field := range s.By {
		use.Reads, use.Writes = append(use.Reads, subject.Roots(field)...), append(use.Writes, field.Root())
	}
	for _, entry := range s.Aggregate {
		use.Reads, use.Writes = append(use.Reads, entry.Value.Reads()...), append(use.Writes, entry.Key)
	}
	return use
}
