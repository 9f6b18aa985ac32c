package buffer

import (
	"cmp"
	"fmt"
	"os"
)

const blockSize = 256 << 10

// spillFile lends blocks to buffers. A buffer's blocks are, in their order, a file of its own.
type spillFile struct {
	dir     string
	file    *os.File
	blocks  int64
	free    []int64
	staging []byte
}

// extent is a run of bytes in a buffer's blocks.
type extent struct{ at, n int64 }

func (s *spillFile) open() error {
	file, err := os.CreateTemp(s.dir, "millrace-table-")
	if err != nil {
		return err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close() // it is empty
		return err
	}
	s.file = file
	return nil
}

func (s *spillFile) close() {
	if s.file != nil {
		_ = s.file.Close() // nobody needs what it holds
	}
	s.file, s.blocks, s.free = nil, 0, nil
}

func (s *spillFile) take() (block int64) {
	if last := len(s.free) - 1; last >= 0 {
		block, s.free = s.free[last], s.free[:last]
		return block
	}
	s.blocks++
	return s.blocks - 1
}

func (s *spillFile) giveBack(blocks []int64) {
	if s.free = append(s.free, blocks...); int64(len(s.free)) >= s.blocks {
		s.close()
	}
}

func (s *spillFile) explain(err error) error {
	remedy := "make room there"
	if s.dir == "" {
		remedy += ", or set TMPDIR to a folder that has it"
	}
	return fmt.Errorf("keep rows in a temporary file in %s: %w; %s", cmp.Or(s.dir, os.TempDir()), err, remedy)
}

// spill moves all the buffer's pages to the file. After an error they are still in memory.
func (b *Buffer) spill() error {
	p, s := b.pool, &b.pool.file
	if s.file == nil {
		if err := s.open(); err != nil {
			return s.explain(err)
		}
	}
	if s.staging == nil {
		s.staging = make([]byte, 0, blockSize+pageSize)
	}
	staged, at := s.staging, b.spilled
	for _, f := range b.folders {
		for i := f.head; i != noPage; i = p.next[i] {
			if staged = append(staged, f.filled(i)...); len(staged) >= blockSize {
				if err := b.transfer(s.file.WriteAt, staged, at); err != nil {
					return err
				}
				staged, at = s.staging, at+int64(len(staged))
			}
		}
	}
	if err := b.transfer(s.file.WriteAt, staged, at); err != nil {
		return err
	}
	for _, f := range b.folders {
		if n := f.bytes - f.spilled; n > 0 {
			f.extents, f.spilled = append(f.extents, extent{b.spilled, n}), f.bytes
			b.spilled, b.index = b.spilled+n, b.index+extentCost
			p.release(f)
		}
	}
	b.pages = 0
	return nil
}

// transfer reads or writes at a place in the buffer's blocks.
func (b *Buffer) transfer(do func([]byte, int64) (int, error), data []byte, at int64) error {
	for len(data) > 0 {
		if at/blockSize == int64(len(b.blocks)) {
			b.blocks = append(b.blocks, b.pool.file.take())
		}
		n := min(int64(len(data)), blockSize-at%blockSize)
		if _, err := do(data[:n], b.blocks[at/blockSize]*blockSize+at%blockSize); err != nil {
			return b.pool.file.explain(err)
		}
		data, at = data[n:], at+n
	}
	return nil
}
