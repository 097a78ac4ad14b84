// Package deploy is the end-to-end test. The CDK deploys to moto, and what it
// deployed runs under the Lambda emulator against MySQL.
package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// Places in the lake, as regular expressions.
const (
	directoryClaim = `/\.directories/`
	stagedFile     = `/erp/work/staged/`
	chunkRecord    = `/erp/work/snapshots/\d+/\d+-\d+\.json$`
)

func TestDeployedPipeline(t *testing.T) {
	p := startPipeline(t)
	t.Log("deployed")
	p.doctor()
	p.timeOutTick("PutObject", directoryClaim)
	drive.Equal(t, "tables that await a snapshot", len(p.tick().Pending), 4)
	drive.Equal(t, "tables that can be verified", len(p.verify(p.verifies.input).Tables), 0)
	stopWriting := startWriting(t, p.server)

	// Lambda's own timeout ends this tick, while the rest goes on.
	frozen := p.freezeTick()
	p.snapshotUnderFire()
	p.catchUp()
	p.loadTargets()
	p.maintainAll()
	p.wantAlarms(p.log())
	t.Log("the first snapshot is loaded")

	p.haltAndResume()
	t.Log("the halted tables are resumed")
	p.snapshotByHand()
	// The log has no end for a connection but its last statement, so it may show fewer than there were.
	if most := mostReaders(t, p.server); most < 1 || most > parallel {
		t.Errorf("%d connections were reading at once, want 1 to %d", most, parallel)
	}
	p.verifyAndRepair()
	t.Log("a difference is repaired")
	changes := stopWriting()
	trino := rig.StartTrino(t, p.aws.AWS)
	p.wantEnd(frozen, rig.ErrLambdaTimeout)

	p.catchUp()
	p.loadTargets()
	p.wantAlarms(p.log())

	lake := p.download()
	p.wantEqual(lake)
	p.wantEachOnce(lake, changes)

	p.failACheck()
	p.compactBesideATick()
	p.loseAndRepairAFile(lake)
	t.Log("the lake is compacted")
	p.wantEqual(p.download())
	p.wantViews(trino)
	p.wantNoSecret(lake)
	p.wantLeastPrivilege()
}

// freezeTick stops a tick's process for good, with a file staged and the lease in hand.
func (p *pipeline) freezeTick() <-chan error {
	held, ended := p.holdTick("PutObject", stagedFile)
	drive.Must(p.t, held.freeze())
	drive.Equal(p.t, "a tick beside another finds the source busy", p.tick().Busy, true)
	p.lapseLease()
	return ended
}

// snapshotUnderFire runs the execution that capture asked for, while both functions fail in each way that they can.
func (p *pipeline) snapshotUnderFire() {
	faults := []rig.Fault{rig.Throttle, rig.LoseReply}
	p.snapshot.Inject(func([]byte) (next rig.Fault) {
		if len(faults) > 0 {
			next, faults = faults[0], faults[1:]
		}
		return next
	})
	var readers []*trap
	for range parallel {
		readers = append(readers, p.snapshot.traps.set("PutObject", chunkRecord))
	}
	execution := p.answerAsk()
	for _, reader := range readers {
		drive.Await(p.t, "every lane to be reading", reader.caught)
	}
	// The one that stays held keeps the snapshot unfinished.
	for _, reader := range readers[1:] {
		reader.release()
	}
	p.overtakeTick()
	// A tick dies after each step of the commit.
	p.timeOutTick("PutObject", stagedFile)
	p.timeOutTick("PutObject", `/erp/offset\.json$`)
	p.timeOutTick("CopyObject", `\.parquet$`)
	p.timeOutTick("PutObject", `/erp/manifests/`)
	drive.Must(p.t, readers[0].timeOut())

	outcome := p.finish(execution)
	for _, retried := range []string{"Lambda.TooManyRequestsException", "Lambda.ServiceException", "Sandbox.Timedout"} {
		drive.Equal(p.t, "the machine got over "+retried, slices.Contains(outcome.TaskErrors, retried), true)
	}
	drive.Equal(p.t, "the most snapshot invocations at once", p.snapshot.Peak(), parallel)
}

// overtakeTick has one tick commit the changes that another has staged, and then lets that one go on.
func (p *pipeline) overtakeTick() {
	held, ended := p.holdTick("PutObject", stagedFile)
	drive.Await(p.t, "a tick to overtake another", func() bool {
		p.lapseLease()
		return p.tick().Changes > 0
	})
	held.release()
	p.wantEnd(ended, nil)
}

// timeOutTick kills a tick at a call.
func (p *pipeline) timeOutTick(operation, resource string) {
	p.t.Helper()
	held, ended := p.holdTick(operation, resource)
	drive.Must(p.t, held.timeOut())
	p.wantEnd(ended, rig.ErrLambdaTimeout)
	p.lapseLease()
}

// haltAndResume takes one table on in place and one in a new version. Each needs a snapshot.
func (p *pipeline) haltAndResume() {
	p.server.Exec(p.t, "USE shop",
		"ALTER TABLE orders ADD status VARCHAR(10) NOT NULL DEFAULT 'new'", "UPDATE orders SET status = 'paid' WHERE id % 7 = 0",
		"ALTER TABLE customers ADD tier INT", "UPDATE customers SET tier = id % 3 WHERE id > 200")
	drive.Equal(p.t, "halted tables", len(p.catchUp().Stopped), 2)
	p.wantAlarms(p.log(), "Halted")

	for i, resume := range []string{`{"table": "shop.orders"}`, `{"table": "shop.customers", "new_version": true}`} {
		resumed := invoke[admin.Resumed](p, p.capture, fmt.Sprintf(`{"source": "erp", "resume": %s}`, resume))
		if !strings.Contains(resume, resumed.Table) || resumed.Was != "halted" || !resumed.Snapshot {
			p.t.Errorf("resuming %s gave %+v", resume, resumed)
		}
		if i == 0 {
			p.catchUp()
			p.wantAlarms(p.log(), "Halted")
		}
	}
	p.catchUp()
	p.wantAlarms(p.log())
	p.finish(p.answerAsk())
}

// snapshotByHand has the machine find a new table before any tick does, as it refills part of another. Its first planning times out.
func (p *pipeline) snapshotByHand() {
	p.server.Exec(p.t, "USE shop", "CREATE TABLE refunds (id INT PRIMARY KEY, total DECIMAL(10,2))", fill("refunds", 20, "i / 4"))
	planner := p.snapshot.traps.set("PutObject", directoryClaim)
	execution := p.aws.Execute(p.t, p.machine, `{"source": "erp", "tables": ["shop.orders"], "where": "id <= 100"}`)
	drive.Await(p.t, "the machine to claim a directory", planner.caught)
	drive.Must(p.t, planner.timeOut())
	p.lapseLease()
	p.wantSuccess(execution)
}
