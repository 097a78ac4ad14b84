package rig

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
)

// Become restarts the server with another system identifier, so that it can stand in for one that has gone.
func (p *Postgres) Become(system uint64) error {
	if err := p.Stop(); err != nil {
		return err
	}
	control, err := os.OpenFile(filepath.Join(p.DataDir(), "global", "pg_control"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// The file begins with it. pg_resetwal then mends the checksum, and starts a WAL that agrees.
	if err := errors.Join(binary.Write(control, binary.NativeEndian, system), control.Close()); err != nil {
		return err
	} else if err := run(unprivileged(p.home(), p.Bin("pg_resetwal"), "--force", "--pgdata", p.DataDir())); err != nil {
		return err
	}
	return p.start(nil)
}
