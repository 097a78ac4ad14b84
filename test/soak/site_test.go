package soak

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// site is a lake with its targets.
type site struct {
	*lane
	// id names its config, and its databases in the targets.
	id string
	// It has a bucket or a disk, with the folders lake and lines.
	bucket string
	disk   *disk
	ledger drive.Ledger

	// lengths are the events of each job's last whole run.
	lengths map[job]map[channel]int
	// erasing is the id that erase is repeated for until it succeeds, and erased has those that it has.
	erasing int
	erased  []int
}

func (l *lane) newS3Site() *site {
	s := &site{lane: l, id: l.name + "_s3", bucket: l.aws.NewBucket(l.t), ledger: drive.NewLedger(l.t, l.aws)}
	s.configure("s3://"+s.bucket, s.ledger.Config(),
		"ice: {type: iceberg, database: "+s.id+", tables: [journal, guarded, scratch]}",
		"olap: {"+s.clickHouseKeys()+", support_upsert: false, tables: [journal]}")
	return s
}

func (l *lane) newDiskSite() *site {
	s := &site{lane: l, id: l.name + "_disk", disk: newDisk(l.t)}
	s.configure(s.disk.dir, "", "olap: {"+s.clickHouseKeys()+", tables: [journal, guarded, scratch]}")
	return s
}

func (s *site) clickHouseKeys() string {
	return fmt.Sprintf("type: clickhouse, host: %q, username: %s, password: %s, database: %s", s.toClickHouse, rig.ClickHouseUser, rig.ClickHousePassword, s.id)
}

func (s *site) configure(root, more string, targets ...string) {
	source := append(s.db.settings(), "url: ${SOURCE_URL}", "password: ${ERP_PASSWORD}", "window: ${WINDOW}", "on_ddl: evolve",
		"snapshot: {chunk_rows: 100, parallel: 2}",
		fmt.Sprintf("table_options: {%s.guarded: {on_ddl: halt}, %[1]s.scratch: {retention: {history: 1ms, versions: 1ms}}}", s.db.schema()))
	targets = append(targets, fmt.Sprintf("lines: {type: ndjson, path: %q, tables: [journal, scratch]}", root+"/lines"))
	s.project.Write(s.id+".yaml", fmt.Sprintf("lake: %q\n%ssources:\n  erp:\n    %s\ntargets:\n  %s\n",
		root+"/lake", more, strings.Join(source, "\n    "), strings.Join(targets, "\n  ")))
	s.lengths = map[job]map[channel]int{}
	s.t.Cleanup(func() {
		if s.t.Failed() && s.disk != nil {
			drive.Must(s.t, os.CopyFS(filepath.Join(s.logs, s.id), os.DirFS(s.disk.dir)))
		}
	})
}

// files returns a directory that has the site's folders as they are now.
func (s *site) files() string {
	if s.disk != nil {
		return s.disk.dir
	}
	dir := s.aws.Download(s.t, s.bucket, "")
	kept := filepath.Join(s.logs, s.id)
	drive.Must(s.t, os.RemoveAll(kept))
	drive.Must(s.t, os.CopyFS(kept, os.DirFS(dir)))
	drive.Must(s.t, os.RemoveAll(dir))
	return kept
}

// command returns a process that has yet to start.
func (s *site) command(j job, random *rand.Rand) *process {
	p := &process{job: j, args: []string{string(j)}, trap: newTrap()}
	switch j {
	case captureJob:
		p.env = []string{"WINDOW=" + pick(random, "1ms", "20ms", "4m")}
	case snapshotJob:
		p.args = append(p.args, "erp", pick(random, journal, scratch))
	case maintainJob:
		p.args = append(p.args, "--min-age", "0")
	case verifyJob:
		p.args = append(p.args, "--repair", "erp", pick(random, journal, scratch, scratch))
	case eraseJob:
		p.args = append(p.args, "erp", scratch, "--key", strconv.Itoa(s.erasing))
	}
	return p
}

// chooseErasure takes a row that the source has deleted, or one that it keeps, for a repair to bring back.
// It comes before a victim starts, since the writer may then be waiting for that.
func (s *site) chooseErasure(random *rand.Rand) {
	switch {
	case s.erasing != 0:
	case coin(random):
		s.erasing = keys + 1 + random.IntN(untouched)
	default:
		s.erasing = s.writer.doom()
	}
}

func (s *site) start(p *process) {
	s.counts["processes"]++
	p.name, p.args = fmt.Sprint("P", s.counts["processes"]), append(p.args, "-c", s.id+".yaml")
	link := ""
	if p.linked {
		link = s.link
	}
	s.processes.Store(p.name, p)
	s.newest.Store(p)
	s.log.Printf("start %s %q %q, its clock off by %s", p, p.wrapper, p.env, p.skew)
	drive.Must(s.t, p.start(s.binary, s.project.Dir, slices.Concat(s.project.Env, s.aws.Env(),
		[]string{"AWS_ENDPOINT_URL=http://" + s.toAWS, "AWS_ACCESS_KEY_ID=" + p.name, "SOURCE_URL=" + s.db.url(link), "WINDOW=4m"})))
}

// finish waits for a process, and fails the test if it did what it must not.
func (s *site) finish(p *process) {
	if !p.await(patience) {
		s.fail("%s hangs", p)
		p.signal(syscall.SIGQUIT)
		<-p.done
	}
	said := p.stderr.String() + p.stdout.String()
	s.log.Printf("end of %s: %s\n%s", p.name, p.cmd.ProcessState, said)
	drive.NoPassword(s.t, said)
	if p.killed() {
		return
	}
	if fault := s.judge(p); fault != "" {
		s.files()
		s.fail("%s %s:\n%.3000s", p, fault, said)
	}
}

// run runs a command that no fault strikes.
func (s *site) run(args ...string) *process {
	p := &process{job: job(args[0]), args: args, trap: newTrap()}
	s.start(p)
	s.finish(p)
	return p
}

func (s *site) measure(p *process) {
	if code := p.cmd.ProcessState.ExitCode(); code != 0 && code != 3 {
		return
	}
	if s.lengths[p.job] == nil {
		s.lengths[p.job] = map[channel]int{}
	}
	for c, n := range p.trap.counted() {
		s.lengths[p.job][c] = n
	}
	s.lengths[p.job][milliseconds] = int(p.took.Milliseconds())
}

// length is a guess until the job has been measured.
func (s *site) length(j job, c channel) int {
	if n, ok := s.lengths[j][c]; ok {
		return n
	}
	return map[channel]int{milliseconds: 150, replies: 30, requests: 40, writeRequests: 15, s3Requests: 40, s3Writes: 15, dynamoRequests: 3, dynamoWrites: 2, targetRequests: 6}[c]
}

// endLeases spares the wait for a process's leases to run out. A directory's never do, so their locks are taken away.
func (s *site) endLeases(p *process) {
	if s.disk != nil && !p.ended() {
		locks, _ := filepath.Glob(s.disk.dir + "/lake/_freshet/.local/lease-*") // The pattern is sound.
		for _, lock := range locks {
			drive.Must(s.t, os.Remove(lock))
		}
	}
	client := s.aws.S3()
	for path := range p.leases.Range {
		key := strings.TrimPrefix(path.(string), "/"+s.bucket+"/")
		// Where either call fails, the lease has been released or has passed on.
		stored, err := client.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: &s.bucket, Key: &key})
		if err != nil {
			continue
		}
		var lease map[string]any
		body, err := io.ReadAll(stored.Body)
		drive.Must(s.t, err)
		drive.Must(s.t, stored.Body.Close())
		drive.Must(s.t, json.Unmarshal(body, &lease))
		if holder, _ := lease["holder"].(string); strings.HasPrefix(holder, fmt.Sprintf("process %d ", p.cmd.Process.Pid)) {
			lease["expires"] = "2001-01-01T00:00:00Z"
			body, err = json.Marshal(lease)
			drive.Must(s.t, err)
			_, _ = client.PutObject(s.t.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(body), IfMatch: stored.ETag})
		}
	}
}
