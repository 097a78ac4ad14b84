package soak

import (
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// The first two tables must have every change of the writer's account, whatever snapshots and repairs follow.
const (
	// journal evolves in place.
	journal = "journal"
	// guarded halts on DDL, and gets new versions.
	guarded = "guarded"
	// scratch is emptied, thinned, erased from and repaired, and its updates need look-ups.
	scratch = "scratch"
)

// The writer changes the ids up to keys. Above those, scratch has some that only erasure and repair touch.
const keys, untouched = 400, 20

// writer makes seeded transactions and schema changes, and keeps its own account of what commits.
type writer struct {
	t      *testing.T
	db     database
	random *rand.Rand
	log    *log.Logger

	// mu is held for a transaction.
	mu   sync.Mutex
	live map[row]bool
	// account has each table's changes as "op id mark". A delete has the mark 0, since not every log has its old values.
	account                   map[string][]string
	marks, alterations, fresh int
	// extras are the columns that each table has been given.
	extras map[string][]string
}

type row struct {
	table string
	id    int
}

func newWriter(t *testing.T, db database, random *rand.Rand, log *log.Logger) *writer {
	w := &writer{t: t, db: db, random: random, log: log, live: map[row]bool{}, account: map[string][]string{}, extras: map[string][]string{}}
	for _, table := range []string{journal, guarded, scratch} {
		drive.Must(t, db.create(table))
		drive.Must(t, w.fill(table))
	}
	return w
}

// fill gives an empty table its first rows, which are in no account.
func (w *writer) fill(table string) error {
	var all []writes.Write
	for id := 1; id <= keys+untouched; id++ {
		if w.live[row{table, id}] = id <= keys && id%2 == 0 || id > keys && table == scratch; w.live[row{table, id}] {
			all = append(all, writes.Write{Table: table, Kind: writes.Insert, ID: id, Mark: -id})
		}
	}
	return w.db.apply(all, true)
}

// between does something while no transaction is open, so that the account is never in doubt.
func (w *writer) between(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// write makes so many transactions, and now and then a schema change. It may be called from any goroutine.
func (w *writer) write(count int, mayAlter bool) {
	w.between(func() {
		for range count {
			err := w.transact()
			if w.random.IntN(50) == 0 && mayAlter && err == nil {
				err = w.alter()
			}
			if err != nil {
				w.t.Error("the writer: ", err)
			}
		}
	})
}

func (w *writer) transact() error {
	commit := w.random.IntN(20) > 0
	if !commit {
		live, account, marks := maps.Clone(w.live), maps.Clone(w.account), w.marks
		defer func() { w.live, w.account, w.marks = live, account, marks }()
	}
	var all []writes.Write
	for range 1 + w.random.IntN(2) {
		table := pick(w.random, journal, journal, guarded, scratch)
		for range pick(w.random, 1, 1, 2, 3, 5, 20) {
			all = append(all, w.next(table))
		}
	}
	if w.random.IntN(1500) == 0 {
		all = append(append(all, large()...), w.next(journal))
	}
	w.log.Printf("write %d rows, with the marks %d to %d; commit: %t", len(all), all[0].Mark, w.marks, commit)
	return w.db.apply(all, commit)
}

// large is more than a transaction may have and be kept in memory.
func large() (all []writes.Write) {
	one := writes.Write{Table: scratch, Kind: writes.Update, ID: keys + untouched}
	for one.Bulk = 60_000; one.Bulk < 60_300; one.Bulk++ {
		all = append(all, one)
	}
	one.Bulk = 1
	return append(all, one)
}

func (w *writer) next(table string) writes.Write {
	w.marks++
	one := writes.Write{Table: table, Kind: writes.Update, ID: 1 + w.random.IntN(keys), To: 1 + w.random.IntN(keys), Mark: w.marks}
	note := func(op string, id, mark int) {
		w.live[row{table, id}] = op != "d"
		w.account[table] = append(w.account[table], fmt.Sprint(op, " ", id, " ", mark))
	}
	switch choice := w.random.IntN(4); {
	case !w.live[row{table, one.ID}]:
		one.Kind = writes.Insert
		note("c", one.ID, one.Mark)
	case choice == 0:
		one.Kind = writes.Remove
		note("d", one.ID, 0)
	case choice == 1 && !w.live[row{table, one.To}]:
		one.Kind = writes.Move
		note("d", one.ID, 0)
		note("c", one.To, one.Mark)
	default:
		note("u", one.ID, one.Mark)
	}
	return one
}

// doom makes a row of scratch and deletes it, for an erasure. It returns the id.
func (w *writer) doom() (id int) {
	w.between(func() {
		w.fresh++
		id = keys + untouched + w.fresh
		for _, kind := range []writes.Kind{writes.Insert, writes.Remove} {
			drive.Must(w.t, w.db.apply([]writes.Write{{Table: scratch, Kind: kind, ID: id, Mark: -id}}, true))
		}
	})
	return id
}
