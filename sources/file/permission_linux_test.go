package file

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// obeyPermissions takes from the test's thread root's right to ignore them. The thread ends with the test.
func obeyPermissions(r *rig) {
	runtime.LockOSThread()
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	r.must(unix.Capget(&header, &sets[0]))
	sets[0].Effective &^= 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_DAC_READ_SEARCH
	r.must(unix.Capset(&header, &sets[0]))
}

func TestADeniedFileOrFolderKeepsItsPositionUntilItIsMended(t *testing.T) {
	for _, denied := range []string{"logs/app.log", "logs"} {
		t.Run(denied, func(t *testing.T) {
			r := started(t, "logs/*.log", "logs/app.log", 3)
			obeyPermissions(r)
			r.write("logs/app.log", 3)
			r.start()
			path := r.path(denied)
			r.must(os.Chmod(path, 0))
			r.restart()
			r.catchUp()
			r.must(os.Chmod(path, 0o755))
			r.expectReports(&r.troubles, "cannot read "+path+": permission denied; give")
			r.catchUp()
			r.expectAll()
			r.expectReports(&r.recovered, path)
		})
	}
}

func TestASpooledFileThatCannotBePutAwayIsReportedAndSentOnce(t *testing.T) {
	r := newSpool(t, "delete")
	obeyPermissions(r)
	r.write("in/a", 3)
	r.must(os.Chmod(r.path("in"), 0o555))
	r.restart()
	r.must(os.Chmod(r.path("in"), 0o755))
	r.expectReports(&r.troubles, "stays in the spool")
	r.catchUp()
	r.expectAll()
	r.expectSpool()
}
