package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

const (
	// MaxLookBytes is the most to ask of one partition. A broker sends a larger batch all the same, alone.
	MaxLookBytes = 1 << 20
	// peekBytes is the most that one request asks for.
	peekBytes = 8 << 20
	// peekPatience is how long a broker may take over an answer that it has at hand.
	peekPatience = 10 * time.Second
)

// ErrNoBatch says that a leader has sent nothing for offsets before the partition's end.
var ErrNoBatch = errors.New("the broker has sent no batch")

// A Peeker looks into many partitions at once, over one connection to each leader. It joins no group and retries
// nothing, and a partition's failure is that partition's alone. It is for one goroutine.
type Peeker struct {
	ctx     context.Context
	client  *kafka.Client
	layouts map[string]kafka.Layout
	conns   map[string]*kafka.Conn
	failed  map[string]error // by address
	tap     tap
	unpacker
}

// NewPeeker returns a peeker for these topics that works until ctx is done.
func NewPeeker(ctx context.Context, client *kafka.Client, layouts map[string]kafka.Layout) *Peeker {
	k := &Peeker{ctx: ctx, client: client, layouts: layouts, conns: map[string]*kafka.Conn{}, failed: map[string]error{}}
	k.most = peekCeiling
	return k
}

// Close closes the connections.
func (k *Peeker) Close() {
	for _, conn := range k.conns {
		conn.Close()
	}
}

func (k *Peeker) leader(p partition) string {
	if leaders := k.layouts[p.Topic].Leaders; p.ID >= 0 && int(p.ID) < len(leaders) {
		return leaders[p.ID]
	}
	return ""
}

func (k *Peeker) conn(addr string) (*kafka.Conn, error) {
	if addr == "" {
		return nil, errors.New("a partition has no leader: bring its brokers back")
	}
	if k.conns[addr] == nil && k.failed[addr] == nil {
		k.conns[addr], k.failed[addr] = k.client.Dial(k.ctx, addr, peekPatience)
	}
	return k.conns[addr], k.failed[addr]
}

// Offsets returns the partitions' offsets at a timestamp, and one of the errors if it lacks some.
func (k *Peeker) Offsets(partitions []kafka.Partition, isolation sarama.IsolationLevel, timestamp int64) (offsets map[kafka.Partition]int64, problem error) {
	shares := map[string]map[partition]int64{}
	for _, p := range partitions {
		addr := k.leader(p)
		if shares[addr] == nil {
			shares[addr] = map[partition]int64{}
		}
		shares[addr][p] = timestamp
	}
	offsets = make(map[partition]int64, len(partitions))
	for addr, share := range shares {
		conn, err := k.conn(addr)
		if err == nil {
			var found map[partition]int64
			found, err = conn.Offsets(isolation, share)
			maps.Copy(offsets, found)
		}
		problem = cmp.Or(problem, err)
	}
	return offsets, problem
}

// A Look asks for about so many bytes of a partition, from an offset before its stable end.
type Look struct {
	kafka.Partition
	From  int64
	Bytes int
}

// A View is the answer to a Look. With neither batches nor an error, the look is to be repeated, with more bytes.
type View struct {
	// Batches are in order. The first may begin before the offset that was asked for.
	Batches []Batch
	// Bytes is how many were sent.
	Bytes int
	Err   error
}

// Peek lends visit the view of each look, with the look's index, until visit returns false. It does not wait for records.
func (k *Peeker) Peek(looks []Look, visit func(int, View) bool) {
	for addr, share := range k.byLeader(looks) {
		for len(share) > 0 {
			n, size := 1, looks[share[0]].Bytes
			for ; n < len(share) && size+looks[share[n]].Bytes <= peekBytes; n++ {
				size += looks[share[n]].Bytes
			}
			resp, err := k.fetch(addr, lookRequest(looks, share[:n], peekBytes, 0))
			for _, i := range share[:n] {
				view := View{Err: err}
				if err == nil {
					view = k.view(looks[i], resp)
				}
				if !visit(i, view) {
					return
				}
			}
			share = share[n:]
		}
	}
}

func (k *Peeker) byLeader(looks []Look) map[string][]int {
	shares := map[string][]int{}
	for i, l := range looks {
		addr := k.leader(l.Partition)
		shares[addr] = append(shares[addr], i)
	}
	return shares
}

func lookRequest(looks []Look, chosen []int, size int32, wait time.Duration) *sarama.FetchRequest {
	req := fetchRequest(nil)
	req.MaxBytes, req.MaxWaitTime = size, int32(wait.Milliseconds())
	for _, i := range chosen {
		req.AddBlock(looks[i].Topic, looks[i].ID, looks[i].From, int32(looks[i].Bytes), unknown)
	}
	return req
}

func (k *Peeker) fetch(addr string, req *sarama.FetchRequest) (*sarama.FetchResponse, error) {
	conn, err := k.conn(addr)
	if err != nil {
		return nil, err
	}
	resp, err := k.tap.fetch(conn, req)
	if err != nil {
		conn.Abort()
		k.failed[addr] = fmt.Errorf("fetch from the broker at %s: %w", addr, err)
	}
	return resp, k.failed[addr]
}

func (k *Peeker) view(l Look, resp *sarama.FetchResponse) View {
	block := resp.GetBlock(l.Topic, l.ID)
	switch {
	case block == nil && resp.ThrottleTime > 0:
		return View{} // a broker answers a client over its quota with nothing; sarama delays the next request
	case block == nil:
		return View{Err: kafka.TopicError(l.Topic, sarama.ErrIncompleteResponse)}
	case block.Err != sarama.ErrNoError:
		return View{Err: kafka.TopicError(l.Topic, block.Err)}
	}
	data := k.tap.records[l.Partition]
	committed, next, err := committedBatches(data, block.AbortedTransactions, l.From)
	if next > l.From { // the next look meets what is wrong with a later batch
		return View{Batches: listBatches(data, committed, l.From, next), Bytes: len(data)}
	}
	if err == nil && !k.crowded(l.Partition) {
		err = ErrNoBatch
	}
	return View{Bytes: len(data), Err: err}
}

// crowded reports whether another partition has got records. Only the first to get any is sure of a whole batch.
func (k *Peeker) crowded(p partition) bool {
	for other, data := range k.tap.records {
		if other != p && len(data) > 0 {
			return true
		}
	}
	return false
}

// Await returns when a partition has something committed at its look's offset, when a leader fails, or after wait.
func (k *Peeker) Await(looks []Look, wait time.Duration) {
	ctx, cancel := context.WithTimeout(k.ctx, wait)
	defer cancel()
	var all sync.WaitGroup
	for addr, share := range k.byLeader(looks) {
		all.Go(func() {
			defer cancel()
			// Only closing its connection ends a waiting fetch, so each has one of its own.
			if conn, err := k.client.Dial(ctx, addr, wait+peekPatience); err == nil {
				defer conn.Close()
				_, _ = new(tap).fetch(conn, lookRequest(looks, share, 1, wait)) // the caller's next look tells what is there
			}
		})
	}
	<-ctx.Done()
	all.Wait()
}
