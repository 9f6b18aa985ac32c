package http

import (
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/budget"
)

// readBody returns a request's whole body, which the caller must free.
func readBody(b *budget.Budget, w http.ResponseWriter, req *http.Request, limit component.Size) (*budget.Upload, *refusal) {
	if req.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	most := int(limit)
	if req.ContentLength >= 0 {
		most = int(req.ContentLength)
	}
	u := b.Begin(func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	err := u.Fill(req.Body, most)
	var refused *refusal
	switch evicted := u.Arrived(); {
	case evicted:
		w.Header().Set("Connection", "close") // it can read no more
		refused = notTaken("the body comes slowly, and others need its memory")
	case errors.Is(err, budget.ErrNoMemory):
		refused = notTaken("too many requests are waiting")
	case errors.Is(err, os.ErrDeadlineExceeded):
		refused = notTaken("the body has not come within " + readTimeout.String())
	case err != nil:
		refused = refuse(http.StatusBadRequest, "the body is not whole: %v", err)
	case len(u.Data) > most:
		refused = tooLarge(limit)
	default:
		return u, nil
	}
	u.Free()
	return nil, refused
}

func tooLarge(limit component.Size) *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "the body is larger than max_request_size (%s): send it in parts", limit)
}
