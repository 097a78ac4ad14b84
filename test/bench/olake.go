package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// peerSource is how OLake reaches the table orders.
type peerSource struct {
	driver, namespace string
	// settings and logging are members of its config. Those of logging need beforeLog, which may be nil.
	settings, logging string
	beforeLog         func() error
}

type peerResult struct {
	sample
	written float64
}

// peer runs OLake with a thread for each core, into local Parquet. It is slow, and so measured once. A nil one does nothing.
type peer struct {
	peerSource
	program, dir string
}

func (b *bench) newPeer(source peerSource) *peer {
	if b.peerDir == "" {
		return nil
	}
	return &peer{peerSource: source, program: filepath.Join(b.peerDir, source.driver), dir: b.path("olake-" + source.driver)}
}

func (p *peer) path(name string) string { return filepath.Join(p.dir, name) }

func (p *peer) run(command string, flags ...string) (sample, error) {
	cmd := exec.Command(p.program, append([]string{command, "--config", p.path("source.json")}, flags...)...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "TELEMETRY_DISABLED=true")
	log, err := os.Create(p.path("output"))
	if err != nil {
		return sample{}, err
	}
	defer log.Close()
	cmd.Stdout = log
	syscall.Sync()
	s, err := measure(cmd)
	if err != nil {
		said, _ := os.ReadFile(log.Name()) // The failure is reported either way.
		return s, fmt.Errorf("%w%s\nOLAKE_BIN_DIR must have OLake's drivers, as programs named mysql, postgres and mongodb", err, said[max(0, len(said)-1000):])
	}
	return s, nil
}

// configure starts afresh, with orders selected in one of OLake's sync modes.
func (p *peer) configure(mode, more string) error {
	source := fmt.Sprintf(`{"username": %q, "password": %q, "database": "bench", "max_threads": %d, %s%s}`,
		rig.MySQLUser, rig.MySQLPassword, runtime.NumCPU(), p.settings, more)
	destination := fmt.Sprintf(`{"type": "PARQUET", "writer": {"local_path": %q}}`, p.path("lake"))
	if err := errors.Join(os.RemoveAll(p.dir), os.MkdirAll(p.path("lake"), 0o755),
		os.WriteFile(p.path("source.json"), []byte(source), 0o600), os.WriteFile(p.path("destination.json"), []byte(destination), 0o600)); err != nil {
		return err
	} else if _, err := p.run("discover"); err != nil {
		return err
	}
	return p.choose(mode)
}

// choose edits the catalog that discover wrote.
func (p *peer) choose(mode string) error {
	type object = map[string]json.RawMessage
	var catalog struct {
		Selected map[string][]object `json:"selected_streams"`
		Streams  []map[string]object `json:"streams"`
	}
	text, err := os.ReadFile(p.path("streams.json"))
	if err = errors.Join(err, json.Unmarshal(text, &catalog)); err != nil {
		return err
	}
	for _, selected := range catalog.Selected[p.namespace] {
		if string(selected["stream_name"]) == `"orders"` {
			catalog.Selected = map[string][]object{p.namespace: {selected}}
		}
	}
	for _, stream := range catalog.Streams {
		stream["stream"]["sync_mode"] = json.RawMessage(strconv.Quote(mode))
	}
	text, err = json.Marshal(catalog)
	return errors.Join(err, os.WriteFile(p.path("streams.json"), text, 0o600))
}

func (p *peer) sync(flags ...string) (sample, error) {
	return p.run("sync", append(flags, "--catalog", p.path("streams.json"), "--destination", p.path("destination.json"))...)
}

// check counts what a sync wrote.
func (p *peer) check(s sample, rows int) (*peerResult, error) {
	files := p.path("lake/*/orders/*.parquet")
	count, err := rig.QueryDuckDB("SELECT count(*) FROM '" + files + "'")
	if err != nil {
		return nil, err
	} else if got := count.Text()[0][0]; got != strconv.Itoa(rows) {
		return nil, fmt.Errorf("OLake wrote %s rows, not %d", got, rows)
	}
	return &peerResult{sample: s, written: sizeOf(files)}, nil
}

func (p *peer) snapshot(rows int) (*peerResult, error) {
	if p == nil {
		return nil, nil
	}
	fmt.Fprintln(os.Stderr, "measuring: OLake's snapshot")
	if err := p.configure("full_refresh", ""); err != nil {
		return nil, err
	}
	s, err := p.sync()
	if err != nil {
		return nil, err
	}
	return p.check(s, rows)
}

// mark has OLake note where the log ends.
func (p *peer) mark() error {
	if p == nil {
		return nil
	}
	if p.beforeLog != nil {
		if err := p.beforeLog(); err != nil {
			return err
		}
	}
	if err := p.configure("strict_cdc", p.logging); err != nil {
		return err
	}
	_, err := p.sync()
	return err
}

func (p *peer) capture(changes int) (*peerResult, error) {
	if p == nil {
		return nil, nil
	}
	fmt.Fprintln(os.Stderr, "measuring: OLake's capture")
	s, err := p.sync("--state", p.path("state.json"))
	if err != nil {
		return nil, err
	}
	return p.check(s, changes)
}
