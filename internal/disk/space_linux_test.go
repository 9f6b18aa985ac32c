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
		// Just what is free now: a writer that went on would race with the log for the reserve that it gives up.
		free, err := osFolder(dir).free()
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "filler"), make([]byte, free), 0o600))
	})
}
