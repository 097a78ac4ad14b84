package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// writeBack starts the disk on what a file has so far, so that Sync has less to wait for.
func writeBack(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // Sync reports what went wrong.
}
