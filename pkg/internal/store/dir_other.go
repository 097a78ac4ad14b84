//go:build !linux

package store

import "os"

// writeBack is a hint that only Linux takes.
func writeBack(*os.File) {}
