package event

// SetRow makes the event a row: after each processor or bolt, its body becomes its fields as a JSON object.
// SetBody ends that.
func (e Event) SetRow() { e.row().flags |= isRow | parsed }

// IsRow reports whether the event is a row.
func (e Event) IsRow() bool { return e.row().flags&isRow != 0 }

func (e Event) renderRow() {
	b := e.b
	start := len(b.arena)
	text := b.arena
	for name, v := range e.Fields() {
		text = v.AppendJSON(append(appendQuoted(append(text, ','), name), ':'))
	}
	if len(text) == start {
		text = append(text, ',')
	}
	text[start] = '{'
	text = append(text, '}')
	e.row().body = spanOf(start, len(text)-start)
	b.arena = text
}
