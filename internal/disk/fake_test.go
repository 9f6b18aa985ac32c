package disk

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
)

// sector is what the fake disk writes whole. It is tiny, so that writes tear inside headers too.
const sector = 32

var errDead = errors.New("the process is dead")

// fakeDisk has a page cache, and keeps through a power cut only what was synced and a random part of
// the rest. As on Linux, a failed fsync leaves pages in the cache that are never written.
type fakeDisk struct {
	mu            sync.Mutex
	random        *rand.Rand
	names, stored map[string]*inode
	capacity      int64
	others        int64 // what other programs have taken
	life          int   // that of the one process which may use the disk
	stepsLeft     int   // until the process dies; negative for never
	failureRate   float64
	failing       map[string]bool // operations that always fail
	bytesRead     int64
}

type inode struct {
	cache, stored []byte
	dirty         map[int]bool
}

func newFakeDisk(seed uint64) *fakeDisk {
	return &fakeDisk{
		random: rand.New(rand.NewPCG(seed, 0)), names: map[string]*inode{}, stored: map[string]*inode{},
		capacity: 1 << 40, stepsLeft: -1,
	}
}

func (d *fakeDisk) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// boot ends the process that uses the disk, and returns the folder for the next.
func (d *fakeDisk) boot() fakeFolder {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.life++
	return fakeFolder{d, d.life}
}

func (d *fakeDisk) cutPower() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.life++
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(d.names)), slices.Sorted(maps.Keys(d.stored))) {
		if d.random.IntN(3) > 0 {
			continue
		}
		if d.stored[name] = d.names[name]; d.names[name] == nil {
			delete(d.stored, name)
		}
	}
	d.names = maps.Clone(d.stored)
	for _, name := range slices.Sorted(maps.Keys(d.names)) {
		n := d.names[name]
		low, high := min(len(n.stored), len(n.cache)), max(len(n.stored), len(n.cache))
		n.flush([]int{len(n.stored), len(n.cache), len(n.cache), low + d.random.IntN(high-low+1)}[d.random.IntN(4)], d.someOf())
		n.cache = slices.Clone(n.stored)
	}
}

// someOf chooses few, most or all sectors.
func (d *fakeDisk) someOf() func() bool {
	share := []float64{0.2, 0.95, 1}[d.random.IntN(3)]
	return func() bool { return d.random.Float64() < share }
}

func resize(p []byte, size int) []byte {
	return append(p[:min(size, len(p))], make([]byte, max(size-len(p), 0))...)
}

func (n *inode) flush(size int, reaches func() bool) {
	n.stored = resize(n.stored, size)
	for _, i := range slices.Sorted(maps.Keys(n.dirty)) {
		if at := i * sector; at < min(size, len(n.cache)) && reaches() {
			copy(n.stored[at:], n.cache[at:min(at+sector, len(n.cache))])
		}
	}
	clear(n.dirty)
}

func (d *fakeDisk) available() int64 {
	free := d.capacity - d.others
	for _, n := range d.names {
		free -= int64(len(n.cache))
	}
	return max(free, 0)
}

type fakeFolder struct {
	*fakeDisk
	owner int
}

func (f fakeFolder) dead() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.owner != f.life
}

// do runs one operation, which may be told to fail, unless its process has died.
func (f fakeFolder) do(operation string, work func(fails bool) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.owner != f.life {
		return errDead
	}
	if f.stepsLeft--; f.stepsLeft == -1 {
		f.life++
		return errDead
	}
	fails := f.failing[operation] || f.random.Float64() < f.failureRate
	if err := work(fails); err != nil || !fails {
		return err
	}
	return syscall.EIO
}

// unlessFailing is for an operation that does all or nothing.
func (f fakeFolder) unlessFailing(operation string, work func()) error {
	return f.do(operation, func(fails bool) error {
		if !fails {
			work()
		}
		return nil
	})
}

func (f fakeFolder) make() error { return f.unlessFailing("make", func() {}) }

func (f fakeFolder) list() (map[string]int64, error) {
	sizes := map[string]int64{}
	return sizes, f.unlessFailing("list", func() {
		for name, n := range f.names {
			sizes[name] = int64(len(n.cache))
		}
	})
}

func (f fakeFolder) readAt(name string, p []byte, offset int64) (got int, err error) {
	err = f.do("read", func(fails bool) error {
		n := f.names[name]
		if fails {
			return nil
		}
		if n == nil {
			return fs.ErrNotExist
		}
		got = copy(p, n.cache[min(int(offset), len(n.cache)):])
		if f.bytesRead += int64(got); got < len(p) {
			return io.EOF
		}
		return nil
	})
	return got, err
}

func (f fakeFolder) open(name string) (file, error) {
	opened := fakeFile{folder: f}
	err := f.unlessFailing("open", func() {
		if f.names[name] == nil {
			f.names[name] = &inode{dirty: map[int]bool{}}
		}
		opened.inode = f.names[name]
	})
	return opened, err
}

func (f fakeFolder) remove(name string) error {
	return f.unlessFailing("remove", func() { delete(f.names, name) })
}

func (f fakeFolder) sync() error {
	return f.unlessFailing("sync names", func() { f.stored = maps.Clone(f.names) })
}

func (f fakeFolder) free() (free int64, err error) {
	err = f.unlessFailing("free", func() { free = f.available() })
	return free, err
}

type fakeFile struct {
	folder fakeFolder
	*inode
}

func (f fakeFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.folder.do("write", func(fails bool) (err error) {
		if n = len(p); fails {
			n = f.folder.random.IntN(n + 1)
		}
		if room := int(f.folder.available()-offset) + len(f.cache); n > room {
			n, err = max(room, 0), syscall.ENOSPC
		}
		at := int(offset)
		f.cache = resize(f.cache, max(len(f.cache), at+n))
		copy(f.cache[at:], p[:n])
		for i := at / sector; n > 0 && i*sector < at+n; i++ {
			f.dirty[i] = true
		}
		return err
	})
	return n, err
}

func (f fakeFile) Truncate(size int64) error {
	return f.folder.unlessFailing("truncate", func() { f.cache = resize(f.cache, int(size)) })
}

func (f fakeFile) Sync() error {
	return f.folder.do("sync", func(fails bool) error {
		if fails {
			f.flush(len(f.cache), f.folder.someOf())
		} else {
			f.flush(len(f.cache), func() bool { return true })
		}
		return nil
	})
}

func (f fakeFile) Close() error { return nil }
