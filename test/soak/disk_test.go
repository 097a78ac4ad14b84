package soak

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const roomy = "size=2g"

// disk is a directory that can be made to have no room.
type disk struct {
	dir string
	// mounted means that it is a tmpfs of its own, which takes a privileged user on Linux.
	mounted bool
}

func newDisk(t *testing.T) *disk {
	d := &disk{dir: t.TempDir()}
	if d.mounted = exec.Command("mount", "-t", "tmpfs", "-o", roomy, "soak", d.dir).Run() == nil; d.mounted {
		t.Cleanup(func() { mustRun(t, "umount", d.dir) })
	} else {
		t.Log("no tmpfs could be mounted, so a limit on the size of files stands in for a full disk")
	}
	return d
}

// leave leaves room for so many pages: on the disk until undo is called, or else in each file that the wrapper's command writes.
func (d *disk) leave(t *testing.T, pages int) (wrapper []string, undo func()) {
	if !d.mounted {
		return []string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, pages), "sh"}, func() {}
	}
	var usage syscall.Statfs_t
	drive.Must(t, syscall.Statfs(d.dir, &usage))
	mustRun(t, "mount", "-o", fmt.Sprint("remount,nr_blocks=", usage.Blocks-usage.Bfree+uint64(pages)), d.dir)
	return nil, func() { mustRun(t, "mount", "-o", "remount,"+roomy, d.dir) }
}

func ranOutOfRoom(p *process) bool {
	said := p.stdout.String() + p.stderr.String()
	return strings.Contains(said, syscall.ENOSPC.Error()) || strings.Contains(said, syscall.EFBIG.Error())
}

func mustRun(t *testing.T, line ...string) {
	if output, err := exec.Command(line[0], line[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", line, err, output)
	}
}
