package http

import (
	"container/list"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
)

const (
	firstBuffer = 2 << 10
	// slowAfter is how long a body may take to arrive before it has to give way to others.
	slowAfter = time.Second
)

// budget bounds the memory of the bodies that are arriving or waiting. A body is charged as it arrives,
// so a Content-Length reserves nothing.
type budget struct {
	mu       sync.Mutex
	left     int
	arriving list.List // of *upload, oldest first
}

// An upload is one body.
type upload struct {
	data []byte

	budget    *budget
	began     time.Time
	interrupt func()
	// These are guarded by the budget's lock.
	place   *list.Element // in arriving
	charged int
	evicted bool
}

func newBudget(size int) *budget { return &budget{left: size} }

// read returns a request's whole body, which the caller must free.
func (b *budget) read(w http.ResponseWriter, req *http.Request, limit component.Size) (*upload, *refusal) {
	if req.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	most := int(limit)
	if req.ContentLength >= 0 {
		most = int(req.ContentLength)
	}
	u := b.begin(func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
	err := u.fill(req.Body, most)
	var refused *refusal
	switch evicted := u.arrived(); {
	case evicted:
		w.Header().Set("Connection", "close") // it can read no more
		refused = notTaken("the body comes slowly, and others need its memory")
	case errors.Is(err, errNoMemory):
		refused = notTaken("too many requests are waiting")
	case errors.Is(err, os.ErrDeadlineExceeded):
		refused = notTaken("the body has not come within " + readTimeout.String())
	case err != nil:
		refused = refuse(http.StatusBadRequest, "the body is not whole: %v", err)
	case len(u.data) > most:
		refused = tooLarge(limit)
	default:
		return u, nil
	}
	u.free()
	return nil, refused
}

func tooLarge(limit component.Size) *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "the body is larger than max_request_size (%s): send it in parts", limit)
}

func (b *budget) begin(interrupt func()) *upload {
	u := &upload{budget: b, began: time.Now(), interrupt: interrupt}
	b.mu.Lock()
	defer b.mu.Unlock()
	u.place = b.arriving.PushBack(u)
	return u
}

var errNoMemory = errors.New("the budget is used up")

// fill reads to the end, or to one byte more than most.
func (u *upload) fill(from io.Reader, most int) error {
	for len(u.data) <= most {
		if len(u.data) == cap(u.data) {
			size := min(max(4*cap(u.data), firstBuffer), most+1)
			if !u.charge(size - cap(u.data)) {
				return errNoMemory
			}
			u.data = append(make([]byte, 0, size), u.data...)
		}
		n, err := from.Read(u.data[len(u.data):cap(u.data)])
		if u.data = u.data[:len(u.data)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// charge takes memory, if need be from slow uploads that began earlier.
func (u *upload) charge(size int) bool {
	b := u.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	for !u.evicted && b.left < size {
		oldest := b.arriving.Front().Value.(*upload)
		if oldest == u || time.Since(oldest.began) < slowAfter {
			return false
		}
		b.arriving.Remove(oldest.place)
		b.left += oldest.charged
		oldest.charged, oldest.evicted = 0, true
		oldest.interrupt()
	}
	if !u.evicted {
		b.left, u.charged = b.left-size, u.charged+size
	}
	return !u.evicted
}

// arrived ends the time in which the upload can be evicted, and reports whether it was.
func (u *upload) arrived() (evicted bool) {
	u.budget.mu.Lock()
	defer u.budget.mu.Unlock()
	if !u.evicted {
		u.budget.arriving.Remove(u.place)
	}
	return u.evicted
}

func (u *upload) free() {
	u.budget.mu.Lock()
	defer u.budget.mu.Unlock()
	u.budget.left += u.charged
	u.data, u.charged = nil, 0
}
