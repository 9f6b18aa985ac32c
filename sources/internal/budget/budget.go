// Package budget bounds the memory of the requests that a source is receiving.
package budget

import (
	"container/list"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	firstBuffer = 2 << 10
	// slowAfter is how long a body may take to arrive before it has to give way to others.
	slowAfter = time.Second
)

// Budget bounds the memory of the bodies that are arriving or waiting. A body is charged as it arrives,
// so a length that it claims reserves nothing.
type Budget struct {
	mu       sync.Mutex
	left     int
	arriving list.List // of *Upload, oldest first
}

// An Upload is one body.
type Upload struct {
	Data []byte

	budget    *Budget
	began     time.Time
	interrupt func()
	// These are guarded by the budget's lock.
	place   *list.Element // in arriving
	charged int
	evicted bool
}

// New returns a budget of so many bytes.
func New(size int) *Budget { return &Budget{left: size} }

// Left returns how many bytes are not taken.
func (b *Budget) Left() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.left
}

// Begin starts an upload, which the caller must Free. interrupt makes its reader fail.
func (b *Budget) Begin(interrupt func()) *Upload {
	u := &Upload{budget: b, began: time.Now(), interrupt: interrupt}
	b.mu.Lock()
	defer b.mu.Unlock()
	u.place = b.arriving.PushBack(u)
	return u
}

// ErrNoMemory is that of an upload which has found no room.
var ErrNoMemory = errors.New("the budget is used up")

// Fill reads to the end, or to one byte more than most.
func (u *Upload) Fill(from io.Reader, most int) error {
	for len(u.Data) <= most {
		if len(u.Data) == cap(u.Data) {
			size := min(max(4*cap(u.Data), firstBuffer), most+1)
			if !u.charge(size - cap(u.Data)) {
				return ErrNoMemory
			}
			u.Data = append(make([]byte, 0, size), u.Data...)
		}
		n, err := from.Read(u.Data[len(u.Data):cap(u.Data)])
		if u.Data = u.Data[:len(u.Data)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// charge takes memory, if need be from slow uploads that began earlier.
func (u *Upload) charge(size int) bool {
	b := u.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	for !u.evicted && b.left < size {
		oldest := b.arriving.Front().Value.(*Upload)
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

// Arrived ends the time in which the upload can be evicted, and reports whether it was.
func (u *Upload) Arrived() (evicted bool) {
	u.budget.mu.Lock()
	defer u.budget.mu.Unlock()
	if !u.evicted {
		u.budget.arriving.Remove(u.place)
	}
	return u.evicted
}

// Free gives the memory back.
func (u *Upload) Free() {
	u.budget.mu.Lock()
	defer u.budget.mu.Unlock()
	u.budget.left += u.charged
	u.Data, u.charged = nil, 0
}
