package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/browse"
)

const (
	// Polls have places of their own, so that pages which follow quiet topics never shut out a search.
	maxReads = 4
	maxPolls = 16
	// queueTime is how long a request waits for a place.
	queueTime = 2 * time.Second
	// readTime is for a read that Kafka leaves unanswered, beyond the poll's own wait.
	readTime = 30 * time.Second
)

func (a *api) messages(r *http.Request) (any, error) {
	q, err := parseQuery(r.PathValue("topic"), r.URL.RawQuery)
	if err != nil {
		return nil, err
	}
	places := a.reads
	if q.Wait > 0 {
		places = a.polls
	}
	return read(r, places, q.Wait, func(ctx context.Context) (any, error) { return browse.Read(ctx, a.client, q) })
}

func (a *api) message(r *http.Request) (any, error) {
	partition, badPartition := number("partition", r.PathValue("partition"), 32)
	offset, badOffset := number("offset", r.PathValue("offset"), 64)
	if err := errors.Join(badPartition, badOffset); err != nil {
		return nil, err
	}
	return read(r, a.reads, 0, func(ctx context.Context) (any, error) {
		return browse.Get(ctx, a.client, r.PathValue("topic"), int32(partition), offset)
	})
}

// read calls the browser, once there is a place for that.
func read(r *http.Request, places chan struct{}, wait time.Duration, call func(context.Context) (any, error)) (any, error) {
	if err := kafka.CheckTopic(r.PathValue("topic")); err != nil {
		return nil, refusal{err, http.StatusNotFound}
	}
	select {
	case places <- struct{}{}:
		context.AfterFunc(r.Context(), func() { <-places }) // the answer takes memory until it is written
	case <-time.After(queueTime):
		return nil, refuse(http.StatusTooManyRequests, "the console is reading messages for %d other requests: try again", cap(places))
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	ctx, cancel := context.WithTimeout(r.Context(), wait+readTime)
	defer cancel()
	answer, err := call(ctx)
	switch {
	case errors.Is(err, browse.ErrInvalid):
		err = refusal{err, http.StatusBadRequest}
	case errors.Is(err, browse.ErrNotFound):
		err = refusal{err, http.StatusNotFound}
	case errors.Is(err, sarama.ErrTopicAuthorizationFailed):
		err = forbidden("topic", r.PathValue("topic"), "Read")
	}
	return answer, err
}

// parseQuery takes an empty parameter for an absent one, as a form sends it. The browser checks the rest.
func parseQuery(topic, raw string) (browse.Query, error) {
	values, err := url.ParseQuery(raw)
	q := browse.Query{Topic: topic, From: browse.From(values.Get("from")), Cursor: values.Get("cursor"), Search: values.Get("search")}
	if err != nil {
		return q, refusal{err, http.StatusBadRequest}
	}
	for name := range values {
		if text := values.Get(name); text != "" {
			if err := setParameter(&q, name, text); err != nil {
				return q, err
			}
		}
	}
	if q.From == "" && values.Get("offset") != "" && values.Get("time") != "" {
		return q, refuse(http.StatusBadRequest, "give either offset or time")
	}
	for _, from := range []browse.From{browse.AtOffset, browse.AtTime} {
		given := values.Get(string(from)) != ""
		if q.From == "" && given {
			q.From = from
		} else if q.From == from && !given && q.Cursor == "" {
			return q, refuse(http.StatusBadRequest, "from=%s needs the parameter %s", from, from)
		}
	}
	return q, nil
}

func setParameter(q *browse.Query, name, text string) error {
	switch name {
	case "partition":
		n, err := number(name, text, 32)
		q.Partition = new(int32(n))
		return err
	case "offset":
		n, err := number(name, text, 64)
		q.Offset = n
		return err
	case "limit":
		var err error
		if q.Limit, err = strconv.Atoi(text); err != nil || q.Limit < 1 || q.Limit > browse.MaxLimit {
			return refuse(http.StatusBadRequest, "limit takes a number from 1 to %d, not %.40q", browse.MaxLimit, text)
		}
	case "wait":
		seconds, err := strconv.ParseFloat(text, 64)
		if inRange := seconds >= 0 && seconds <= browse.MaxWait.Seconds(); err != nil || !inRange {
			return refuse(http.StatusBadRequest, "wait takes seconds from 0 to %g, not %.40q", browse.MaxWait.Seconds(), text)
		}
		q.Wait = time.Duration(seconds * float64(time.Second))
	case "time":
		if q.Time.UnmarshalText([]byte(text)) != nil {
			return refuse(http.StatusBadRequest, "time takes RFC 3339, like 2026-03-01T12:00:00Z with any + written as %%2B, not %.40q", text)
		}
	default:
		if !slices.Contains([]string{"from", "cursor", "search"}, name) {
			return refuse(http.StatusBadRequest, "there is no parameter %.40q: see /api/openapi.json", name)
		}
	}
	return nil
}

func number(name, text string, bits int) (int64, error) {
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil || n < 0 {
		return 0, refuse(http.StatusBadRequest, "%s takes a whole number from 0 up, not %.40q", name, text)
	}
	return n, nil
}
