package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
)

const (
	manyTables, rowsOfEach = 1000, 1000
	manyTablesMemory       = 384e6
	// A run may make so many requests for itself, and so many for each table that changed: an upload and a copy.
	requestsOfRun, requestsOfTable = 20, 2
)

// thousand is the snapshot of many tables and a backlog in all of them, and then small changes in ever fewer.
func thousand(b *bench, db database) error {
	tables := make([]shape, manyTables)
	for i := range tables {
		tables[i] = shape{table: fmt.Sprintf("many_%04d", i), rows: rowsOfEach, together: 100, columns: plainColumns()}
	}
	fmt.Fprintln(os.Stderr, "loading", manyTables, "tables")
	if err := db.inOneGo(tables, inTurns(tables, shape.fill)); err != nil {
		return err
	}
	const rows = manyTables * rowsOfEach
	name := db.String() + ", 1,000 tables: "
	record := func(work string, c contest, backlogs int) error {
		c.want = logged(rows, backlogs)
		before, err := db.queries()
		if err != nil {
			return err
		}
		p, err := b.everywhere(name+work, c)
		after, failure := db.queries()
		if err := errors.Join(err, failure); err != nil {
			return err
		}
		queries := figure{work: name + work + ", queries", measured: fmt.Sprint((after - before) / (3 * b.rounds))}
		b.figures = append(b.figures, p.delay(), p.memory(manyTablesMemory), queries)
		return nil
	}
	if err := record("snapshot of 1,000,000 rows", db.snapshot("many_*", rows), 0); err != nil {
		return err
	}
	capture, err := db.capture("many_*", rows)
	if err != nil {
		return err
	} else if err := db.inOneGo(nil, inTurns(tables, shape.backlog)); err != nil {
		return err
	} else if err := record("capture of 1,000,000 changes", capture, 1); err != nil {
		return err
	}
	updates := rows * 3 / 10
	for _, changed := range []int{manyTables, 100, 10, 1, 0} {
		updates += changed
		capture.want = fmt.Sprintf("c=%d d=%d r=%d u=%d", rows*6/10, rows/10, rows, updates)
		if err := b.someChanged(db, fmt.Sprintf("%sa row changed in %d", name, changed), capture, tables[:changed]); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) someChanged(db database, work string, c contest, tables []shape) error {
	if err := db.inOneGo(nil, inTurns(tables, func(_ shape, e edits) error { return e.update(1, 1) })); err != nil {
		return err
	}
	before, err := db.queries()
	if err != nil {
		return err
	}
	s, err := b.once(work, c.onS3(0))
	after, failure := db.queries()
	if err := errors.Join(err, failure); err != nil {
		return err
	}
	most := requestsOfRun + requestsOfTable*len(tables)
	b.figures = append(b.figures, figure{
		work, fmt.Sprintf("%d requests, %.2f MB moved, %d queries, %.2f s, %.0f MB", s.requests, s.movedBytes/1e6, after-before, s.seconds, s.peakBytes/1e6),
		fmt.Sprintf("%d requests", most), s.requests <= most,
	})
	return nil
}

// once measures a single sync, from the server as it is, and keeps its lake.
func (b *bench) once(work string, c contest) (sample, error) {
	single := *b
	single.rounds, c.baseline, c.before = 1, nil, nil
	r, err := single.compare(work, c)
	if err != nil {
		return sample{}, err
	}
	return r.ours[0], nil
}

// inTurns has the tables' transactions alternate, as they do in a live database.
func inTurns(tables []shape, work func(shape, edits) error) writing {
	return func(editsOf func(shape) edits) error {
		var turns [][]func() error
		for _, table := range tables {
			turn := 0
			later := func(pick func(edits) func(int, int) error) func(int, int) error {
				return func(first, count int) error {
					if turn++; turn > len(turns) {
						turns = append(turns, nil)
					}
					turns[turn-1] = append(turns[turn-1], func() error { return pick(editsOf(table))(first, count) })
					return nil
				}
			}
			if err := work(table, edits{
				insert: later(func(e edits) func(int, int) error { return e.insert }),
				update: later(func(e edits) func(int, int) error { return e.update }),
				remove: later(func(e edits) func(int, int) error { return e.remove }),
			}); err != nil {
				return err
			}
		}
		for _, edit := range slices.Concat(turns...) {
			if err := edit(); err != nil {
				return err
			}
		}
		return nil
	}
}
