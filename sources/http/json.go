package http

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/millrace-io/millrace/event"
)

// maxFlumeHeaders is what parse allows of top-level fields, as each one that is set searches the others.
const maxFlumeHeaders = 1024

var flumeBody, flumeHeaders = event.Field("body"), event.Field("headers")

// addJSON makes an event of each object in a series of objects and arrays of objects.
func (d *decoder) addJSON(ctx context.Context, b *event.Batch, text []byte) *refusal {
	c := cutter{text: text, batch: b, limit: int(d.MaxEventSize)}
	if refused := d.parseObjects(ctx, &c); refused != nil {
		return refused
	}
	for _, array := range c.arrays {
		for i := array.from; i < array.to; i++ {
			unwrapFlume(b.At(i))
		}
	}
	return nil
}

func (d *decoder) parseObjects(ctx context.Context, c *cutter) *refusal {
	if refused := c.series(); refused != nil {
		return refused
	}
	b := c.batch
	if err := d.parser.Process(ctx, b); err != nil {
		return notTaken(err.Error())
	}
	if failures := b.Failures(); len(failures) > 0 {
		c.at = int(b.At(failures[0].Index).Origin().Start)
		return c.refuse(http.StatusBadRequest, "the object there is refused: "+failures[0].Err.Error())
	}
	return nil
}

// unwrapFlume makes a body and fields of an object that has nothing but the two members of Flume's.
func unwrapFlume(e event.Event) {
	body, headers := e.Get(flumeBody), e.Get(flumeHeaders)
	hasBody, hasHeaders := body.Kind() == event.KindString, headers.Kind() == event.KindObject
	if !hasBody && !hasHeaders || !hasBody && !body.IsNull() || !hasHeaders && !headers.IsNull() {
		return
	}
	for name := range e.Fields() {
		if string(name) != "body" && string(name) != "headers" {
			return
		}
	}
	count := 0
	for range headers.Members() {
		if count++; count > maxFlumeHeaders {
			return
		}
	}
	e.Delete(flumeBody)
	e.Delete(flumeHeaders)
	e.SetBody(body.Bytes())
	e.SetParsed(false)
	for name, v := range headers.Members() {
		e.SetField(name, v)
	}
}

// cutter finds where objects begin and end, and adds each as a body. What is inside is left to the parser.
type cutter struct {
	text    []byte
	at      int
	batch   *event.Batch
	limit   int
	arrays  []struct{ from, to int } // the events that were in arrays
	compact bytes.Buffer
}

func (c *cutter) refuse(status int, problem string) *refusal {
	return refuse(status, "at byte %d, on line %d: %s", c.at+1, 1+bytes.Count(c.text[:c.at], []byte("\n")), problem)
}

// more skips white space, and reports whether anything follows.
func (c *cutter) more() bool {
	for ; c.at < len(c.text); c.at++ {
		if b := c.text[c.at]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return true
		}
	}
	return false
}

func (c *cutter) skip(b byte) bool {
	if !c.more() || c.text[c.at] != b {
		return false
	}
	c.at++
	return true
}

func (c *cutter) series() (refused *refusal) {
	for refused == nil && c.more() {
		if c.skip('[') {
			refused = c.array()
		} else {
			refused = c.object()
		}
	}
	return refused
}

func (c *cutter) array() *refusal {
	if c.skip(']') {
		return nil
	}
	for from := c.batch.Len(); ; {
		if refused := c.object(); refused != nil {
			return refused
		}
		if c.skip(']') {
			c.arrays = append(c.arrays, struct{ from, to int }{from, c.batch.Len()})
			return nil
		}
		if !c.skip(',') {
			return c.refuse(http.StatusBadRequest, "expected a comma or ]")
		}
	}
}

func (c *cutter) object() *refusal {
	if !c.more() || c.text[c.at] != '{' {
		return c.refuse(http.StatusBadRequest, "expected a JSON object; send other text as text/plain")
	}
	size := objectSize(c.text[c.at:])
	switch {
	case size < 0:
		return c.refuse(http.StatusBadRequest, "the object is not closed")
	case size > c.limit:
		return c.refuse(http.StatusRequestEntityTooLarge, "the object is larger than max_event_size")
	case c.batch.Len() == maxEvents:
		return tooMany()
	}
	body := c.text[c.at : c.at+size]
	// A body of several lines would be several events to whatever reads lines further on.
	if c.compact.Reset(); bytes.IndexByte(body, '\n') >= 0 && json.Compact(&c.compact, body) == nil {
		body = c.compact.Bytes()
	}
	c.batch.Add(body, int64(c.at), int64(c.at+size))
	c.at += size
	return nil
}

// objectSize returns the length of the object that text starts with, or -1 if it does not end.
func objectSize(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		}
	}
	return -1
}
