package cases_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
)

const database = "shop"

// player carries out one script.
type player struct {
	*testing.T
	lake    audit.Lake
	binary  string
	options rig.MySQLOptions
	shared  *rig.Shared[*rig.MySQL]

	// servers has "main" and any replicas. Statements go to server, and Freshet to source.
	servers        map[string]*rig.MySQL
	server, source string
	sessions       map[string]*rig.Session
	session        string
	background     sync.WaitGroup

	settings string
	// detour, if set, stands in for the source's address.
	detour string
	// said is the last command's output, and heard that of all.
	said, heard string
	checks      int
	// equal has the tables that were found equal to their source, if nothing but checks has followed.
	equal []string
}

func play(t *testing.T, s script, binary string, options rig.MySQLOptions, shared *rig.Shared[*rig.MySQL]) {
	p := &player{
		T: t, lake: audit.Lake{Dir: filepath.Join(t.TempDir(), "lake"), Source: "erp"}, binary: binary, options: options, shared: shared,
		servers: map[string]*rig.MySQL{}, server: "main", source: "main", sessions: map[string]*rig.Session{},
	}
	at := 0
	defer func() {
		if p.background.Wait(); t.Failed() {
			t.Logf("at %s:%d: %s\nfreshet last said:\n%s", s.path, at, s.lines[min(at, len(s.lines))-1], p.said)
		}
	}()
	for i := 0; i < len(s.lines) && !t.Failed(); i++ {
		line := strings.TrimSpace(s.lines[i])
		at = i + 1
		var rows []string
		for ; i+1 < len(s.lines) && strings.HasPrefix(s.lines[i+1], "|"); i++ {
			rows = append(rows, strings.TrimSpace(s.lines[i+1]))
		}
		if strings.HasPrefix(line, "[") {
			only, rest, _ := strings.Cut(line[1:], "] ")
			if line = rest; !slices.Contains(strings.Fields(only), options.Version) {
				continue
			}
		}
		if directive, is := strings.CutPrefix(line, "> "); is {
			verb, rest, _ := strings.Cut(directive, " ")
			p.direct(verb, rest, rows)
		} else if line != "" && !strings.HasPrefix(line, "#") {
			p.equal = nil
			p.connection().Exec(t, line)
		}
	}
	if len(p.equal) > 0 && !t.Failed() {
		p.verify()
	}
	if p.lake.Sound(t); p.checks == 0 {
		t.Error("the case checks nothing")
	}
}

func (p *player) direct(verb, rest string, rows []string) {
	words, equal := strings.Fields(rest), p.equal
	p.equal = nil
	switch verb {
	case "on", "core", "wide", "slow":
	case "config":
		p.settings = rest
	case "session":
		p.session = rest
	case "repeat":
		count, statement, _ := strings.Cut(rest, " ")
		for n, _ := strconv.Atoi(count); n > 0; n-- {
			p.connection().Exec(p, statement)
		}
	case "begin":
		session := p.connection()
		p.background.Go(func() {
			if err := session.Run(rest); err != nil {
				p.Error(err)
			}
		})
	case "wait":
		p.background.Wait()
	case "fails":
		if p.connection().Run(rest) == nil {
			p.Error("the statement succeeded")
		}
	case "sync":
		p.freshet(0, "sync")
	case "stops":
		p.freshet(3, "sync")
		p.check("says", rest, nil)
	case "settle":
		p.settle()
	case "freshet":
		code, _ := strconv.Atoi(words[0])
		command, where, limited := strings.Cut(rest, " --where ")
		if args := strings.Fields(command)[1:]; limited {
			p.freshet(code, append(args, "--where", where)...)
		} else {
			p.freshet(code, args...)
		}
	default:
		if !p.operate(verb, words) {
			p.equal = equal
			p.check(verb, rest, rows)
		}
	}
}

// settle does what a person would: resume whatever a sync stopped.
func (p *player) settle() {
	if p.run("sync") != 0 {
		p.check("says", "freshet resume", nil)
		p.freshet(0, "resume")
		p.freshet(0, "sync")
	}
}

func (p *player) freshet(want int, args ...string) {
	if code := p.run(args...); code != want {
		p.Errorf("freshet %s exited with %d, want %d", args, code, want)
	}
}

func (p *player) configFile() string { return filepath.Join(filepath.Dir(p.lake.Dir), "freshet.yaml") }

func (p *player) run(args ...string) int {
	settings := p.settings
	for name, server := range p.servers {
		settings = strings.ReplaceAll(settings, "{"+name+"}", strconv.Quote(server.URL(database)))
	}
	file := p.configFile()
	source := p.named(p.source)
	url := strings.Replace(source.URL(database), source.Addr(), cmp.Or(p.detour, source.Addr()), 1)
	text := fmt.Appendf(nil, "lake: %q\nsources: {erp: {url: %q, %s}}\n", p.lake.Dir, url, settings)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		p.Fatal(err)
	}
	cmd := exec.CommandContext(p.Context(), p.binary, append(args, "--debug", "-c", file)...)
	cmd.Env = []string{"TZ=America/New_York", "AWS_EC2_METADATA_DISABLED=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true"}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		p.Fatal(err)
	}
	p.said, p.heard = string(out), p.heard+string(out)
	return cmd.ProcessState.ExitCode()
}
