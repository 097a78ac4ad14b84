package soak

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// mostAttempts is how often a fault is aimed, each time earlier, at a process that may end before its moment.
const mostAttempts = 12

// attempt is one try at a step.
type attempt struct {
	*lane
	step
	site   *site
	random *rand.Rand
	victim *process
	rivals []*process
	// undo, if set, ends a fault that lasts as long as the victim.
	undo func()
	// missed means that the victim had ended after all.
	missed bool
}

// inject counts a fault once it has struck a process that was running.
func (l *lane) inject(title string, s step) {
	site := l.sites[1]
	if s.onS3 {
		site = l.sites[0]
	}
	for n := range mostAttempts {
		l.doing(fmt.Sprintf("%s, attempt %d", title, n+1))
		// Some jobs have nothing to do until a sync has run.
		if n >= 3 {
			s.job = syncJob
		}
		if s.name == "failover" {
			l.db.standBy(l.captureBoth)
		}
		a := &attempt{lane: l, step: s, site: site, random: seeded(s.seed, "particulars")}
		struck := a.run()
		if struck {
			l.counts["faults"]++
			l.counts["faults of the kind "+s.name]++
			l.counts[fmt.Sprint("faults that struck ", s.job)]++
			return
		}
		s.moment *= 0.7
	}
	l.t.Fatal("no process lasted until ", title)
}

func (a *attempt) run() (struck bool) {
	// There is a backlog before the victim starts. DDL can wait for a victim, so a crash must not wait for DDL.
	a.writer.write(4, true)
	a.site.chooseErasure(a.random)
	a.victim = a.site.command(a.job, a.random)
	a.aim(a)
	a.site.start(a.victim)
	pause := time.Duration(a.site.length(a.job, milliseconds)/10) * time.Millisecond
	var writing sync.WaitGroup
	defer writing.Wait()
	defer a.stopAll()
	writing.Go(func() {
		for range 10 {
			a.victim.await(pause)
			a.writer.write(1, !a.stopsServer)
		}
	})

	trap := a.victim.trap
	if trap.channel == milliseconds {
		defer time.AfterFunc(time.Duration(trap.at)*time.Millisecond, trap.spring).Stop()
	}
	select {
	case <-trap.sprung:
	case <-a.victim.done:
	case <-time.After(patience):
	}
	if struck = closed(trap.sprung); struck && a.strike != nil {
		if a.missed = a.victim.ended(); !a.missed {
			a.log.Printf("strike at %s %d", trap.channel, trap.at)
			a.strike(a)
		}
	}
	trap.release()
	a.finish()
	if a.undo != nil {
		a.undo()
		return ranOutOfRoom(a.victim)
	}
	return struck && !a.missed
}

// aimAt sets the trap by the length of the job's last whole run.
func (a *attempt) aimAt(c channel) {
	a.victim.trap.channel, a.victim.trap.at = c, 1+int(a.moment*float64(a.site.length(a.job, c)))
}

// startRival starts the victim's job again, or another.
func (a *attempt) startRival() *process {
	rival := a.site.command(pick(a.random, a.job, a.job, a.job, syncJob, syncJob, syncJob, maintainJob, maintainJob, verifyJob, eraseJob), a.random)
	a.rivals = append(a.rivals, rival)
	rival.unleased = a.victim.skew == 0 && !a.victim.ended()
	a.victim.unleased = rival.unleased
	a.site.start(rival)
	return rival
}

func (a *attempt) finish() {
	a.site.finish(a.victim)
	if len(a.rivals) == 0 {
		a.site.measure(a.victim)
	}
	// A victim whose clock is wrong has left its leases for the rival to meet.
	if a.victim.skew == 0 || !a.long {
		a.site.endLeases(a.victim)
	}
	for _, rival := range a.rivals {
		a.site.finish(rival)
	}
	await(a.t, "the last requests", func() bool { return a.underWay.Load() == 0 })
	a.site.endLeases(a.victim)
}

// stopAll leaves nothing running or held when a step fails.
func (a *attempt) stopAll() {
	a.victim.trap.release()
	for _, p := range append(a.rivals, a.victim) {
		p.kill()
	}
}
