package soak

import (
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
)

// checkTargets compares them with the lake's current state, which has been found equal to the source, and with the account.
func (s *site) checkTargets(lake audit.Lake, exports string) {
	columns := s.db.key() + ", mark, email"
	want := map[string][]string{}
	for _, table := range []string{journal, guarded, scratch} {
		want[table] = slices.Sorted(slices.Values(lines(rig.DuckDB(s.t, "SELECT "+columns+" FROM "+lake.Current(lake.Table(s.t, s.db.schema()+"."+table))))))
	}
	wantCurrent := func(target, table string, got rig.Rows) {
		if found := difference(slices.Sorted(slices.Values(lines(got))), want[table]); found != "" {
			s.fail("%s differs from the source in %s: %s", target, table, found)
		}
	}
	wantJournal := func(target string, got rig.Rows) {
		if found := difference(lines(got), s.writer.account[journal]); found != "" {
			s.fail("%s differs from the writer's account: %s", target, found)
		}
	}
	exported := func(table string) string {
		return fmt.Sprintf("read_ndjson('%s/%s/*/*.ndjson.gz', hive_partitioning = false,"+
			" columns = {%s: VARCHAR, mark: BIGINT, email: VARCHAR, _op: VARCHAR, _seq: BIGINT, _position: VARCHAR})", exports, s.directory(table), s.db.key())
	}
	for _, table := range []string{journal, scratch} {
		wantCurrent("the export", table, rig.DuckDB(s.t, fmt.Sprintf("SELECT %s FROM %s WHERE _seq > (SELECT coalesce(max(_seq), -1) FROM %[2]s WHERE _op = 't')"+
			" QUALIFY row_number() OVER (PARTITION BY %s ORDER BY _seq DESC) = 1 AND _op <> 'd'", columns, exported(table), s.db.key())))
	}
	wantJournal("the export", rig.DuckDB(s.t, changes(exported(journal), s.db.key())))

	if s.disk != nil {
		for table := range want {
			wantCurrent("ClickHouse", table, s.clickHouse.Query(s.t, "SELECT "+columns+" FROM "+s.id+"."+table+" FINAL"))
		}
		return
	}
	wantJournal("ClickHouse", s.clickHouse.Query(s.t, changes(s.id+"."+journal, s.db.key())))
	if s.long {
		for table := range want {
			wantCurrent("Iceberg", table, s.trino.Query(s.t, "SELECT "+columns+" FROM iceberg."+s.id+"."+s.directory(table)))
		}
		return
	}
	// pyiceberg reads a table only once it has been folded.
	s.run("maintain")
	rows := rig.PyIceberg(s.t, s.aws, s.id, s.directory(journal))
	status := lake.Table(s.t, s.db.schema()+"."+journal)
	for i, row := range rows {
		rows[i] = []*string{row[0], row[slices.Index(status.Columns, "mark")], row[slices.Index(status.Columns, "email")]}
	}
	wantCurrent("Iceberg", journal, rows)
}
