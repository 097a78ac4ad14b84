package soak

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// checkEvery bounds the faults between two checks, so that a later rewrite hides little.
const checkEvery = 70

const mostFailures = 10

// database is a source's servers, with one database and its tables.
type database interface {
	// url leads through a link, or straight to the servers if that is empty. It has no password.
	url(link string) string
	// primary is the address of the server that takes writes.
	primary() string
	// schema is the first part of its tables' names, and key the lake's name for their id.
	schema() string
	key() string
	// settings are those of the source that it needs, as lines of YAML.
	settings() []string

	create(table string) error
	apply(all []writes.Write, commit bool) error
	alter(change alteration) error

	// restart and failOver end the primary as a crash would, tell of that, and return when there is one again.
	restart(crashed func())
	failOver(crashed func())
	// standBy makes a server ready to take over. Meanwhile it may need the lakes to capture.
	standBy(capture func())

	// wantEqual fails the test unless each of a lake's tables has its source's values.
	wantEqual(lake audit.Lake)
}

// lane is one source, which two lakes copy. Its faults come one after another.
type lane struct {
	*world
	t       *testing.T
	name    string
	db      database
	writer  *writer
	project *drive.Project
	binary  string
	log     *log.Logger
	counts  counts
	// stage says what is under way, and failures counts what has gone wrong.
	stage    string
	failures int

	// sites are the lakes on S3 and on disk.
	sites [2]*site
	// These are the addresses by which processes reach the database, AWS and ClickHouse.
	link, toAWS, toClickHouse string
	// processes has them by name. The newest is taken for the sender of what is not signed.
	processes sync.Map
	newest    atomic.Pointer[process]
	// underWay counts the requests in the proxies.
	underWay atomic.Int64
}

func newLane(t *testing.T, w *world, name string, figures counts) *lane {
	l := &lane{world: w, t: t, name: name, counts: figures, project: drive.Bare(t), binary: rig.Build(t, "./cmd/freshet")}
	file, err := os.Create(filepath.Join(w.logs, name+".log"))
	drive.Must(t, err)
	t.Cleanup(func() { file.Close() })
	l.log = log.New(file, "", log.Lmicroseconds)

	open := map[string]func(*testing.T) database{"mysql": newMySQL, "postgres": newPostgres, "mongodb": newMongoDB}[name]
	if open == nil {
		t.Fatalf("there is no source %q, only mysql, postgres and mongodb", name)
	}
	l.db = open(t)
	l.writer = newWriter(t, l.db, seeded(*seed, name+" writes"), l.log)

	l.link = drive.Tap(t, func() (string, drive.Gate) {
		trap := l.newest.Load().trap
		return l.db.primary(), func(context.Context, int) bool {
			if !trap.catches(replies) {
				return true
			}
			trap.hold()
			return !trap.cut
		}
	})
	l.toAWS = l.proxy(w.aws.Endpoint, l.signer)
	l.toClickHouse = l.proxy("http://"+w.clickHouse.Addr, func(*http.Request) *process { return l.newest.Load() })
	l.sites = [2]*site{l.newS3Site(), l.newDiskSite()}
	return l
}

func (l *lane) soak(steps []step) {
	// This fixes the position and reads no row, so the first snapshots too happen under fire.
	l.doing("the first capture")
	l.captureBoth()
	for i, s := range steps {
		if time.Now().After(l.end) {
			l.t.Logf("the time is up after %d faults of %d", i, len(steps))
			break
		}
		if i > 0 && i%checkEvery == 0 {
			l.check()
		}
		// A halt lasts for some faults, and further ones strike the release of its rows.
		if i%12 == 11 {
			l.sites[i/12%2].run("resume")
		}
		l.inject(fmt.Sprintf("fault %d (%s)", i+1, s), s)
	}
	if l.counts["faults"] == 0 {
		l.t.Fatal("no fault was injected")
	}
	l.check()
	l.counts["changes"], l.counts["schema changes"] = l.writer.marks, l.writer.alterations
}

func (l *lane) doing(stage string) {
	l.stage = stage
	l.log.Print(stage)
}

// fail lets the soak go on for a while, to show what comes of it.
func (l *lane) fail(format string, args ...any) {
	l.t.Helper()
	l.t.Errorf("in %s: %s", l.stage, fmt.Sprintf(format, args...))
	if l.failures++; l.failures == mostFailures {
		l.t.FailNow()
	}
}

func (l *lane) captureBoth() {
	for _, s := range l.sites {
		s.run("capture")
	}
}
