package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// database is a running server, with its baselines.
type database interface {
	fmt.Stringer
	spread
	Close() error
	// loadOrders creates the standard table, and returns its number of rows. A backlog has as many changes.
	loadOrders() (int, error)
	// changeOrders writes the standard backlog, or, if more is set, nine more like it.
	changeOrders(more bool) error
	// load creates a shape's table, and change writes as many changes as it has rows.
	load(shape) error
	change(shape) error
	// snapshot and capture return contests with no want. That of capture is for the changes written after the call.
	snapshot(table string, rows int) contest
	capture(table string, changes int) (contest, error)
	peer() peerSource
}

// on runs a workload on a server of its own.
func on(start func(*bench) (database, error), work func(*bench, database) error) func(*bench) error {
	return func(b *bench) error {
		db, err := start(b)
		if err != nil {
			return err
		}
		return errors.Join(work(b, db), db.Close())
	}
}

// logged counts a table's rows after its snapshot and so many backlogs, each of 60% inserts, 30% updates and 10% deletes.
func logged(rows, backlogs int) string {
	if backlogs == 0 {
		return fmt.Sprintf("r=%d", rows)
	}
	tenth := rows * backlogs / 10
	return fmt.Sprintf("c=%d d=%d r=%d u=%d", 6*tenth, tenth, rows, 3*tenth)
}

// noCliff is the share of the standard goal that an awkward workload must still reach.
const noCliff = 0.5

// standard is the snapshot and the backlog of orders, on all cores and on one, and by OLake.
func standard(b *bench, db database) error {
	rows, err := db.loadOrders()
	if err != nil {
		return err
	}
	peer := b.newPeer(db.peer())
	snapshot := db.snapshot("orders", rows)
	snapshot.want = logged(rows, 0)
	if err := b.thrice(fmt.Sprintf("%s snapshot, %s rows", db, humanize.Comma(int64(rows))), snapshot, func() (*peerResult, error) { return peer.snapshot(rows) }); err != nil {
		return err
	}
	capture, err := db.capture("orders", rows)
	if err != nil {
		return err
	} else if err := peer.mark(); err != nil {
		return err
	} else if err := db.changeOrders(false); err != nil {
		return err
	}
	capture.want = logged(rows, 1)
	return b.thrice(fmt.Sprintf("%s capture, %s changes", db, humanize.Comma(int64(rows))), capture, func() (*peerResult, error) { return peer.capture(rows) })
}

func (b *bench) thrice(work string, c contest, peer func() (*peerResult, error)) error {
	confined := c
	confined.oneCore, confined.goal = true, c.goal*noCliff
	one, err := b.try(work+", one core", confined)
	if err != nil {
		return err
	}
	all, err := b.compare(work, c)
	if err != nil {
		return err
	}
	all.peer, err = peer()
	b.table = append(b.table, all, one)
	return err
}

// shapes is a snapshot and a backlog of each awkward table.
func shapes(b *bench, db database) error {
	for _, s := range allShapes() {
		if err := errors.Join(b.emptyLake(), db.load(s)); err != nil {
			return err
		}
		c := db.snapshot(s.table, s.rows)
		c.want, c.goal = logged(s.rows, 0), c.goal*noCliff
		snapshot, err := b.compare(fmt.Sprintf("%s snapshot, %s", db, s.about), c)
		if err != nil {
			return err
		} else if c, err = db.capture(s.table, s.rows); err != nil {
			return err
		} else if err := db.change(s); err != nil {
			return err
		}
		c.want, c.goal = logged(s.rows, 1), c.goal*noCliff
		capture, err := b.compare(fmt.Sprintf("%s capture, %s", db, s.about), c)
		if err != nil {
			return err
		}
		// A snapshot knows nothing of transactions.
		if s.together > 1 {
			b.table = append(b.table, snapshot)
		}
		b.table = append(b.table, capture)
	}
	return nil
}

// tenfold holds the capture of ten backlogs to ten times that of the first, or to the baseline's growth:
// later backlogs cost the server more, as PostgreSQL's have whole pages in their WAL.
func tenfold(b *bench, db database) error {
	rows, err := db.loadOrders()
	if err != nil {
		return err
	}
	c := db.snapshot("orders", rows)
	c.want, c.baseline = logged(rows, 0), nil
	if _, err := b.compare(db.String()+" snapshot", c); err != nil {
		return err
	}
	first, err := db.capture("orders", rows)
	all, failure := db.capture("orders", 10*rows)
	if err := errors.Join(err, failure, db.changeOrders(false)); err != nil {
		return err
	}
	first.want, all.want = logged(rows, 1), logged(rows, 10)
	one, err := b.try(db.String()+" capture, one backlog", first)
	if err != nil {
		return err
	} else if err := db.changeOrders(true); err != nil {
		return err
	}
	ten, err := b.try(fmt.Sprintf("%s capture, %s changes", db, humanize.Comma(int64(10*rows))), all)
	if err != nil {
		return err
	}
	growth, theirs := median(ten.ours)/median(one.ours), median(ten.theirs)/median(one.theirs)
	linear := 1.25 * max(10, theirs)
	b.table = append(b.table, one, ten)
	b.figures = append(b.figures, figure{db.String() + " capture, ten backlogs against one", fmt.Sprintf("%.1f times the time and %.1f times the processor; the baseline %.1f times",
		growth, middle(ten.ours).processorSeconds/middle(one.ours).processorSeconds, theirs), fmt.Sprintf("%.1f times", linear), growth <= linear})
	return nil
}
