package replace

import "github.com/millrace-io/millrace/event"

// In this file, secret says that a value is under a name such as password.

func (p *processor) isSecret(name []byte) bool { return p.masker != nil && p.masker.IsSecretName(name) }

// textOf lends a string's or a number's text until the next call. A card number may have been parsed as an int.
func (p *processor) textOf(v event.Value) (_ []byte, ok bool) {
	if kind := v.Kind(); kind != event.KindInt && kind != event.KindFloat {
		return v.Bytes(), kind == event.KindString
	}
	p.number = v.AppendTo(p.number[:0])
	return p.number, true
}

// lookAt shows the masker a name and all that is under it, and reports whether there is anything to mask.
func (p *processor) lookAt(name []byte, v event.Value, secret bool) (found bool) {
	found, secret = p.masker.Look(name), secret || p.isSecret(name)
	if text, ok := p.textOf(v); ok {
		return secret && p.masker.Learn(text) || p.masker.Look(text) || found
	}
	for _, item := range v.Items() {
		found = p.lookAt(nil, item, secret) || found
	}
	for key, item := range v.Members() {
		found = p.lookAt(key, item, secret) || found
	}
	return found
}

// name masks a field's name, as in an object whose keys are addresses. A pattern or a text leaves names alone.
func (p *processor) name(name []byte) (_ []byte, changed bool) {
	if p.masker == nil {
		return name, false
	}
	start := len(p.texts)
	if p.texts, changed = p.masker.AppendName(p.texts, name); !changed {
		return name, false
	}
	return p.texts[start:], true
}

// value returns v as it is to be. A list or an object is also added to whatever is open in the builder.
func (p *processor) value(v event.Value, secret bool) (_ event.Value, changed bool) {
	switch v.Kind() {
	case event.KindList:
		p.builder.OpenList()
		for _, item := range v.Items() {
			changed = p.addItem(item, secret) || changed
		}
		return p.builder.Close(), changed
	case event.KindObject:
		p.builder.OpenObject()
		for key, item := range v.Members() {
			name, renamed := p.name(key)
			p.builder.Key(name)
			changed = p.addItem(item, secret || p.isSecret(key)) || renamed || changed
		}
		return p.builder.Close(), changed
	default:
		return p.scalar(v, secret)
	}
}

func (p *processor) addItem(item event.Value, secret bool) (changed bool) {
	item, changed = p.value(item, secret)
	if kind := item.Kind(); kind != event.KindList && kind != event.KindObject {
		p.builder.Add(item)
	}
	return changed
}

func (p *processor) scalar(v event.Value, secret bool) (_ event.Value, changed bool) {
	text, ok := p.textOf(v)
	switch {
	case !ok:
		return v, false
	case secret && p.masker.Learn(text):
		return event.Bytes(p.masker.Token()), true
	}
	if text, changed = p.text(text); changed {
		v = event.Bytes(text)
	}
	return v, changed
}
