package clickhouse

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

const (
	recordTable = "_freshet_copies"
	overtaken   = "another loader has changed the table"
)

// record is all that Freshet keeps about one name in the database.
type record struct {
	lake.Header
	version int64
	Copies  []*kept `json:"copies"`
	// Processed is the UUID of the table that custom_sql has been run for, and Made that of one which Freshet created in place.
	Processed string `json:"processed,omitempty"`
	Made      string `json:"made,omitempty"`
}

// kept is a copy.
type kept struct {
	warehouse.Origin
	// UUID is its table's, on Host.
	UUID string `json:"uuid"`
	Host string `json:"host"`
	// InPlace means that the table is never swapped or dropped, and Made that Freshet created it.
	InPlace bool `json:"in_place,omitempty"`
	Made    bool `json:"made,omitempty"`

	Method method `json:"method"`
	// Shape digests what the method rests on, and Match is what a ledger's keys are compared with.
	Shape string `json:"shape"`
	Match string `json:"match,omitempty"`
	// Stamped means that the rows with a positive _seq are this copy's.
	Stamped bool `json:"stamped,omitempty"`
	// Spoiled means that it cannot be built on, and Left that it is remembered only for the rows that it left in place.
	Spoiled bool `json:"spoiled,omitempty"`
	Left    bool `json:"left,omitempty"`

	Place target.Place `json:"place"`
	// Reset is the highest _seq of a t row.
	Reset int64  `json:"reset,omitempty"`
	Begun *begun `json:"begun,omitempty"`
}

// begun is what a copy may have beyond its place.
type begun struct {
	Paths []string `json:"paths"`
	// Bulk and Weights decide how the files are cut into inserts.
	Bulk    int    `json:"bulk"`
	Weights string `json:"weights,omitempty"`
	// It has so many of the files for certain, and so many rows of the next.
	Files int   `json:"files"`
	Rows  int64 `json:"rows"`
}

// fresh reports whether no rows are known to have been written.
func (k *kept) fresh() bool {
	return k.Place == (target.Place{}) && (k.Begun == nil || k.Begun.Files == 0 && k.Begun.Rows == 0)
}

// post is a table on a server.
type post struct {
	server
	database, table string
}

func (p post) String() string { return qualified(p.database, p.table) }

// records returns the table of records that is beside this one.
func (p post) records() post { return post{p.server, p.database, recordTable} }

func (s *site) read(ctx context.Context, at post) (record, error) {
	type row struct {
		Version int64
		State   string
	}
	rows, err := query[row](ctx, at.server, fmt.Sprintf("SELECT version, state FROM %s WHERE name = %s ORDER BY version DESC LIMIT 1", at.records(), s.recordName()))
	if len(rows) == 0 {
		if code := codeOf(err); code == codeUnknownTable || code == codeUnknownDatabase {
			err = nil
		}
		return record{}, err
	}
	r := record{version: rows[0].Version}
	state := []byte(rows[0].State)
	if err := lake.RefuseNewer("its row in "+at.records().String(), state); err != nil {
		return r, err
	} else if err := json.Unmarshal(state, &r); err != nil {
		return r, fmt.Errorf("its row in %s is damaged (%w); delete that row, and drop the table", at.records(), err)
	}
	return r, nil
}

func (s *site) recordName() string { return quote(s.options.Database + "." + s.name) }

// version is the SQL for the record's version, as the database of a table has it.
func (s *site) version(at post) string {
	return fmt.Sprintf("(SELECT max(version) FROM %s WHERE name = %s)", at.records(), s.recordName())
}

// turn is the SQL that is true for as long as nobody else has saved the record.
func (s *site) turn(at post) string { return fmt.Sprintf("%s = %d", s.version(at), s.record.version) }

// still is the SQL that is true for as long as a table has its name.
func (s *site) still(t *listed) string {
	return fmt.Sprintf("(SELECT count() FROM system.tables WHERE database = %s AND name = %s AND toString(uuid) = %s) = 1",
		quote(s.options.Database), quote(t.Name), quote(t.UUID))
}

// orFail turns a condition into one that is true, or else fails its statement.
func orFail(condition string) string {
	return fmt.Sprintf("NOT throwIf(NOT ifNull(%s, 0), %s)", condition, quote(overtaken))
}

// writing returns the settings of a statement that changes something.
func (s *site) writing() url.Values {
	return url.Values{
		"query_id": {"freshet-" + digest(s.options.Database, s.name)}, "replace_running_query": {"0"},
		"async_insert": {"0"}, "insert_distributed_sync": {"1"},
	}
}

func (s *site) exec(ctx context.Context, on server, sql string) error {
	return on.write(ctx, []byte(sql), roomFor(sql, s.writing()))
}

// put stores a record if a condition holds.
func (s *site) put(ctx context.Context, at post, r record, condition string) error {
	r.Format = lake.Format
	state, err := json.Marshal(r)
	if err != nil {
		return err
	}
	insert := fmt.Sprintf("INSERT INTO %s (name, version, state) SELECT %s, %d, %s WHERE %s", at.records(), s.recordName(), r.version, quote(string(state)), orFail(condition))
	err = s.exec(ctx, at.server, insert)
	if codeOf(err) != codeUnknownTable {
		return err
	}
	// Another table's loader may be making it too.
	create := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (name String, version UInt64, state String) ENGINE = %s(version) ORDER BY name", at.records(), s.engine("ReplacingMergeTree"))
	if err := s.exec(ctx, at.server, create); err != nil {
		return err
	}
	return s.exec(ctx, at.server, insert)
}

// save stores the record as the next version, which makes it this loader's turn. With a
// shape, it does so only if that table still has its name, and also wherever its rows are.
func (s *site) save(ctx context.Context, sh *shape) error {
	condition := s.turn(s.home())
	if sh != nil {
		condition += " AND " + s.still(sh.listed)
	}
	next := s.record
	next.version++
	if err := s.put(ctx, s.home(), next, condition); err != nil {
		return err
	}
	if s.record.version = next.version; sh == nil {
		return nil
	}
	told := []post{s.home().records()}
	for _, at := range slices.Concat(sh.writers, sh.reached) {
		if slices.Contains(told, at.records()) {
			continue
		} else if err := s.spread(ctx, at); err != nil {
			return err
		}
		told = append(told, at.records())
	}
	sh.claimed = true
	// Other hosts have the same rows, and must know of them when their time comes.
	for _, address := range s.options.Hosts {
		at := post{server{s.Dialect, address}, s.options.Database, recordTable}
		if answers, tried := s.heard(address); !sh.listed.shared() || s.replicated || slices.Contains(told, at) || tried && !answers {
			continue
		} else if _, err := s.pick(ctx, []string{address}); err != nil {
			continue
		} else if err := s.spread(ctx, at); err != nil && !s.Transient(err) {
			return err
		}
	}
	return nil
}

// spread copies the record to another host. If that one's is later, this host was away, and takes it.
func (s *site) spread(ctx context.Context, at post) error {
	err := s.put(ctx, at, s.record, fmt.Sprintf("%s <= %d", s.version(at), s.record.version))
	if !errors.Is(err, warehouse.ErrMoved) {
		return err
	}
	later, failure := s.read(ctx, at)
	if failure == nil {
		failure = s.put(ctx, s.home(), later, fmt.Sprintf("%s < %d", s.version(s.home()), later.version))
	}
	return cmp.Or(failure, err)
}
