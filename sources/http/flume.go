package http

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/millrace-io/millrace/event"
)

// addFlume makes events of an array of Flume's. They have no fields but their headers.
func (d *decoder) addFlume(ctx context.Context, b *event.Batch, text []byte) *refusal {
	c := cutter{text: text, batch: b, limit: int(d.MaxEventSize)}
	if c.more() && text[c.at] != '[' {
		return c.refuse(http.StatusBadRequest, `expected an array such as [{"headers":{"k":"v"},"body":"text"}]`)
	}
	if refused := d.parseObjects(ctx, &c); refused != nil {
		return refused
	}
	for i := range b.Len() {
		if err := takeFlume(b.At(i)); err != nil {
			c.at = int(b.At(i).Origin().Start)
			return c.refuse(http.StatusBadRequest, "the object there is refused: "+err.Error())
		}
	}
	return nil
}

// takeFlume makes text of numbers and booleans, and ignores other members than the two, as Flume does.
func takeFlume(e event.Event) error {
	body, headers, object := e.Get(flumeBody), e.Get(flumeHeaders), spelling{object: e.Body()}
	if nested(body) || !headers.IsNull() && headers.Kind() != event.KindObject {
		return errors.New("body must be text, and headers an object")
	}
	var others []string
	for name := range e.Fields() {
		if string(name) != "body" && string(name) != "headers" {
			others = append(others, string(name))
		}
	}
	for _, name := range others {
		e.Delete(event.Field(name))
	}
	e.Delete(flumeBody)
	e.Delete(flumeHeaders)
	count := 0
	for name, v := range headers.Members() {
		switch count++; {
		case count > maxFlumeHeaders:
			return fmt.Errorf("it has more than %d headers", maxFlumeHeaders)
		case nested(v):
			return fmt.Errorf("the header %.40q must be text", name)
		case v.Kind() == event.KindFloat:
			e.SetField(name, event.Bytes(object.read().headers[string(name)]))
		case v.Kind() == event.KindString:
			e.SetField(name, v)
		case !v.IsNull():
			e.SetField(name, event.String(v.String()))
		}
	}
	switch body.Kind() {
	case event.KindString, event.KindNull:
		e.SetBody(body.Bytes())
	default:
		e.SetBody(object.read().body)
	}
	e.SetParsed(false)
	return nil
}

func nested(v event.Value) bool { return v.Kind() == event.KindObject || v.Kind() == event.KindList }

// A spelling has an object's values as they were written, which for a number such as 1.50 the parser forgets.
type spelling struct {
	object  []byte // nil once it is read
	headers map[string]json.RawMessage
	body    json.RawMessage
}

func (s *spelling) read() *spelling {
	if s.object != nil {
		var members, headers map[string]json.RawMessage
		_ = json.Unmarshal(s.object, &members) // the parser has accepted it
		_ = json.Unmarshal(members["headers"], &headers)
		s.object, s.headers, s.body = nil, headers, members["body"]
	}
	return s
}

// addBlob makes one event of a request, whose bytes stay as they came.
func (d *decoder) addBlob(b *event.Batch, r *request) *refusal {
	query, err := url.ParseQuery(r.query)
	switch {
	case err != nil:
		return refuse(http.StatusBadRequest, "the query cannot be read: %v", err)
	case len(query) > maxFlumeHeaders:
		return refuse(http.StatusBadRequest, "the query has more than %d parameters", maxFlumeHeaders)
	case len(r.upload.Data) > int(d.MaxEventSize):
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than max_event_size")
	}
	e := b.Add(r.upload.Data, 0, int64(len(r.upload.Data)))
	if r.contentType != "" {
		e.SetField([]byte("Content-Type"), event.String(r.contentType))
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		e.SetField([]byte(name), event.String(query.Get(name)))
	}
	return nil
}
