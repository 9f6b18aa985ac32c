// Package buffer holds encoded rows by folder until they are written, in bounded memory.
//
// Invariants:
//   - A folder's rows are one run of bytes: its extents in the spill file, and then its pages in memory.
//   - All the buffers of a pool share its pages and its one spill file. One lock guards them, and is taken
//     once for a batch, or for a large read.
//   - The spill file has no name, so nothing is left of it however the process ends.
package buffer

import "sync"

const (
	// A page is small because every folder of every buffer has one that is partly empty.
	pageSize     = 1 << 10
	pagesPerSlab = 256
	noPage       = -1

	// mostSpilled and mostIndex are the bytes on disk, and the bytes of memory that say where rows are, at
	// which a pool is crowded.
	mostSpilled = 4 << 30
	mostIndex   = 16 << 20
	// These are about what the index takes, with the slack of growing maps and slices.
	folderCost, extentCost = 192, 32
)

// Pool is the memory and the spill file of one sink.
type Pool struct {
	mu       sync.Mutex
	slabs    [][]byte // allocated when first needed, and kept, so the collector has nothing to do
	maxSlabs int
	next     []int32 // for each page, the one after it in its folder or among the free
	free     int32
	file     spillFile
	buffers  map[*Buffer]struct{} // those with rows

	maxSpilled, maxIndex int64
}

// NewPool returns a pool of about so many bytes, which spills into dir, or the system's temporary folder if that is empty.
func NewPool(memory int64, dir string) *Pool {
	return &Pool{
		maxSlabs: int(max(1, memory/(pageSize*pagesPerSlab))), free: noPage, file: spillFile{dir: dir},
		buffers: map[*Buffer]struct{}{}, maxSpilled: mostSpilled, maxIndex: mostIndex,
	}
}

// Close frees the spill file. The buffers must not be read or added to afterwards.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.file.close()
}

func (p *Pool) page(i int32) []byte {
	at := int(i%pagesPerSlab) * pageSize
	return p.slabs[i/pagesPerSlab][at : at+pageSize]
}

// makeRoom sees to it that a page is free. It may spill any buffer.
func (p *Pool) makeRoom() error {
	if len(p.slabs) < p.maxSlabs {
		p.slabs = append(p.slabs, make([]byte, pageSize*pagesPerSlab))
		for range pagesPerSlab {
			p.next = append(p.next, p.free)
			p.free = int32(len(p.next) - 1)
		}
		return nil
	}
	var largest *Buffer
	for b := range p.buffers {
		if largest == nil || b.pages > largest.pages {
			largest = b
		}
	}
	return largest.spill()
}

// release frees the pages of a folder.
func (p *Pool) release(f *Folder) {
	if f.head != noPage {
		p.next[f.tail], p.free = p.free, f.head
		f.head, f.tail, f.room = noPage, noPage, nil
	}
}
