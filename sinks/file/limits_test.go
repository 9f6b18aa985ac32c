package file

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

// limit lowers a limit of the whole process, so its tests must not be parallel.
func limit(t *testing.T, resource int, to uint64) (lift func()) {
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(resource, &before))
	must(t, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: to, Max: before.Max}))
	lift = func() { must(t, syscall.Setrlimit(resource, &before)) }
	t.Cleanup(lift)
	return lift
}

func TestAFileThatCannotGrowIsLeftWholeAndNoLineIsRepeated(t *testing.T) {
	// The limit is high, as it also holds for the files that `go test` writes.
	const most = 1 << 30
	r := newRig(t, "path: '%{app}'")
	full, err := os.Create(r.path("full"))
	must(t, err)
	defer func() { must(t, full.Close()) }()
	_, err = full.WriteAt([]byte("\n"), most-7)
	must(t, err)

	lift := limit(t, syscall.RLIMIT_FSIZE, most)
	done := r.deliverLater(batch(1, 4, "full", "sound"))
	for range 2 {
		if err := <-r.troubles; !strings.Contains(err.Error(), "file too large") {
			t.Error(err)
		}
	}
	lift()
	must(t, <-done)
	tail := make([]byte, 100)
	if n, _ := full.ReadAt(tail, most-7); string(tail[:n]) != "\nn=1\nn=3\n" {
		t.Errorf("the file ends with %q", tail[:n])
	}
	r.want("sound", "n=2\nn=4\n")
}

func TestManyFilesNeedFewDescriptors(t *testing.T) {
	r := newRig(t, "path: '%{app}/log'")
	var apps []string
	for n := 100; n < 400; n++ {
		apps = append(apps, fmt.Sprint(n))
	}
	limit(t, syscall.RLIMIT_NOFILE, 100)
	select {
	case err := <-r.deliverLater(batch(100, 399, apps...)):
		must(t, err)
	case err := <-r.troubles:
		t.Fatal(err)
	}
	r.want("*/log", numbered(100, 399))
}
