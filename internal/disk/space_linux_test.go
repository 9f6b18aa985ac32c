package disk

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAllResumesOnARealFileSystemThatIsFull(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("cannot mount a small file system: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	outlastAFullDisk(t, osFolder(filepath.Join(dir, "buffer")), func() {
		if err := os.WriteFile(filepath.Join(dir, "filler"), make([]byte, 1<<20), 0o600); !isFull(err) {
			t.Fatalf("filling the disk gave %v", err)
		}
	})
}
