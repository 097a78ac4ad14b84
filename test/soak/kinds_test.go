package soak

import (
	"net/http"
	"syscall"
	"time"
)

// kind is a kind of fault.
type kind struct {
	name   string
	weight int
	place  place
	// jobs repeats those that it is to strike more often.
	jobs []job
	// aim sets the victim up before it starts. strike, if there is one, is called at the victim's moment.
	aim    func(*attempt)
	strike func(*attempt)
	// slow kinds are left out of a short soak. Those that stop the server first wait for the writer's transaction.
	slow, stopsServer bool
}

// place is the lake whose processes a kind can strike.
type place int

const (
	anywhere place = iota
	onS3
	onDisk
)

func allKinds() []kind {
	var (
		all     = []job{syncJob, syncJob, syncJob, captureJob, captureJob, snapshotJob, loadJob, loadJob, maintainJob, maintainJob, verifyJob, eraseJob}
		reading = []job{syncJob, syncJob, captureJob, captureJob, snapshotJob, verifyJob, eraseJob}
		ledger  = []job{syncJob, captureJob, captureJob}
		loading = []job{syncJob}

		s3Failure       = refusal{http.StatusInternalServerError, "InternalError"}
		s3Throttle      = refusal{http.StatusServiceUnavailable, "SlowDown"}
		dynamoFailure   = refusal{http.StatusInternalServerError, "InternalServerError"}
		dynamoThrottle  = refusal{http.StatusBadRequest, "ProvisionedThroughputExceededException"}
		lostReply       = refusal{}
		anyMoment, link = (*attempt).aimAnywhere, (*attempt).aimAtTheLink
	)
	return []kind{
		{name: "kill", weight: 50, jobs: all, aim: anyMoment, strike: (*attempt).kill},
		{name: "freeze", weight: 28, jobs: all, aim: anyMoment, strike: (*attempt).freeze},
		{name: "long-freeze", weight: 1, place: onS3, jobs: all, aim: anyMoment, strike: (*attempt).freezeLong, slow: true},
		{name: "overlap", weight: 22, jobs: all, aim: anyMoment, strike: (*attempt).overlap},
		{name: "late-request", weight: 8, place: onS3, jobs: all, aim: (*attempt).aimAtAWrite, strike: (*attempt).outlive},
		{name: "cut", weight: 20, jobs: reading, aim: link, strike: (*attempt).cut},
		{name: "stall", weight: 10, jobs: reading, aim: link, strike: (*attempt).stall},
		{name: "restart", weight: 4, jobs: reading, aim: (*attempt).aimAtTheServer, strike: (*attempt).restart, stopsServer: true},
		{name: "failover", weight: 4, jobs: reading, aim: (*attempt).aimAtTheServer, strike: (*attempt).failOver, stopsServer: true},
		{name: "s3-error", weight: 7, place: onS3, jobs: all, aim: spoil(s3Failure, s3Requests, s3Writes)},
		{name: "s3-throttle", weight: 4, place: onS3, jobs: all, aim: spoil(s3Throttle, s3Requests, s3Writes)},
		{name: "s3-lost-reply", weight: 12, place: onS3, jobs: all, aim: spoil(lostReply, s3Requests, s3Writes, s3Writes, s3Writes)},
		{name: "dynamodb-error", weight: 3, place: onS3, jobs: ledger, aim: spoil(dynamoFailure, dynamoRequests)},
		{name: "dynamodb-throttle", weight: 3, place: onS3, jobs: ledger, aim: spoil(dynamoThrottle, dynamoRequests)},
		{name: "dynamodb-lost-reply", weight: 3, place: onS3, jobs: ledger, aim: spoil(lostReply, dynamoWrites)},
		{name: "target-lost-reply", weight: 8, jobs: loading, aim: spoil(lostReply, targetRequests)},
		{name: "full-disk", weight: 16, place: onDisk, jobs: all, aim: (*attempt).fillDisk},
		{name: "clock", weight: 8, place: onS3, jobs: all, aim: (*attempt).skewClock, strike: (*attempt).meetAnotherClock},
	}
}

// rivalPatience is how long a victim stays held for a rival, which may be waiting for a lock of the victim's.
const rivalPatience = 10 * time.Second

// aimAnywhere goes by time for a lake on disk, whose calls nothing sees.
func (a *attempt) aimAnywhere() {
	if a.victim.trap.after = coin(a.random); a.onS3 {
		a.aimAt(pick(a.random, requests, writeRequests))
	} else {
		a.aimAt(milliseconds)
	}
}

func (a *attempt) aimAtAWrite() { a.aimAt(writeRequests) }

func (a *attempt) aimAtTheLink() {
	a.victim.linked = true
	a.aimAt(replies)
}

func (a *attempt) aimAtTheServer() {
	if a.victim.hurt = true; coin(a.random) {
		a.aimAtTheLink()
	} else {
		a.aimAnywhere()
	}
}

// spoil has some requests in a row go wrong. Without the SDK's retries, Freshet meets even the first.
func spoil(how refusal, channels ...channel) func(*attempt) {
	return func(a *attempt) {
		a.aimAt(pick(a.random, channels...))
		a.victim.hurt, a.victim.trap.refusal, a.victim.trap.spoils = true, how, pick(a.random, 1, 1, 1, 2, 3)
		if a.random.IntN(3) > 0 {
			a.victim.env = append(a.victim.env, "AWS_MAX_ATTEMPTS=1")
			a.victim.trap.spoils = pick(a.random, 1, 1, 2, 5, 1000)
		}
	}
}

func (a *attempt) fillDisk() {
	a.victim.hurt = true
	a.victim.wrapper, a.undo = a.site.disk.leave(a.t, int(a.moment*8))
}

func (a *attempt) skewClock() {
	a.victim.skew = pick(a.random, 10*time.Minute, 3*time.Hour, 72*time.Hour)
	if !coin(a.random) {
		a.victim.skew = -a.victim.skew
	}
	a.aimAnywhere()
}

func (a *attempt) kill() { a.missed = !a.victim.kill() }

// freeze has the victim's leases run out at once.
func (a *attempt) freeze() {
	a.frozen(func() {
		a.site.endLeases(a.victim)
		a.startRival().await(rivalPatience)
	})
}

// freezeLong lets them run out by themselves, on the victim's clock too.
func (a *attempt) freezeLong() {
	a.frozen(func() {
		rival := a.startRival()
		time.Sleep(32 * time.Second)
		rival.await(rivalPatience)
	})
}

func (a *attempt) frozen(meanwhile func()) {
	a.victim.signal(syscall.SIGSTOP)
	meanwhile()
	a.missed = a.victim.ended()
	a.victim.signal(syscall.SIGCONT)
}

// overlap lets the victim go on once a rival is under way. They may both have a lease.
func (a *attempt) overlap() {
	a.victim.signal(syscall.SIGSTOP)
	if a.random.IntN(4) > 0 {
		a.site.endLeases(a.victim)
	}
	a.startRival().await(time.Duration(a.random.IntN(300)) * time.Millisecond)
	a.missed = a.victim.ended()
	a.victim.signal(syscall.SIGCONT)
}

// outlive has the victim's request arrive after its death, and after other runs.
func (a *attempt) outlive() {
	a.kill()
	a.site.endLeases(a.victim)
	for range 1 + a.random.IntN(2) {
		a.startRival().await(patience)
	}
}

func (a *attempt) cut() { a.victim.hurt, a.victim.trap.cut = true, true }

// stall may end in a broken connection, and a rival may overtake the victim meanwhile.
func (a *attempt) stall() {
	if a.victim.hurt, a.victim.trap.cut = true, coin(a.random); coin(a.random) {
		a.site.endLeases(a.victim)
		a.startRival().await(rivalPatience)
	}
	time.Sleep(time.Duration(500+a.random.IntN(2000)) * time.Millisecond)
}

func (a *attempt) restart() { a.stopServer(a.db.restart) }

func (a *attempt) failOver() { a.stopServer(a.db.failOver) }

func (a *attempt) stopServer(stop func(crashed func())) {
	a.writer.between(func() {
		// Only at the crash is the victim let go, so that it meets the server's absence, or else its return.
		a.victim.signal(syscall.SIGSTOP)
		early := coin(a.random)
		letGo := func() {
			a.victim.trap.release()
			a.victim.signal(syscall.SIGCONT)
		}
		stop(func() {
			if a.missed = a.victim.ended(); early {
				letGo()
			}
		})
		letGo()
	})
}

// meetAnotherClock leaves the leases as they are. The rival must respect them, and outlast those of a victim that died.
func (a *attempt) meetAnotherClock() {
	if a.victim.skew > 0 && a.long && coin(a.random) {
		a.kill()
	}
	a.startRival().await(2 * time.Second)
}
