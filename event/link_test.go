package event

import (
	"strconv"
	"testing"
	"time"
)

func TestLinksStayWithTheirEvents(t *testing.T) {
	var b Batch
	for i := range 8 {
		if i%3 == 0 {
			b.Begin("log", strconv.Itoa(i), time.Now())
		}
		if e := b.Add([]byte(strconv.Itoa(i)), 0, 0); i%2 == 1 && i < 7 {
			e.SetLink([]byte("link " + strconv.Itoa(i)))
		}
	}
	for name, derive := range map[string]func(*Batch){
		"CopyFrom":   func(c *Batch) { c.CopyFrom(&b) },
		"AppendFrom": func(c *Batch) { c.AppendFrom(&b, 6, 8); c.AppendFrom(&b, 1, 6) },
		"Append":     func(c *Batch) { c.Append(b.At(7)); c.Append(b.At(3)) },
		"Sweep":      func(c *Batch) { c.CopyFrom(&b); c.At(1).Drop(); c.At(2).Drop(); c.Sweep() },
		"Reset":      func(c *Batch) { c.CopyFrom(&b); c.Reset(); c.Add([]byte("0"), 0, 0); c.Add([]byte("2"), 0, 0) },
		"DecodeEvents": func(c *Batch) {
			c.CopyFrom(&b)
			c.At(0).Drop()
			data, _ := c.AppendEvents(nil)
			_ = c.DecodeEvents(data)
		},
	} {
		var c Batch
		if derive(&c); c.Len() == 0 {
			t.Errorf("%s gives no events", name)
		}
		for i := range c.Len() {
			body, want := string(c.At(i).Body()), ""
			if body == "1" || body == "3" || body == "5" {
				want = "link " + body
			}
			if got := string(c.At(i).Link()); got != want {
				t.Errorf("after %s, event %s has the link %q", name, body, got)
			}
		}
	}
}
