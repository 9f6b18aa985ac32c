package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapUnusedCode takes the program's clean pages out of its resident set. Starting up has brought in nearly
// all of them, for packages that this daemon never calls. Those that it does need come back from the page
// cache, and the kernel can reclaim the rest as it does any file's.
func unmapUnusedCode() {
	self, _ := os.Readlink("/proc/self/exe")
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, the pages stay
	for _, area := range cleanAreas(string(maps), self) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, area[0], area[1]-area[0], unix.MADV_DONTNEED)
	}
}

// cleanAreas returns the start and end of each mapping of a file that cannot be written, and never was. One with
// relocations or a debugger's breakpoints has pages of its own, which would be lost.
func cleanAreas(smaps, file string) (areas [][2]uintptr) {
	var area [2]uintptr
	var wanted, own bool
	for line := range strings.Lines(smaps) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case !strings.HasSuffix(words[0], ":"):
			_, err := fmt.Sscanf(words[0], "%x-%x", &area[0], &area[1])
			wanted, own = err == nil && file != "" && strings.HasSuffix(line, " "+file+"\n") && !strings.Contains(words[1], "w"), false
		case words[0] == "Anonymous:" || words[0] == "Swap:":
			own = own || words[1] != "0"
			if words[0] == "Swap:" && wanted && !own { // it is the later of the two
				areas = append(areas, area)
			}
		}
	}
	return areas
}
