package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRowsComeBackInOrderWhateverSpills(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		pool := NewPool(0, dir)
		defer pool.Close()
		buffers := []*Buffer{pool.NewBuffer(), pool.NewBuffer(), pool.NewBuffer()}
		models := []map[string][][]byte{{}, {}, {}}
		serial := 0
		add := func(i int) {
			var rows Rows
			for range rapid.IntRange(1, 5).Draw(t, "rows") {
				folder := rapid.SampledFrom([]string{"", "a=1", "a=2"}).Draw(t, "folder")
				serial++
				row := bytes.Repeat(fmt.Appendf(nil, "%7d,", serial), rapid.SampledFrom([]int{0, 1, 127, 128, 5000, 9000, 33_000}).Draw(t, "size"))
				rows.Add([]byte(folder), row)
				models[i][folder] = append(models[i][folder], row)
			}
			if err := buffers[i].Add(rows.Bytes); err != nil {
				t.Fatal(err)
			}
		}
		var r Reader
		for range 6 {
			i := rapid.IntRange(0, 2).Draw(t, "buffer")
			if add(i); rapid.IntRange(0, 2).Draw(t, "read") > 0 {
				continue
			}
			if buffers[i].Len() != len(models[i]) {
				t.Fatalf("%d folders, want %d", buffers[i].Len(), len(models[i]))
			}
			for _, f := range buffers[i].Folders() {
				r.Start(f)
				for n, want := range models[i][f.Name] {
					if n == 1 {
						add((i + 1) % 3) // which may spill what is being read
					}
					if got, err := r.Next(); err != nil || !bytes.Equal(got, want) {
						t.Fatalf("row %d of %q is %.20q (%v), want %.20q", n, f.Name, got, err, want)
					}
				}
				if _, err := r.Next(); !errors.Is(err, io.EOF) || f.Rows != int64(len(models[i][f.Name])) {
					t.Fatalf("after %d rows of %q: %v", f.Rows, f.Name, err)
				}
			}
			buffers[i].Reset()
			clear(models[i])
		}
		if left, _ := os.ReadDir(dir); len(pool.slabs) != 1 || len(left) > 0 {
			t.Fatalf("%d slabs, and the files %v", len(pool.slabs), left)
		}
		for _, b := range buffers {
			b.Reset()
		}
		if pool.file.file != nil {
			t.Fatal("an empty pool keeps its file")
		}
	})
}

func spread(rows, folders int) []byte {
	var r Rows
	for i := range rows {
		r.Add(fmt.Appendf(nil, "n=%d", i%folders), make([]byte, 150))
	}
	return r.Bytes
}

func TestOnlyABufferWithItsShareIsCrowded(t *testing.T) {
	for name, limit := range map[string]func(*Pool){
		"disk":  func(p *Pool) { p.maxSpilled = 1 << 20 },
		"index": func(p *Pool) { p.maxIndex = 100 * folderCost },
	} {
		pool := NewPool(0, t.TempDir())
		limit(pool)
		small, large := pool.NewBuffer(), pool.NewBuffer()
		if err := small.Add(spread(1, 1)); err != nil || small.Crowded() {
			t.Fatal(name, err)
		}
		if err := large.Add(spread(10_000, 100)); err != nil || small.Crowded() || !large.Crowded() {
			t.Fatal(name, err, small.Crowded(), large.Crowded())
		}
		pool.Close()
	}
}

func TestASpillThatFailsNamesTheFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	if err := NewPool(0, dir).NewBuffer().Add(spread(10_000, 1)); err == nil || !strings.Contains(err.Error(), "temporary file in "+dir) {
		t.Fatal(err)
	}
}

func TestARowCostsNoAllocation(t *testing.T) {
	pool, rows := NewPool(4<<20, t.TempDir()), spread(10_000, 50)
	defer pool.Close()
	b := pool.NewBuffer()
	if n := testing.AllocsPerRun(4, func() { _ = b.Add(rows) }); n > 50 {
		t.Fatalf("%v allocations for 10,000 rows", n)
	}
}

func FuzzAdd(f *testing.F) {
	f.Add(spread(3, 2))
	f.Fuzz(func(t *testing.T, rows []byte) {
		pool := NewPool(1<<30, "")
		b := pool.NewBuffer()
		if b.Add(rows) != nil {
			return
		}
		var r Reader
		for _, folder := range b.Folders() {
			r.Start(folder)
			for range folder.Rows {
				if _, err := r.Next(); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}
