// Package event holds the data that moves through Millrace: batches of events, the typed values of
// their fields, and the positions that travel with them.
//
// A Batch is one byte arena and tables of offsets into it, so an event costs no allocation. Getters
// lend: what they return must not be changed, and is valid until the batch is handed on. Setters copy.
// Any number of goroutines may read a batch, as long as none writes it.
package event

import (
	"math"
	"time"
	"unsafe"
)

// Origin says where an event came from. It is the same on every replay, so a sink can use Stream and
// Start as the event's id.
type Origin struct {
	// Log names the sequence whose order matters to a reader, such as a host and a live path. It stays
	// the same when a file is rotated.
	Log string
	// Stream names what Start and End count in: one generation of a file, or one Kafka partition.
	Stream string
	// Start and End are the bytes or offsets that the event covers; End is the first one after it.
	Start, End int64
}

// Position is a source's note of how far it has read something. The engine stores it once every
// event before it is durable, and gives it back when the source starts again.
type Position struct {
	// Key names what was read. It is valid UTF-8, and unique within one source.
	Key string
	// Value means something only to the source. Nil forgets the key.
	Value []byte
}

// span is a run of bytes in the arena, or of entries in the field table.
type span struct{ at, n uint32 }

type row struct {
	body, key  span
	fields     span
	time       int64
	start, end int64
	run        uint32
	flags      flags
}

type flags uint8

const (
	hasKey flags = 1 << iota
	parsed
	dropped
	failed
	isPart // until Sweep has put it in its place
	isRow
)

// A run is what consecutive events from one stream have in common.
type run struct {
	log, stream string
	read        int64
	fields      span
}

// Batch is a sequence of events. The zero Batch is empty and ready for use. It holds up to 4 GiB, with what
// has been overwritten; an edit past that panics.
type Batch struct {
	arena     []byte
	rows      []row
	fields    []field
	runs      []run
	links     []span // by row; the rows past its end have none
	positions []Position
	mark      mark
}

// Begin starts a run of events that were read together from one stream, at the given time. Until a
// processor sets another, that is also each event's time.
func (b *Batch) Begin(log, stream string, read time.Time) {
	b.runs = append(b.runs, run{log: log, stream: stream, read: read.UnixNano()})
}

// SetCommon sets a top-level field for every event of the current run, and stores it once. An event's
// own field of that name wins.
func (b *Batch) SetCommon(name string, v Value) {
	b.put(&b.currentRun().fields, name, v)
}

// SetDefault is SetCommon for every run that has no field of that name yet.
func (b *Batch) SetDefault(name string, v Value) {
	for i := range b.runs {
		if r := &b.runs[i]; b.find(r.fields, name, tagOf(name)) == nil {
			b.put(&r.fields, name, v)
		}
	}
}

func (b *Batch) currentRun() *run {
	if len(b.runs) == 0 {
		b.Begin("", "", time.Now())
	}
	return &b.runs[len(b.runs)-1]
}

// Add appends an event to the current run. start and end are its place in the run's stream.
func (b *Batch) Add(body []byte, start, end int64) Event {
	read := b.currentRun().read
	stored := b.extend(body)
	// Filling the row in its place spares a copy that would stall on the stores before it.
	b.rows = append(b.rows, row{})
	r := &b.rows[len(b.rows)-1]
	r.body = stored
	r.time, r.start, r.end, r.run = read, start, end, uint32(len(b.runs)-1)
	return Event{b, len(b.rows) - 1}
}

// Len returns the number of events.
func (b *Batch) Len() int { return len(b.rows) }

// At returns the event with index i.
func (b *Batch) At(i int) Event { return Event{b, i} }

// AddPosition attaches a position that is reached once this batch is durable. The batch keeps p.Value.
func (b *Batch) AddPosition(p Position) { b.positions = append(b.positions, p) }

// Positions lends the attached positions, oldest first.
func (b *Batch) Positions() []Position { return b.positions }

// BodyBytes returns the total length of the bodies.
func (b *Batch) BodyBytes() int {
	n := 0
	for i := range b.rows {
		n += int(b.rows[i].body.n)
	}
	return n
}

const (
	rowSize   = int(unsafe.Sizeof(row{}))
	fieldSize = int(unsafe.Sizeof(field{}))
	runSize   = int(unsafe.Sizeof(run{}))
	partSize  = int(unsafe.Sizeof(part{}))
	linkSize  = int(unsafe.Sizeof(span{}))
	batchSize = int(unsafe.Sizeof(Batch{}))
)

// Size returns about how many bytes of memory the events need.
func (b *Batch) Size() int {
	return len(b.arena) + len(b.rows)*rowSize + len(b.fields)*fieldSize + len(b.runs)*runSize + len(b.links)*linkSize
}

// Footprint returns about how many bytes of memory the batch holds, used or not.
func (b *Batch) Footprint() int {
	return batchSize + cap(b.arena) + (cap(b.rows)+cap(b.mark.rows))*rowSize +
		cap(b.fields)*fieldSize + cap(b.runs)*runSize + cap(b.mark.parts)*partSize + cap(b.links)*linkSize
}

// Reset empties the batch and keeps its memory. All that it has lent becomes invalid.
func (b *Batch) Reset() {
	clear(b.positions)
	b.arena, b.rows, b.fields = b.arena[:0], b.rows[:0], b.fields[:0]
	b.runs, b.links, b.positions = b.runs[:0], b.links[:0], b.positions[:0]
	b.mark.reset()
}

// CopyFrom makes the batch a copy of src, positions included.
func (b *Batch) CopyFrom(src *Batch) {
	b.Reset()
	b.arena = append(b.arena, src.arena...)
	b.rows = append(b.rows, src.rows...)
	b.fields = append(b.fields, src.fields...)
	b.runs = append(b.runs, src.runs...)
	b.links = append(b.links, src.links...)
	b.positions = append(b.positions, src.positions...)
}

// AppendFrom appends copies of the events from..to-1 of another batch. It copies only what those
// events show: bytes that were dropped or overwritten stay behind, and so do the positions.
func (b *Batch) AppendFrom(src *Batch, from, to int) {
	for i := from; i < to; i++ {
		r := src.rows[i]
		if i == from || r.run != src.rows[i-1].run {
			copied := src.runs[r.run]
			copied.fields = b.copyCommon(src, src.rows[i:to])
			b.runs = append(b.runs, copied)
		}
		r.run = uint32(len(b.runs) - 1)
		r.body = b.store(src.bytes(r.body))
		r.key = b.store(src.bytes(r.key))
		r.fields = b.copyFields(src, r.fields)
		b.rows = append(b.rows, r)
		b.copyLink(src, i)
	}
}

// Append appends a copy of an event of another batch, and returns the copy. Like AppendFrom, it copies
// only what the event shows.
func (b *Batch) Append(e Event) Event {
	src, r := e.b, *e.row()
	if !b.continues(e) {
		copied := *e.run()
		copied.fields = b.copyCommon(src, src.rows[e.i:e.i+1])
		b.runs = append(b.runs, copied)
	}
	r.run, r.flags = uint32(len(b.runs)-1), r.flags&^(dropped|failed|isPart)
	r.body = b.store(src.bytes(r.body))
	r.key = b.store(src.bytes(r.key))
	r.fields = b.copyFields(src, r.fields)
	b.rows = append(b.rows, r)
	b.copyLink(src, e.i)
	return Event{b, len(b.rows) - 1}
}

// continues reports whether the last run has just what e has of its own run.
func (b *Batch) continues(e Event) bool {
	if len(b.runs) == 0 {
		return false
	}
	last, in := &b.runs[len(b.runs)-1], e.run()
	if last.read != in.read || last.log != in.log || last.stream != in.stream || last.fields.n != in.fields.n {
		return false
	}
	theirs := e.b.table(in.fields)
	for i, f := range b.table(last.fields) {
		if b.value(&f) != e.b.value(&theirs[i]) || view(b.bytes(f.name)) != view(e.b.bytes(theirs[i].name)) {
			return false
		}
	}
	return true
}

func (b *Batch) bytes(s span) []byte {
	end := s.at + s.n
	return b.arena[s.at:end:end]
}

// store puts p in the arena. Bytes in the arena never change, so a part of it (a field that was cut
// from a body) is shared, not copied.
func (b *Batch) store(p []byte) span {
	if len(p) == 0 {
		return span{}
	}
	at := uintptr(unsafe.Pointer(&p[0])) - uintptr(unsafe.Pointer(unsafe.SliceData(b.arena)))
	if at < uintptr(len(b.arena)) {
		return span{uint32(at), uint32(len(p))}
	}
	return b.extend(p)
}

// extend copies p to the end of the arena.
func (b *Batch) extend(p []byte) span {
	s := spanOf(len(b.arena), len(p))
	b.arena = append(b.arena, p...)
	return s
}

// spanOf panics rather than wrap around, which would lend one event the bytes of another.
func spanOf(at, n int) span {
	if uint64(at)+uint64(n) > math.MaxUint32 {
		panic("a batch cannot hold more than 4 GiB")
	}
	return span{uint32(at), uint32(n)}
}

// view and viewBytes convert without copying. The result is only read, and not kept.
func view(p []byte) string      { return unsafe.String(unsafe.SliceData(p), len(p)) }
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
