package cli

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func await(t *testing.T, output *drive.Buffer, text string) {
	t.Helper()
	drive.Await(t, text, func() bool { return strings.Contains(output.String(), text) })
}

func TestFollowOutlivesAnOutageAndAHalt(t *testing.T) {
	p := shop(t)
	user := "follower_" + p.Database
	p.Exec("CREATE TABLE items (id INT PRIMARY KEY)", "CREATE USER "+user+" IDENTIFIED BY 'cdc-secret'",
		"GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+user)
	p.Configure("table_options: {absent: {name: other}}")
	p.Write("freshet.yaml", strings.Replace(p.Read("freshet.yaml"), "cdc@", user+"@", 1))
	follower := p.Start("sync", "--follow", "--interval", "50ms")
	await(t, &follower.Stdout, "10 snapshot rows")

	p.Exec("ALTER TABLE items ADD colour TEXT")
	await(t, &follower.Stdout, "halted: "+p.Table("items"))
	p.Exec("ALTER USER " + user + " ACCOUNT LOCK")
	await(t, &follower.Stderr, "the round failed")
	change(p)
	p.Exec("ALTER USER " + user + " ACCOUNT UNLOCK")
	await(t, &follower.Stdout, "4 changes")
	p.Run(0, "resume")
	await(t, &follower.Stdout, "no table is stopped any more")
	p.Run(0, "sync")

	follower.Signal(os.Interrupt)
	ended := follower.Wait(0)
	drive.Equal(t, "reports of the halt", strings.Count(ended.Stdout, "halted"), 1)
	// The outage's rounds do not get as far as the warning, so it is news after them.
	if n := strings.Count(ended.Stderr, "table_options names a table"); n < 1 || n > 2 {
		t.Errorf("the warning came %d times from %s", n, ended)
	}
	p.WantOps("orders", changed)
	p.WantEqual()
}

func TestFollowPrintsADocumentEachRound(t *testing.T) {
	p := shop(t)
	follower := p.Start("sync", "--follow", "--interval", "50ms", "--json")
	drive.Await(t, "three rounds", func() bool { return strings.Count(follower.Stdout.String(), "\n") >= 3 })
	follower.Signal(syscall.SIGTERM)
	var rows int64
	for line := range strings.Lines(follower.Wait(0).Stdout) {
		round := drive.Decode[drive.Document[job.Report]](t, line)
		drive.Equal(t, "error", round.Error, "")
		for _, report := range round.Results {
			rows += report.SnapshotRows
		}
	}
	drive.Equal(t, "snapshot rows over all rounds", rows, 10)
}

func TestFollowEndsIfItsFirstRoundFails(t *testing.T) {
	p := shop(t)
	p.Run(1, "sync", "--follow", fmt.Sprintf("mysql://cdc@%s/shop", closedPort(t)), "lake").Says("cannot reach")
}

func TestInterruptedSnapshotGoesOn(t *testing.T) {
	p := shop(t, "snapshot: {chunk_rows: 500, parallel: 1, max_rows_per_second: 1000}")
	p.Exec(drive.InsertOrders(11, 20000))
	slow := p.Start("sync", "--debug")
	// A chunk is logged before it is recorded, so only the second proves the first.
	await(t, &slow.Stderr, "range=0 part=1 ")
	slow.Signal(os.Interrupt)
	drive.Contains(t, slow.Wait(1).Stderr, "freshet: interrupted; nothing is lost")

	p.Configure("snapshot: {chunk_rows: 500}")
	rest := p.Run(0, "sync", "--debug")
	if strings.Contains(rest.Stderr, "range=0 part=0") {
		t.Errorf("the first chunk was read again by %s", rest)
	}
	p.WantOps("orders", "r=20000")
	p.WantEqual()
}

func TestSecondSignalKills(t *testing.T) {
	p := shop(t)
	p.Exec(drive.InsertOrders(11, 5000))
	// A pipe that nobody empties keeps the command from ending by itself.
	reader, writer, err := os.Pipe()
	drive.Must(t, err)
	defer reader.Close()
	stuck := p.StartOn(writer, "sync", "--dry-run")
	drive.Must(t, writer.Close())
	_, err = reader.Read(make([]byte, 1))
	drive.Must(t, err)

	drive.Equal(t, "the end", stuck.Insist(syscall.SIGTERM), "signal: terminated")
}
