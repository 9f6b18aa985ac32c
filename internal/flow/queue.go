package flow

import (
	"slices"
	"sync"
)

// queue holds a crew's jobs. A job for one worker comes before those for any. Of each lane only the oldest job
// is on offer, so a slow key holds up one worker and its own later events, and nothing else.
type queue struct {
	mu      sync.Mutex
	arrived sync.Cond
	own     [][]job
	ready   []job
	behind  map[uint64][]job // has each lane of which a job is ready or running
	closed  bool
}

func (q *queue) init(workers int) {
	q.arrived.L, q.own, q.behind = &q.mu, make([][]job, workers), map[uint64][]job{}
}

func (q *queue) put(jobs ...job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, j := range jobs {
		switch waiting, busy := q.behind[j.lane]; {
		case j.worker != anyWorker:
			q.own[j.worker] = append(q.own[j.worker], j)
		case busy:
			q.behind[j.lane] = append(waiting, j)
		default:
			if q.ready = append(q.ready, j); j.lane != 0 {
				q.behind[j.lane] = nil
			}
		}
	}
	q.arrived.Broadcast()
}

// next waits for a worker's next job, once it has finished one of a lane, or of none. It reports false after close.
func (q *queue) next(worker int, finished uint64) (job, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if waiting := q.behind[finished]; len(waiting) > 0 {
		q.ready = append(q.ready, pop(&waiting))
		q.behind[finished] = waiting
		q.arrived.Signal()
	} else {
		delete(q.behind, finished)
	}
	for ; !q.closed; q.arrived.Wait() {
		if len(q.own[worker]) > 0 {
			return pop(&q.own[worker]), true
		}
		if len(q.ready) > 0 {
			return pop(&q.ready), true
		}
	}
	return job{}, false
}

// takeOwn takes those of a worker's own jobs that are wanted.
func (q *queue) takeOwn(worker int, wanted func(job) bool) (taken []job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.own[worker] = slices.DeleteFunc(q.own[worker], func(j job) bool {
		if wanted(j) {
			taken = append(taken, j)
		}
		return wanted(j)
	})
	return taken
}

func pop(jobs *[]job) (first job) {
	first, (*jobs)[0], *jobs = (*jobs)[0], job{}, (*jobs)[1:]
	return first
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.arrived.Broadcast()
}
