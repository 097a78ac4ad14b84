package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
)

// PostgresOwner is a role without a login. Freshet's account is a member, and may publish the tables that it owns.
const PostgresOwner = "app"

// PostgresOptions chooses a server. The zero value is PostgreSQL 18.
type PostgresOptions struct {
	// Version is a major version from 14 to 18.
	Version string
	// Settings, as name=value, follow the rig's own, which they therefore override.
	Settings []string
	// Stock leaves out the settings that make tests quick and small, for benchmarks.
	Stock bool
}

// Postgres is a running server with wal_level=logical. Its superuser, postgres,
// has no password. MySQLUser logs in with MySQLPassword, and has REPLICATION.
type Postgres struct {
	// Version is the major version.
	Version int

	bin       string
	settings  []string
	port      int
	scratch   *scratch
	process   *process
	databases atomic.Int64
}

// NewPostgres starts a server with a system identifier of its own.
func NewPostgres(options PostgresOptions) (*Postgres, error) {
	version := cmp.Or(options.Version, defaultPostgres)
	bin, err := Tool(postgresToolPrefix + version).Install()
	if err != nil {
		return nil, err
	}
	p := &Postgres{bin: bin, settings: []string{"wal_level=logical", "max_replication_slots=200", "max_wal_senders=50", "max_connections=200"}}
	p.Version, _ = strconv.Atoi(version) // It was installed.
	if !options.Stock {
		p.settings = append(p.settings, "fsync=off", "full_page_writes=off", "shared_buffers=32MB", "jit=off", "autovacuum_naptime=1h")
	}
	p.settings = append(p.settings, options.Settings...)
	if err := p.launch(p.initialise); err != nil {
		return nil, err
	}
	session, err := p.Root("postgres")
	if err == nil {
		err = errors.Join(session.Run(
			// Hashing a password is most of the cost of a login.
			"SELECT set_config(name, '1', false) FROM pg_settings WHERE name = 'scram_iterations'",
			"CREATE ROLE "+PostgresOwner,
			fmt.Sprintf("CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s' IN ROLE %s", MySQLUser, MySQLPassword, PostgresOwner),
		), session.Close())
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// StartPostgres starts a server that lasts as long as the test.
func StartPostgres(tb testing.TB, options PostgresOptions) *Postgres {
	tb.Helper()
	p, err := NewPostgres(options)
	check(tb, err)
	closeAfter(tb, p)
	return p
}

// SharedPostgres returns a server for a whole test package. Tests keep apart with NewDatabase.
func SharedPostgres(options PostgresOptions) *Shared[*Postgres] {
	return share(func() (*Postgres, error) { return NewPostgres(options) })
}

// StartStandby starts a streaming copy of the server, which lasts as long as the test.
func (p *Postgres) StartStandby(tb testing.TB, settings ...string) *Postgres {
	tb.Helper()
	standby := &Postgres{Version: p.Version, bin: p.bin, settings: slices.Concat(p.settings, settings)}
	check(tb, standby.launch(func() error {
		return run(unprivileged(standby.home(), p.Bin("pg_basebackup"), "--pgdata", standby.DataDir(), "--no-sync", "--checkpoint=fast",
			"--write-recovery-conf", "--dbname", fmt.Sprintf("host=%s port=%d user=postgres dbname=postgres", loopback, p.port)))
	}))
	closeAfter(tb, standby)
	return standby
}

func (p *Postgres) launch(createData func() error) (err error) {
	if p.scratch, err = newScratch(); err != nil {
		return err
	}
	if err = errors.Join(os.Chmod(p.scratch.dir, 0o711), os.Mkdir(p.home(), 0o700), handOver(p.home())); err == nil {
		err = createData()
	}
	if err == nil {
		err = onFreePort(func(port int) error {
			p.port = port
			return p.start(nil)
		})
	}
	if err != nil {
		return errors.Join(err, p.scratch.remove())
	}
	return nil
}

func (p *Postgres) initialise() error {
	err := run(unprivileged(p.home(), p.Bin("initdb"), "--pgdata", p.DataDir(), "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
	if err != nil {
		return err
	}
	const rules = "local all postgres trust\nhost all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
	_, err = p.WriteFile("pg_hba.conf", []byte(rules))
	return err
}

// WriteFile puts a file that only the server may read into its data directory, and returns the path.
func (p *Postgres) WriteFile(name string, content []byte) (string, error) {
	path := filepath.Join(p.DataDir(), name)
	return path, errors.Join(os.WriteFile(path, content, 0o600), handOver(path))
}

func (p *Postgres) start(extra []string) error {
	args := []string{"-D", p.DataDir(), "-h", loopback, "-p", strconv.Itoa(p.port), "-k", p.home()}
	for _, setting := range slices.Concat(p.settings, extra) {
		args = append(args, "-c", setting)
	}
	// SIGQUIT has the server end its own children, and free its shared memory.
	process, err := serve(unprivileged(p.home(), p.Bin("postgres"), args...), p.scratch.path("log"), syscall.SIGQUIT, func() error {
		session, err := p.Root("postgres")
		if err != nil {
			return err
		}
		return session.Close()
	})
	if err == nil {
		p.process = process
	}
	return err
}

// Stop shuts the server down cleanly and keeps its data for Restart.
func (p *Postgres) Stop() error {
	_ = p.process.cmd.Process.Signal(syscall.SIGINT) // fails only if it has ended already
	return p.process.stop()
}

// Kill ends the server with no checkpoint, as a crash would, and keeps its data for Restart.
func (p *Postgres) Kill() {
	_ = p.process.cmd.Process.Signal(syscall.SIGQUIT) // fails only if it has ended already
	<-p.process.exited
}

// Restart stops the server if it is running, and starts it on the same data and port.
// The settings follow those of its options, for this start only.
func (p *Postgres) Restart(settings ...string) error {
	if err := p.Stop(); err != nil {
		return err
	}
	return p.start(settings)
}

// Backup copies the stopped server's files, and returns a function that puts the copy in their place. Both restart it.
func (p *Postgres) Backup() (restore func() error, _ error) {
	saved := filepath.Join(p.home(), "backup")
	if err := errors.Join(p.Stop(), run(unprivileged(p.home(), "cp", "-pR", p.DataDir(), saved)), p.start(nil)); err != nil {
		return nil, err
	}
	return func() error {
		p.Kill()
		return errors.Join(os.RemoveAll(p.DataDir()), os.Rename(saved, p.DataDir()), p.start(nil))
	}, nil
}

// Close ends the server and discards its data.
func (p *Postgres) Close() error {
	p.Kill()
	return p.scratch.remove()
}

// Addr returns the server's host:port.
func (p *Postgres) Addr() string { return loopbackAddr(p.port) }

// Port returns the server's TCP port.
func (p *Postgres) Port() int { return p.port }

// URL returns a source URL for the database, with the unprivileged account.
func (p *Postgres) URL(database string) string {
	return fmt.Sprintf("postgres://%s:%s@%s/%s", MySQLUser, MySQLPassword, p.Addr(), database)
}

// DataDir returns the directory that holds the tables and the WAL.
func (p *Postgres) DataDir() string { return filepath.Join(p.home(), "data") }

// Log returns the server's log since it last started.
func (p *Postgres) Log() string { return p.process.log() }

// Bin returns the path of a program that came with the server, such as "psql".
func (p *Postgres) Bin(name string) string { return filepath.Join(p.bin, name) }

// Client returns a command that runs psql over TCP, as the superuser.
func (p *Postgres) Client(database string, args ...string) *exec.Cmd {
	connect := []string{"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--host=" + loopback, fmt.Sprintf("--port=%d", p.port), "--username=postgres", "--dbname=" + database}
	cmd := exec.Command(p.Bin("psql"), append(connect, args...)...)
	cmd.Env = []string{"PGCLIENTENCODING=UTF8"}
	return cmd
}

// home belongs to the server's user.
func (p *Postgres) home() string { return p.scratch.path("home") }
