package event

// Failure names an event that cannot be handled, however often that is tried.
type Failure struct {
	Index int // in its batch
	Err   error
}

// mark is the state of a batch before a processor ran.
type mark struct {
	rows     []row
	runs     []run
	arena    int
	fields   uint32 // entries below this belong to the saved rows, and are copied before an edit
	failures []Failure
	parts    []part
}

func (m *mark) reset() {
	clear(m.failures)
	*m = mark{rows: m.rows[:0], runs: m.runs[:0], failures: m.failures[:0], parts: m.parts[:0]}
}

// Fail reports that a processor cannot handle this event, and undoes its edits since the last Mark.
// The engine then applies the processor's on_error. Only the first failure of an event counts.
func (e Event) Fail(err error) {
	e = e.Whole()
	r, m := e.row(), &e.b.mark
	if r.flags&failed == 0 {
		m.failures = append(m.failures, Failure{e.i, err})
	}
	if e.i < len(m.rows) {
		*r = m.rows[e.i]
	}
	r.flags |= failed
}

// Mark remembers the events as they are, for Fail and Rollback. The engine calls it before a processor.
func (b *Batch) Mark() {
	m := &b.mark
	m.reset()
	m.rows = append(m.rows, b.rows...)
	m.runs = append(m.runs, b.runs...)
	m.arena, m.fields = len(b.arena), uint32(len(b.fields))
}

// Failures lends the failures since the last Mark.
func (b *Batch) Failures() []Failure { return b.mark.failures }

// Rollback returns the events to the last Mark, which stays in force.
func (b *Batch) Rollback() {
	m := &b.mark
	b.rows = append(b.rows[:0], m.rows...)
	b.runs = append(b.runs[:0], m.runs...)
	b.arena, b.fields = b.arena[:m.arena], b.fields[:m.fields]
	m.failures, m.parts = m.failures[:0], m.parts[:0]
}

// Sweep puts the parts in their places, removes the dropped events, gives the rows their bodies, and forgets
// the failures and the Mark. The engine calls it after a processor.
func (b *Batch) Sweep() {
	if len(b.mark.parts) > 0 {
		b.placeParts()
	}
	b.sweepLinks()
	kept := 0
	for i := range b.rows {
		if r := &b.rows[i]; r.flags&dropped == 0 {
			if r.flags &^= failed; r.flags&isRow != 0 {
				Event{b, i}.renderRow()
			}
			if kept != i {
				b.rows[kept] = *r
			}
			kept++
		}
	}
	b.rows = b.rows[:kept]
	b.mark.reset()
}
