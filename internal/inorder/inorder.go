// Package inorder turns work that ends in any order into confirmations in the order it began.
package inorder

import "sync"

// Queue orders confirmations. The zero Queue is ready for use, from any goroutine.
type Queue struct {
	mu         sync.Mutex
	head, tail *entry
}

type entry struct {
	confirm func()
	ended   bool
	next    *entry
}

// Begin notes a piece of work, and returns the function to call at its end. confirm is called once
// this piece and all before it have ended. It must not block or use the Queue.
func (q *Queue) Begin(confirm func()) (end func()) {
	e := &entry{confirm: confirm}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head == nil {
		q.head = e
	} else {
		q.tail.next = e
	}
	q.tail = e
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		for e.ended = true; q.head != nil && q.head.ended; q.head = q.head.next {
			q.head.confirm()
		}
	}
}
