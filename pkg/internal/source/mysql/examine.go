package mysql

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
)

// absent is a name that nothing has. The server says so only to a user who could read a thing of any name there.
const absent = "freshet checks this"

// captureConnections is the most that a run opens beside those of its snapshots.
const captureConnections = 4

// examiner tries each privilege out, since SHOW GRANTS would leave roles, wildcards and revokes to be worked out.
type examiner struct {
	*Source
	sheet  *exam.Sheet
	server *catalog.Server
	set    settings
	// account is quoted.
	account string
}

// Examine implements exam.Source.
func (s *Source) Examine(ctx context.Context, _ change.Checkpoint, sheet *exam.Sheet) (_ []exam.Table, err error) {
	x := &examiner{Source: s, sheet: sheet}
	who, err := s.Query(ctx, "SELECT CURRENT_USER(), VERSION(), @@max_user_connections")
	if err != nil {
		return nil, err
	}
	at := strings.LastIndexByte(who[0][0], '@')
	x.account = catalog.Quote(who[0][0][:max(at, 0)]) + "@" + catalog.Quote(who[0][0][at+1:])
	sheet.Pass(exam.Login, who[0][0]+" on "+s.config.URL.Addr()+", version "+who[0][1])
	// A session's value is its account's limit, or else the server's for each user. Zero is none.
	if limit, _ := strconv.Atoi(who[0][2]); limit > 0 {
		sheet.Connections(limit, captureConnections+s.config.Snapshot.Parallel, "ALTER USER "+x.account+" WITH MAX_USER_CONNECTIONS")
	}
	if x.server, err = s.describe(ctx); err != nil {
		return nil, err
	}
	if x.set, err = s.settings(ctx); err != nil {
		return nil, err
	}
	databases, err := x.databases(ctx)
	if err != nil {
		return nil, err
	}
	if s.config.Mode != config.ModeSnapshot {
		x.log(ctx, databases)
		x.keeping(ctx)
	}
	tables, err := x.tables(ctx)
	if err == nil {
		sheet.Pass(exam.Privileges, "the user has all that it needs")
	}
	return tables, err
}

func denied(err error) bool {
	return slices.Contains([]uint16{
		mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR,
		mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR,
	}, wire.Code(err))
}

func (x *examiner) grant(cause, what, advice string) error {
	return change.NewFault(cause, advice, "GRANT "+what+" TO "+x.account)
}

func (x *examiner) read(ctx context.Context, name change.Name) error {
	_, err := x.Query(ctx, "SELECT * FROM "+quoteName(name)+" LIMIT 0")
	return err
}

// databases returns the selected ones that the user sees.
func (x *examiner) databases(ctx context.Context) (visible []string, _ error) {
	rows, err := x.Query(ctx, "SHOW DATABASES")
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if database := x.server.Fold(change.Name{Database: row[0]}).Database; x.config.MaySelect(database) {
			visible = append(visible, database)
		}
	}
	named := append(slices.Clone(visible), x.config.URL.Database)
	for _, pattern := range x.config.Tables {
		if plain := regexp.MustCompile(`^([^\\*?[./]+)\.`).FindStringSubmatch(pattern); plain != nil {
			named = append(named, plain[1])
		}
	}
	for _, database := range slices.Compact(slices.Sorted(slices.Values(named))) {
		if database != "" && x.config.MaySelect(database) {
			x.database(ctx, database, slices.Contains(visible, database))
		}
	}
	if x.config.Selects(absent, absent) && denied(x.read(ctx, change.Name{Database: absent, Table: absent})) {
		x.sheet.Warn(exam.Privileges, x.grant("tables selects every database, and the user may not read them all", "SELECT ON *.*", "or name the databases in tables"))
	}
	return visible, nil
}

func (x *examiner) database(ctx context.Context, database string, visible bool) {
	quoted := catalog.Quote(database)
	all := "SELECT ON " + quoted + ".*"
	if x.set["partial_revokes"] != "ON" {
		// In a grant, a database's name is a pattern.
		all = strings.NewReplacer(`\`, `\\`, "_", `\_`, "%", `\%`).Replace(all)
	}
	switch refused := denied(x.read(ctx, change.Name{Database: database, Table: absent})); {
	case !visible && refused:
		x.sheet.Fail(exam.Privileges, x.grant("the user may not read database "+quoted+", if there is one", all, "or correct its name"))
	case !visible:
		x.sheet.Fail(exam.Config, change.NewFault("the server has no database "+quoted, "correct its name in url or tables, minding its case"))
	case refused && x.config.Selects(database, absent):
		x.sheet.Warn(exam.Privileges, x.grant("the user may not read all of database "+quoted+", so tables that it cannot see are left out", all, "or name each in tables"))
	}
}

func (x *examiner) log(ctx context.Context, databases []string) {
	x.sheet.Fail(exam.Log, x.checkOn(x.set))
	x.sheet.Fail(exam.Log, x.checkFormat(x.set))
	if image := x.set["binlog_row_image"]; image == "MINIMAL" || image == "NOBLOB" {
		x.sheet.Warn(exam.Log, x.set.mend("binlog_row_image is "+image+", so changed rows must be looked up, and a table with no key goes stale", "binlog_row_image", "'FULL'", ""))
	}
	// The server asks for the privilege before it looks whether it has a log.
	if _, err := x.files(ctx); denied(err) {
		x.sheet.Fail(exam.Privileges, x.grant("the user may not list the binlog", "REPLICATION CLIENT ON *.*", ""))
	} else if x.set["log_bin"] == "ON" {
		x.sheet.Fail(exam.Log, x.checkRelays(ctx, x.server, x.set))
		if h, err := x.head(ctx, x.server); !x.sheet.Fail(exam.Log, err) {
			x.sheet.Fail(exam.Log, h.check(databases))
		}
	}
	reader, err := x.stream(ctx, binlog.Place{Offset: binlog.FirstEvent}, nil)
	if err == nil {
		_, err = reader.Follows(binlog.Tail{}, binlog.Place{})
		reader.Close()
	}
	if denied(err) {
		x.sheet.Fail(exam.Privileges, x.grant("the user may not read the binlog", "REPLICATION SLAVE ON *.*", ""))
	} else if x.set["log_bin"] == "ON" {
		x.sheet.Fail(exam.Log, err)
	}
	x.sheet.Pass(exam.Log, "the binlog is on, with whole rows")
}

func (x *examiner) keeping(ctx context.Context) {
	if x.set["log_bin"] != "ON" {
		return
	}
	if !x.set.rds() {
		week := "SET GLOBAL binlog_expire_logs_seconds = 604800"
		// MySQL 8.0 refuses the one while the other is set.
		if seconds := x.set["binlog_expire_logs_seconds"]; seconds == "" || seconds == "0" {
			week = "SET GLOBAL expire_logs_days = 7"
		}
		x.sheet.Keeps(x.set.expiry(), "and set it in the server's configuration too", week)
		return
	}
	switch kept, told, err := x.rdsRetention(ctx); {
	case x.sheet.Fail(exam.Retention, err):
	case !told:
		x.sheet.Warn(exam.Retention, x.grant(untoldByRDS, "SELECT ON mysql.rds_configuration", ""))
	case kept == 0:
		x.sheet.Fail(exam.Retention, x.purgesAtOnce())
	default:
		x.sheet.Keeps(kept, "", keepAWeekOnRDS)
	}
}
