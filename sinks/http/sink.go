package http

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/version"
)

// maxRoute bounds a URL and headers together. Servers allow less.
const maxRoute = 64 << 10

// A route is a URL and headers, and the events of a batch that have them.
type route struct {
	url    *url.URL
	header http.Header
	events []int
}

type sink struct {
	*Settings
	client *client
	header http.Header // what the settings' headers are laid over
	escape component.Escape
	varies bool // whether events may differ in their routes
	// tooLarge is the least size of a body that was refused for its size alone.
	tooLarge int

	key, body []byte
	rejected  component.Rejected
}

func open(_ context.Context, s *Settings, env component.Env) (component.Sink, error) {
	c, err := newClient(s, env.Report)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {s.contentType()}, "User-Agent": {"millrace/" + version.Short()}}
	return &sink{
		Settings: s, client: c, header: header, escape: escapeFor(s.contentType()),
		varies: len(s.routeReads()) > 0, tooLarge: math.MaxInt,
	}, nil
}

func (s *sink) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	s.rejected = nil
	send := s.sendTogether
	if s.Body != nil {
		send = s.sendEach
	}
	for _, r := range s.routes(b) {
		if err := send(ctx, b, r, r.events); err != nil {
			return nil, err
		}
	}
	if len(s.rejected) == 0 {
		return nil, nil
	}
	slices.SortFunc(s.rejected, func(a, b event.Failure) int { return a.Index - b.Index })
	return nil, s.rejected
}

// Render implements component.Renderer.
func (s *Settings) Render(dst []byte, e event.Event) ([]byte, error) {
	if err := (&sink{Settings: s}).makeKey(e); err != nil {
		return nil, err
	}
	if s.Body == nil {
		return s.encoding().Append(dst, e), nil
	}
	dst, err := s.Body.AppendEscaped(dst, e, s.Timezone.Location(), escapeFor(s.contentType()))
	if err != nil {
		return nil, fmt.Errorf("make the body: %w", err)
	}
	return dst, nil
}

func (s *sink) Close(context.Context) error {
	s.client.disconnect()
	return nil
}

func (s *sink) reject(i int, err error) {
	s.rejected = append(s.rejected, event.Failure{Index: i, Err: err})
}

// routes sorts a batch's events by their URLs and headers, and rejects those for which there are none.
func (s *sink) routes(b *event.Batch) (routes []*route) {
	known := map[string]*route{}
	var r *route
	for i := range b.Len() {
		if r == nil || s.varies {
			err := s.makeKey(b.At(i))
			if r = known[string(s.key)]; err == nil && r == nil {
				if r, err = s.newRoute(string(s.key)); err == nil {
					known[string(s.key)], routes = r, append(routes, r)
				}
			}
			if err != nil {
				s.reject(i, err)
				continue
			}
		}
		r.events = append(r.events, i)
	}
	return routes
}

// makeKey joins the rest of the URL and the headers' values with newlines, which none of them can hold.
func (s *sink) makeKey(e event.Event) (err error) {
	zone := s.Timezone.Location()
	if s.key, err = s.URL.rest.AppendEscaped(s.key[:0], e, zone, escapeURL); err != nil {
		return fmt.Errorf("make the URL: %w", err)
	}
	for i := range s.Headers {
		h := &s.Headers[i]
		if s.key, err = h.Value.AppendEscaped(append(s.key, '\n'), e, zone, escapeHeader); err != nil {
			return fmt.Errorf("make the header %s: %w", h.Key, err)
		}
	}
	if len(s.key) > maxRoute {
		return fmt.Errorf("the URL and the headers have more than %d bytes", maxRoute)
	}
	return nil
}

func (s *sink) newRoute(key string) (*route, error) {
	values := strings.Split(key, "\n")
	u, err := s.URL.with(values[0])
	r := &route{url: u, header: s.header.Clone()}
	for i, h := range s.Headers {
		r.header.Set(h.Key, values[1+i])
	}
	return r, err
}

func (s *sink) sendEach(ctx context.Context, b *event.Batch, r *route, events []int) (err error) {
	for _, i := range events {
		if s.body, err = s.Body.AppendEscaped(s.body[:0], b.At(i), s.Timezone.Location(), s.escape); err != nil {
			s.reject(i, fmt.Errorf("make the body: %w", err))
			continue
		}
		err = s.client.deliver(ctx, r, s.body)
		if _, refused := errors.AsType[*refusal](err); refused {
			s.reject(i, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// sendTogether sends events in one request, and halves one that is refused until the bad ones are alone.
func (s *sink) sendTogether(ctx context.Context, b *event.Batch, r *route, events []int) error {
	s.encode(b, events)
	size, status := len(s.body), 0
	if size < s.tooLarge || len(events) == 1 {
		err := s.client.deliver(ctx, r, s.body)
		refused, is := errors.AsType[*refusal](err)
		if !is {
			return err
		}
		if len(events) == 1 {
			s.reject(events[0], err)
			return nil
		}
		status = refused.status
	}
	before := len(s.rejected)
	for half := range slices.Chunk(events, (len(events)+1)/2) {
		if err := s.sendTogether(ctx, b, r, half); err != nil {
			return err
		}
	}
	if status == http.StatusRequestEntityTooLarge && len(s.rejected) == before {
		s.tooLarge = min(s.tooLarge, size)
	}
	return nil
}

func (s *sink) encode(b *event.Batch, events []int) {
	body, after, encoding := s.body[:0], byte('\n'), s.encoding()
	if s.Format == jsonArray {
		body, after = append(body, '['), ','
	}
	for _, i := range events {
		body = append(encoding.Append(body, b.At(i)), after)
	}
	if s.Format == jsonArray {
		body[len(body)-1] = ']'
	}
	s.body = body
}
