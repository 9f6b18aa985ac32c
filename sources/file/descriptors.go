package file

import (
	"container/list"
	"context"
	"errors"
	"syscall"
)

// maxOpen is how many files a source keeps open at most.
const maxOpen = 1024

// descriptors keeps the files open that were used last. An open file can be finished even if it is deleted.
type descriptors struct {
	limit int
	order list.List // of *generation, least recently used first
}

// newDescriptors leaves most of the process's descriptors to other sources, and to the sinks.
func newDescriptors() *descriptors {
	d := &descriptors{limit: maxOpen}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		d.limit = int(max(min(limit.Cur/8, maxOpen), 2))
	}
	return d
}

// open opens a file, which counts once it is kept.
func (d *descriptors) open(ctx context.Context, path string, want inode) (*content, error) {
	c, err := openContent(ctx, path, want)
	if errors.Is(err, syscall.EMFILE) && d.order.Len() > 2 {
		d.limit = max(d.order.Len()/2, 2)
		d.makeRoom()
		c, err = openContent(ctx, path, want)
	}
	return c, err
}

func (d *descriptors) keep(g *generation, c *content) {
	d.makeRoom()
	g.content, g.inOpen = c, d.order.PushBack(g)
}

func (d *descriptors) used(g *generation) { d.order.MoveToBack(g.inOpen) }

// makeRoom closes files that have nothing to send before those that do. It spares a deleted file,
// which could not be opened again, and a compressed one that is being read.
func (d *descriptors) makeRoom() {
	for _, busyToo := range []bool{false, true} {
		for e := d.order.Front(); e != nil && d.order.Len() >= d.limit; {
			g := e.Value.(*generation)
			e = e.Next()
			busy := g.due || g.pending
			if g.content.stream != nil || busy && !busyToo {
				continue
			}
			if st, err := g.content.status(); err != nil || !st.deleted && !g.deleted {
				d.close(g)
				g.opening = nil
			}
		}
	}
}

func (d *descriptors) close(g *generation) {
	if g.content != nil {
		g.content.close()
		d.order.Remove(g.inOpen)
		g.content, g.inOpen = nil, nil
	}
}

// unpacking counts the compressed files that are being read.
func (d *descriptors) unpacking() (n int) {
	for e := d.order.Front(); e != nil; e = e.Next() {
		if e.Value.(*generation).content.stream != nil {
			n++
		}
	}
	return n
}

func (d *descriptors) closeAll() {
	for d.order.Len() > 0 {
		d.close(d.order.Front().Value.(*generation))
	}
}
