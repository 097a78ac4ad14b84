package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// A run with nothing to do may make so many requests, and take this share of the standard capture's time.
const idleRequests, idleShare = 10, 0.1

// idle measures the runs after the standard capture.
func idle(b *bench, db database) error {
	rows, err := db.loadOrders()
	other := shape{table: "other", rows: 1000, columns: plainColumns()}
	if err := errors.Join(err, db.load(other)); err != nil {
		return err
	}
	c := db.snapshot("orders", rows)
	c.want = logged(rows, 0)
	if _, err := b.once(db.String()+" snapshot", c); err != nil {
		return err
	} else if c, err = db.capture("orders", rows); err != nil {
		return err
	} else if err := db.changeOrders(false); err != nil {
		return err
	}
	c.want, c.baseline = logged(rows, 1), nil
	standard, err := b.compare(db.String()+" capture", c)
	if err != nil {
		return err
	}
	runs := idleRuns{bench: b, contest: c, standard: median(standard.ours)}
	nothing := func() error { return nil }
	if err := runs.measure(db.String()+", only another table written", func() error {
		return db.inOneGo(nil, func(editsOf func(shape) edits) error { return editsOf(other).update(1, other.rows) })
	}); err != nil {
		return err
	} else if err := runs.measure(db.String()+", nothing to do", nothing); err != nil {
		return err
	}
	mysql, is := db.(*mysqlDatabase)
	if !is {
		return nil
	} else if err := mysql.fillBinlog(); err != nil {
		return err
	} else if _, err := b.once("MySQL, passing over 1 GB", c); err != nil {
		return err
	}
	return runs.measure("MySQL, nothing to do at the end of a 1 GB binlog", nothing)
}

type idleRuns struct {
	*bench
	contest contest
	// standard is the capture's time.
	standard float64
}

// measure counts requests on S3, and takes the time with a local lake, as the standard capture has.
func (r idleRuns) measure(work string, before func() error) error {
	var local []sample
	requests := 0
	for round := range 2 * r.rounds {
		c := r.contest
		if round%2 == 0 {
			c = c.onS3(0)
		}
		if err := before(); err != nil {
			return err
		}
		s, err := r.once(work, c)
		if err != nil {
			return err
		} else if requests = max(requests, s.requests); !c.s3 {
			local = append(local, s)
		}
	}
	s := middle(local)
	r.figures = append(r.figures, figure{
		work, fmt.Sprintf("%d requests; %.3f s, %.3f of the capture's %.2f s; %.3f s of processor", requests, s.seconds, s.seconds/r.standard, r.standard, s.processorSeconds),
		fmt.Sprintf("%d requests, %g", idleRequests, idleShare), requests <= idleRequests && s.seconds <= idleShare*r.standard,
	})
	return nil
}

// fillBinlog begins a file, and fills it to just below the size at which the server would begin the next.
func (b *mysqlBench) fillBinlog() error {
	fmt.Fprintln(os.Stderr, "filling the binlog")
	err := b.run(strings.NewReader("USE bench; CREATE TABLE void (body BLOB) ENGINE = BLACKHOLE; FLUSH BINARY LOGS;" +
		strings.Repeat("INSERT INTO void SELECT REPEAT('x', 1000) FROM thousand;", 1000)))
	status, failure := b.query("SHOW BINARY LOG STATUS")
	if err := errors.Join(err, failure); err != nil {
		return err
	}
	if size, err := number(strings.Fields(status)[1], nil); err != nil || size < 1e9 {
		return fmt.Errorf("the binlog ends at %s, short of 1 GB", status)
	}
	return nil
}
