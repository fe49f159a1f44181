//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner keeps a user's file theirs when root replaces it. Others may not
// give a file away, and have to make do without.
func keepOwner(file *os.File, existing fs.FileInfo) {
	if stat, ok := existing.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
