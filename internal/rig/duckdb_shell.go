package rig

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Without its cache of files, a shell sees a file that was replaced within the same second.
const duckDBSettings = "SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'; SET enable_external_file_cache = false;"

const duckDBDone = "the script has ended"

// idleShells saves a start, which costs as much as fifteen small queries. A shell ends with this process, as its input does.
var idleShells = make(chan *duckDBShell, 4) //nolint:gochecknoglobals // a cache that no caller can observe

// duckDBShell is a DuckDB that waits for scripts.
type duckDBShell struct {
	process *process
	input   io.Writer
	output  *os.File
	lines   *bufio.Reader
}

func duckDBCommand(args ...string) (*exec.Cmd, error) {
	bin, err := ToolDuckDB.Install()
	if err != nil {
		return nil, err
	}
	return exec.Command(filepath.Join(bin, "duckdb"), append([]string{"-no-init", "-batch", "-cmd", duckDBSettings}, args...)...), nil
}

func readInNewShell(script string) error {
	cmd, err := duckDBCommand("-bail", "-f", script)
	if err != nil {
		return err
	}
	return run(cmd)
}

func readInIdleShell(script string) (err error) {
	var shell *duckDBShell
	select {
	case shell = <-idleShells:
	default:
		if shell, err = startDuckDBShell(); err != nil {
			return err
		}
	}
	if err := shell.read(script); err != nil {
		return errors.Join(err, shell.close())
	}
	select {
	case idleShells <- shell:
		return nil
	default:
		return shell.close()
	}
}

func startDuckDBShell() (*duckDBShell, error) {
	cmd, err := duckDBCommand()
	if err != nil {
		return nil, err
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, printed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer printed.Close()
	cmd.Stdout, cmd.Stderr = printed, printed
	process, err := spawn(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return &duckDBShell{process: process, input: input, output: output, lines: bufio.NewReader(output)}, nil
}

// read runs a script that prints nothing unless it fails.
func (s *duckDBShell) read(script string) error {
	if _, err := fmt.Fprintf(s.input, ".read %q\n.print %s\n", script, duckDBDone); err != nil {
		return err
	}
	for complaint := ""; ; {
		line, err := s.lines.ReadString('\n')
		switch {
		case err != nil:
			return fmt.Errorf("duckdb ended: %w\n%s", err, complaint+line)
		case line != duckDBDone+"\n":
			complaint += line
		case complaint != "":
			return errors.New("duckdb: " + complaint)
		default:
			return nil
		}
	}
}

func (s *duckDBShell) close() error {
	s.process.kill()
	return s.output.Close()
}
