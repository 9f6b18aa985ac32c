//go:build !linux

package file

import "os"

// bornAt returns 0, for unknown: identity then rests on the inode and the content alone.
func bornAt(*os.File) int64 { return 0 }
