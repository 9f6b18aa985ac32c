package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestPeakMemoryIsTheChildsOwn(t *testing.T) {
	// dd fills one buffer of the given size.
	peakOfChild := func(buffer int64) int64 {
		t.Helper()
		argv := []string{"dd", "if=/dev/zero", "of=/dev/null", "count=1", fmt.Sprint("bs=", buffer)}
		p, err := startProcess(argv, filepath.Join(t.TempDir(), "output"))
		if err != nil {
			t.Fatal(err)
		}
		if <-p.done; p.err != nil {
			t.Fatal(p.explain(p.err))
		}
		return p.usage.peak
	}

	ballast := bytes.Repeat([]byte{1}, 64*mebibyte)
	if peak := peakOfChild(1024); peak > 32*mebibyte {
		t.Errorf("a small child of a large parent peaked at %d MiB", peak/mebibyte)
	}
	runtime.KeepAlive(ballast)

	large := peakMemory(os.Getpid()) + 16*mebibyte
	if peak := peakOfChild(large); peak < large-2*mebibyte || peak > large+16*mebibyte {
		t.Errorf("a child that filled %d MiB peaked at %d MiB", large/mebibyte, peak/mebibyte)
	}
}
