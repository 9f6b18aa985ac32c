package cli

import (
	"fmt"
	"os"
	"syscall"

	"github.com/millrace-io/millrace/internal/daemon"
)

// CheckOwner refuses a user other than the one who owns something that the agent has made. The data
// folder itself does not tell: a volume is often root's, and shared by its group.
func CheckOwner(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
		return daemon.Misconfigured(fmt.Errorf("%s belongs to user %d: run this as that user, so that the agent can use what it writes", path, owner))
	}
	return nil
}
