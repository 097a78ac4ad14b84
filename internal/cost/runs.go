package cost

import (
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// job is a month of one function's runs of one kind.
type job struct {
	name     string
	memoryMB int
	// secrets are fetched by each run that logs in.
	secrets []config.Secret
	// ticks are the invocations that a schedule makes.
	ticks float64
	usage Usage
	// work is the seconds that are spent on anything but starts and requests.
	work float64
}

func (j *job) add(runs float64, each Usage) { j.usage = j.usage.Plus(runs, each) }

// process adds the time for some rows, and for the bytes that they take to and from S3.
func (j *job) process(t timing, rows, read, written float64) {
	j.work += t.on(j.memoryMB, rows) + (read+written)/bytesPerSecond
	j.add(1, Usage{S3Reads: read / partBytes, S3Writes: written / partBytes})
}

// seconds takes requests one after another, though some overlap.
func (j *job) seconds() float64 {
	return j.work + j.usage[Invocations]*startSeconds + j.usage[Requests]*requestSeconds
}

// month works out the jobs of a config whose defaults are filled in.
type month struct {
	cfg      *config.Config
	profiles map[string]Profile
	jobs     []*job
	maintain *job
	loads    map[string]*job
}

func newMonth(cfg *config.Config, profiles map[string]Profile, workloads []Workload) *month {
	m := &month{cfg: cfg, profiles: profiles, loads: map[string]*job{}}
	m.maintain = &job{name: "maintain", memoryMB: cfg.AWS.Maintain.MemoryMB, ticks: runsAMonth(cfg.AWS.Maintain.Schedule)}
	var shared []*job
	for _, t := range cfg.Targets {
		m.loads[t.ID] = &job{name: "load " + t.ID, memoryMB: t.AWS.MemoryMB, secrets: []config.Secret{t.Secret()}, ticks: runsAMonth(t.Schedule)}
		shared = append(shared, m.loads[t.ID])
	}
	for i, source := range cfg.Sources {
		s := sourceMonth{month: m, source: source, Workload: workloads[i], benchmark: benchmarkOf(source.URL.Scheme)}
		s.addCapture()
		s.addSnapshots()
		s.addVerify()
		s.addMaintain()
		for _, t := range cfg.Targets {
			if t.Follows(source.ID) {
				s.addTarget(t)
			}
		}
	}
	// One invocation serves every source.
	for _, j := range append(shared, m.maintain) {
		j.add(j.ticks-j.usage[Invocations], Usage{Invocations: 1})
		m.jobs = append(m.jobs, j)
	}
	return m
}

// sourceMonth adds one source's part.
type sourceMonth struct {
	*month
	Workload
	benchmark
	source *config.Source
}

func (s sourceMonth) newJob(name string, ticks float64) *job {
	j := &job{name: name + " " + s.source.ID, memoryMB: s.source.AWS.MemoryMB, secrets: deployed.Secrets(s.source), ticks: ticks}
	s.jobs = append(s.jobs, j)
	return j
}

// follow adds runs that have work when something has changed. It returns how many tables they work on in all.
func (s sourceMonth) follow(j *job, every time.Duration, busy, idle Profile) float64 {
	runs, i := runsAMonth(every), s.between(every, s.cfg.AWS.Schedule)
	j.add(runs*i.busy, busy.At(i.tables, i.commits, i.files).Plus(s.Tables-i.tables, idle.Table))
	j.add(runs*(1-i.busy), idle.At(s.Tables, 0, 0))
	return runs * i.busy * i.tables
}

func (s sourceMonth) addCapture() {
	j, changes := s.newJob("capture", runsAMonth(s.cfg.AWS.Schedule)), s.changes(monthSeconds)
	s.follow(j, s.cfg.AWS.Schedule, s.profiles[Capture], s.profiles[IdleCapture])
	j.process(s.capture, changes, 0, changes*s.RowBytes)
}

// reread is the rows of a month's snapshots.
func (s sourceMonth) reread() float64 { return s.Snapshots * s.rows() / s.Tables }

func (s sourceMonth) addSnapshots() {
	j := s.newJob("snapshot", 0)
	j.add(s.Snapshots, s.profiles[Snapshot].At(s.Tables, 0, 0))
	j.process(s.snapshot, s.reread(), 0, s.reread()*s.RowBytes)
}

// sweep adds passes over all of the source's rows, which sort them through the lake.
func (s sourceMonth) sweep(j *job, t timing, passes float64) {
	rows := passes * s.rows()
	j.process(t, rows, rows*(s.RowBytes+sortBytes), rows*sortBytes)
}

func (s sourceMonth) addVerify() {
	every := deployed.VerifySchedule(s.source)
	if every == 0 {
		return
	}
	j, passes := s.newJob("verify", runsAMonth(every)), runsAMonth(max(s.source.Verify.Every, every))
	j.add(passes, s.profiles[Verify].At(s.Tables, 0, 0))
	j.add(j.ticks-passes, s.profiles[IdleVerify].At(s.Tables, 0, 0))
	s.sweep(j, s.verify, passes)
}

func (s sourceMonth) addMaintain() {
	j, every := s.maintain, s.cfg.AWS.Maintain.Schedule
	// Each run has the run history to commit, so none is idle.
	s.follow(j, every, s.profiles[Maintain], Profile{Run: s.profiles[Maintain].Run})
	rows := s.changes(monthSeconds) * rewrites
	j.process(s.compaction, rows, rows*s.RowBytes, rows*s.RowBytes)

	retained := 0.0
	for _, options := range s.source.TableOptions {
		if options.Retention.History > 0 {
			retained++
		}
		if len(options.Checks.List) > 0 {
			passes := runsAMonth(max(options.Checks.Every, every))
			j.add(passes, s.profiles[Checks].At(1, 0, 0))
			s.sweep(j, s.quality, passes/s.Tables)
		}
	}
	if s.source.Retention.History > 0 {
		retained = s.Tables
	}
	if days := runsAMonth(max(24*time.Hour, every)); retained > 0 {
		j.add(days, s.profiles[Retention].At(retained, 0, 0))
		s.sweep(j, s.retention, days*min(retained/s.Tables, 1))
	}
}

// measuredAs is the type whose requests a target's are taken to be. An envelope export reads what any other target must.
func measuredAs(t *config.Target) config.TargetType {
	if t.InGlue() || t.Type == config.NDJSON {
		return t.Type
	}
	return config.Envelope
}

func isWarehouse(t *config.Target) bool {
	return t.ClickHouse != nil || t.Snowflake != nil || t.BigQuery != nil
}

func (s sourceMonth) addTarget(t *config.Target) {
	j, kind := s.loads[t.ID], string(measuredAs(t))
	tableLoads := s.follow(j, t.Schedule, s.profiles[Load+kind], s.profiles[IdleLoad+kind])
	// Only a run with something to load logs in.
	j.add(j.ticks*s.between(t.Schedule, s.cfg.AWS.Schedule).busy, Usage{SecretReads: 1})
	tidier := j
	if t.InGlue() {
		tidier = s.maintain
	}
	i := s.between(s.cfg.AWS.Maintain.Schedule, s.cfg.AWS.Schedule)
	tidier.add(s.maintain.ticks, s.profiles[Upkeep+kind].At(i.busy*i.tables, i.busy*i.commits, i.busy*i.files))

	rows := s.changes(monthSeconds) + s.reread()
	switch bytes := rows * s.RowBytes; {
	case t.Type == config.Iceberg:
		j.process(s.icebergLoad, rows, bytes, bytes)
		// Only the tables that have changed are folded.
		every := max(t.FoldEvery, s.cfg.AWS.Maintain.Schedule)
		i := s.between(every, s.cfg.AWS.Schedule)
		share := runsAMonth(every) * i.busy * i.tables / s.Tables
		s.sweep(s.maintain, s.icebergFold, share)
		s.maintain.process(s.icebergFold, 0, 0, share*s.StoredGB*gigabyte)
	case isWarehouse(t):
		j.process(s.load, rows, bytes, 0)
		j.work += tableLoads * statementSeconds
	case t.Type != config.Glue:
		j.process(s.load, rows, bytes, bytes)
	}
}

// copies is how many times the source's data is on S3: in the lake, and in each target that keeps files there.
func (m *month) copies(source string) float64 {
	n := 1.0
	for _, t := range m.cfg.Targets {
		if t.Follows(source) && t.Type != config.Glue && !isWarehouse(t) {
			n++
		}
	}
	return n
}
