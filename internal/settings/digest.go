package settings

import (
	"crypto/sha256"
	"fmt"
	"io"
	"reflect"
)

// Digest sums up what a mapping says, or inherits, about the settings of the struct that target points to.
func (d *Decoder) Digest(n *Node, target any) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", d.Dir)
	for _, f := range Fields(reflect.TypeOf(target).Elem()) {
		p, written := lookup(n, f)
		if !written && f.Inherit {
			p, written = lookup(d.Root, f)
		}
		if written {
			p.key.spell(sum)
			p.value.spell(sum)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// spell writes a value in a form that has no places, comments or aliases.
func (n *Node) spell(w io.Writer) {
	fmt.Fprintf(w, "(%d %t %q", n.shape, n.quoted, n.text)
	for _, item := range n.items {
		item.spell(w)
	}
	for _, p := range n.pairs {
		p.key.spell(w)
		p.value.spell(w)
	}
	fmt.Fprint(w, ")")
}
