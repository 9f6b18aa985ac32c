package event

// Link lends the engine's note of which event came before this one on its way to a sink that keeps an
// audit. It is empty for any other event.
func (e Event) Link() []byte {
	if e.i >= len(e.b.links) {
		return nil
	}
	return e.b.bytes(e.b.links[e.i])
}

// SetLink is for the engine, once no processor will see the batch again. Copies of the event keep it.
func (e Event) SetLink(link []byte) { e.b.putLink(e.i, e.b.store(link)) }

func (b *Batch) putLink(i int, link span) {
	for len(b.links) <= i {
		b.links = append(b.links, span{})
	}
	b.links[i] = link
}

// copyLink gives the last event the link of another batch's event.
func (b *Batch) copyLink(src *Batch, i int) {
	if i < len(src.links) {
		b.putLink(len(b.rows)-1, b.store(src.bytes(src.links[i])))
	}
}

// sweepLinks removes the links of the dropped events.
func (b *Batch) sweepLinks() {
	kept := b.links[:0]
	for i, link := range b.links {
		if b.rows[i].flags&dropped == 0 {
			kept = append(kept, link)
		}
	}
	b.links = kept
}
