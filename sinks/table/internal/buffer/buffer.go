package buffer

import (
	"errors"
	"slices"
	"strings"
)

// Buffer holds the rows that are to be committed together. One goroutine at a time may use it.
type Buffer struct {
	pool   *Pool
	byName map[string]*Folder

	mostRows, mostBytes int64

	// Other buffers' goroutines use these too, under the pool's lock.
	folders        []*Folder
	pages          int
	blocks         []int64
	spilled, index int64
}

// Folder is the rows of one folder in a buffer.
type Folder struct {
	Name string
	Rows int64

	buffer         *Buffer
	bytes, spilled int64
	extents        []extent
	head, tail     int32
	room           []byte // what is unused of the tail
}

// NewBuffer returns an empty buffer, which must be Reset in the end.
func (p *Pool) NewBuffer() *Buffer { return &Buffer{pool: p} }

// Add copies the Bytes of Rows. After an error, the buffer is only good for Reset.
func (b *Buffer) Add(rows []byte) error {
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	var f *Folder
	var intact bool
	for name, framed := range each(rows, &intact) {
		if name != nil {
			if f = b.byName[string(name)]; f == nil {
				f = b.addFolder(string(name))
			}
		}
		if err := f.write(framed); err != nil {
			return err
		}
		f.Rows++
		b.mostRows, b.mostBytes = max(b.mostRows, f.Rows), max(b.mostBytes, f.bytes)
	}
	if !intact {
		return errors.New("the rows are damaged")
	}
	return nil
}

func (b *Buffer) addFolder(name string) *Folder {
	if b.byName == nil {
		b.byName, b.pool.buffers[b] = map[string]*Folder{}, struct{}{}
	}
	f := &Folder{Name: name, buffer: b, head: noPage, tail: noPage}
	b.byName[name], b.folders, b.index = f, append(b.folders, f), b.index+folderCost+int64(len(name))
	return f
}

func (f *Folder) write(data []byte) error {
	for {
		n := copy(f.room, data)
		f.room, f.bytes, data = f.room[n:], f.bytes+int64(n), data[n:]
		if len(data) == 0 {
			return nil
		}
		if err := f.addPage(); err != nil {
			return err
		}
	}
}

func (f *Folder) addPage() error {
	p := f.buffer.pool
	if p.free == noPage {
		if err := p.makeRoom(); err != nil {
			return err
		}
	}
	page := p.free
	p.free, p.next[page] = p.next[page], noPage
	if f.head == noPage {
		f.head = page
	} else {
		p.next[f.tail] = page
	}
	f.tail, f.room = page, p.page(page)
	f.buffer.pages++
	return nil
}

// filled returns the part of one of the folder's pages that is in use.
func (f *Folder) filled(page int32) []byte {
	data := f.buffer.pool.page(page)
	if page == f.tail {
		return data[:pageSize-len(f.room)]
	}
	return data
}

// Len returns the number of folders.
func (b *Buffer) Len() int { return len(b.byName) }

// Largest returns the most rows, and the most bytes, that any folder has.
func (b *Buffer) Largest() (rows, bytes int64) { return b.mostRows, b.mostBytes }

// Crowded reports whether the pool is at one of its limits, and this buffer has at least its share of that.
func (b *Buffer) Crowded() bool {
	p := b.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	var spilled, index int64
	for other := range p.buffers {
		spilled, index = spilled+other.spilled, index+other.index
	}
	// Half a share will do, so that the first to ask need not be the very largest.
	n := 2 * int64(len(p.buffers))
	return spilled >= p.maxSpilled && b.spilled*n >= spilled || index >= p.maxIndex && b.index*n >= index
}

// Folders returns the folders, sorted by name.
func (b *Buffer) Folders() []*Folder {
	return slices.SortedFunc(slices.Values(b.folders), func(x, y *Folder) int { return strings.Compare(x.Name, y.Name) })
}

// Reset drops all rows.
func (b *Buffer) Reset() {
	p := b.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range b.folders {
		p.release(f)
	}
	if len(b.blocks) > 0 {
		p.file.giveBack(b.blocks)
	}
	delete(p.buffers, b)
	*b = Buffer{pool: p}
}
