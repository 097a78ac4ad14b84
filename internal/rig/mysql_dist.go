package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Values of MySQLOptions.Version that are not a version number.
const (
	// MariaDB is the MariaDB installed on this machine: conda-forge has no build of its server.
	MariaDB = "mariadb"
	// AnyMySQL is the default version or, on a machine that cannot install it, the mysqld on PATH.
	AnyMySQL = "any"
)

const (
	defaultMySQL    = "8.4"
	mysqlToolPrefix = "mysql-"
)

// MySQLVersions lists the servers that Freshet is tested against.
func MySQLVersions() []string { return []string{defaultMySQL, "5.7", "8.0", "9", MariaDB} }

// mysqlDist is an installation of MySQL or MariaDB.
type mysqlDist struct {
	server string // the path of mysqld
	banner string // what it prints for --version
}

func findMySQL(version string) (mysqlDist, error) {
	server, err := findMySQLServer(version)
	if err != nil {
		return mysqlDist{}, err
	}
	banner, err := exec.Command(server, "--no-defaults", "--version").CombinedOutput()
	if err != nil {
		return mysqlDist{}, fmt.Errorf("%s --version: %w\n%s", server, err, banner)
	}
	return mysqlDist{server: server, banner: string(banner)}, nil
}

func findMySQLServer(version string) (string, error) {
	if version == AnyMySQL {
		server, err := findMySQLServer(defaultMySQL)
		if !errors.Is(err, ErrNoConda) {
			return server, err
		}
		if server, found := findDaemon("mysqld"); found {
			return server, nil
		}
		return "", fmt.Errorf("%w, or put a mysqld on PATH", err)
	}
	bin, err := Tool(mysqlToolPrefix + version).Install()
	if err != nil {
		return "", err
	}
	if version == MariaDB {
		return filepath.Join(bin, "mariadbd"), nil
	}
	return filepath.Join(bin, "mysqld"), nil
}

// findMariaDB returns the directory of mariadbd.
func findMariaDB() (string, error) {
	server, found := findDaemon("mariadbd")
	if !found {
		return "", errors.New("mariadbd is not on PATH: install MariaDB 10.11 or later, " +
			"with `apt-get install mariadb-server-core mariadb-client` or `brew install mariadb`")
	}
	return filepath.Dir(server), nil
}

// findDaemon also looks in /usr/sbin, which Debian puts on root's PATH only.
func findDaemon(name string) (string, bool) {
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, true
		}
	}
	return "", false
}

func (d mysqlDist) isMariaDB() bool { return strings.Contains(d.banner, "MariaDB") }

// isModern reports whether this is MySQL 8.0 or later.
func (d mysqlDist) isModern() bool { return !d.isMariaDB() && !strings.Contains(d.banner, "Ver 5.") }

// program finds a sibling of the server, which may itself be in sbin. MariaDB's go by its own names.
func (d mysqlDist) program(name string) string {
	if tool, ok := strings.CutPrefix(name, "mysql"); ok && d.isMariaDB() {
		name = strings.TrimSuffix("mariadb-"+tool, "-")
	}
	return filepath.Join(filepath.Dir(d.server), "..", "bin", name)
}

// collation is the default one of utf8mb4.
func (d mysqlDist) collation() string {
	if d.isModern() {
		return "utf8mb4_0900_ai_ci"
	}
	return "utf8mb4_general_ci"
}

// stockFlags give the vendor's defaults, with a ROW binlog. They include Oracle's default charsets,
// because conda-forge compiles in utf8mb3.
func (d mysqlDist) stockFlags() []string {
	rowBinlog := []string{"--log-bin=binlog", "--binlog-format=ROW"}
	switch {
	case d.isModern():
		return []string{"--character-set-server=utf8mb4"}
	case d.isMariaDB():
		return rowBinlog
	default:
		return append(rowBinlog, "--character-set-server=latin1")
	}
}

// quickFlags change nothing that a client sees. Commits are still written, so they survive Kill.
func (d mysqlDist) quickFlags() []string {
	flags := []string{
		"--sync-binlog=0",
		"--innodb-flush-log-at-trx-commit=2",
		"--innodb-flush-method=nosync",
		"--innodb-doublewrite=0",
		"--innodb-use-native-aio=0", // the kernel has only enough contexts for a few servers
		"--performance-schema=OFF",
		// Threads that spin or hand each commit on are a third of a server's work on few cores.
		"--loose-innodb-log-writer-threads=OFF",
		"--loose-innodb-log-spin-cpu-pct-hwm=0",
		"--innodb-spin-wait-delay=0",
		"--innodb-log-buffer-size=4M",
	}
	return append(flags, d.smallRedoFlag())
}

func (d mysqlDist) smallRedoFlag() string {
	if d.isModern() {
		return "--loose-innodb-redo-log-capacity=32M"
	}
	return "--innodb-log-file-size=16M"
}

// dataDirFlags must come first on a command line.
func dataDirFlags(dir string) []string {
	flags := []string{"--no-defaults", "--datadir=" + dir}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return flags
}
