// Package keys has what bolts do with the keys that component.AppendKey makes.
package keys

import (
	"crypto/sha256"

	"github.com/millrace-io/millrace/event"
)

const digestSize = 16

// Shorten replaces a long key by 128 bits of its hash, in place. A key that stays is shorter than any hash,
// so the two never meet. The result is stored, so it must never change.
func Shorten(key []byte) []byte {
	if len(key) < digestSize {
		return key
	}
	sum := sha256.Sum256(key)
	return append(key[:0], sum[:digestSize]...)
}

// AppendText appends a key's values as a record's key: one value as its text, and several as a JSON list.
func AppendText(dst []byte, values []event.Value) []byte {
	if len(values) == 1 {
		if values[0].IsNull() {
			return append(dst, "null"...)
		}
		return values[0].AppendTo(dst)
	}
	dst = append(dst, '[')
	for i, v := range values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = v.AppendJSON(dst)
	}
	return append(dst, ']')
}

// Roots returns the top-level fields that paths read, for a component.FieldUse.
func Roots(paths []event.Path) (roots []string) {
	for _, p := range paths {
		roots = append(roots, p.Root())
	}
	return roots
}
