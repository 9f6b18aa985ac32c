package event

import "time"

// Event is a handle on one event of a batch: a body, an optional key, a time and typed fields.
type Event struct {
	b *Batch
	i int
}

func (e Event) row() *row { return &e.b.rows[e.i] }
func (e Event) run() *run { return &e.b.runs[e.row().run] }

// Body lends the event's bytes: for a log file, a line without its line ending.
func (e Event) Body() []byte { return e.b.bytes(e.row().body) }

// SetBody replaces the body.
func (e Event) SetBody(body []byte) {
	r := e.row()
	r.body, r.flags = e.b.store(body), r.flags&^isRow
}

// Key lends the key. It is nil if there is none, which differs from an empty key.
func (e Event) Key() []byte {
	r := e.row()
	switch {
	case r.flags&hasKey == 0:
		return nil
	case r.key.n == 0:
		return []byte{}
	}
	return e.b.bytes(r.key)
}

// SetKey replaces the key. Nil removes it.
func (e Event) SetKey(key []byte) {
	r := e.row()
	r.key = e.b.store(key)
	r.flags &^= hasKey
	if key != nil {
		r.flags |= hasKey
	}
}

// Time returns when the event happened, in UTC.
func (e Event) Time() time.Time { return time.Unix(0, e.row().time).UTC() }

// SetTime sets when the event happened. A time that is not InRange becomes the nearest one that is.
func (e Event) SetTime(t time.Time) { e.row().time = nanos(t) }

// ReadTime returns when this process read the event, in UTC.
func (e Event) ReadTime() time.Time { return time.Unix(0, e.run().read).UTC() }

// Origin returns where the event came from.
func (e Event) Origin() Origin {
	r, in := e.row(), e.run()
	return Origin{Log: in.log, Stream: in.stream, Start: r.start, End: r.end}
}

// Parsed reports whether the fields stand for the body, so that the JSON form leaves the body out.
func (e Event) Parsed() bool { return e.row().flags&parsed != 0 }

// SetParsed records whether the fields stand for the body.
func (e Event) SetParsed(is bool) {
	r := e.row()
	r.flags &^= parsed
	if is {
		r.flags |= parsed
	}
}

// Index returns the event's place in its batch.
func (e Event) Index() int { return e.i }

// Dropped reports whether Drop was called.
func (e Event) Dropped() bool { return e.row().flags&dropped != 0 }

// Drop discards the event on purpose. It keeps its index until the processor returns.
func (e Event) Drop() { e.row().flags |= dropped }
