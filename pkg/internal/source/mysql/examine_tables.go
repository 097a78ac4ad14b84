package mysql

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
	"github.com/freshet-cdc/freshet/pkg/job"
)

func (x *examiner) tables(ctx context.Context) (tables []exam.Table, _ error) {
	names, err := catalog.List(ctx, x.Source, x.config.MaySelect)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		t := exam.Table{Name: x.server.Fold(name)}
		if !x.Selects(t.Name) {
			continue
		}
		switch err := x.table(ctx, &t); {
		case errors.Is(err, catalog.ErrNoTable), errors.Is(interpret(err), change.ErrMoved):
			continue
		case denied(err):
			t.Refused = x.sheet.Note(job.Problem, exam.Privileges, t.String(), x.grant("the user may not read all of its columns", "SELECT ON "+quoteName(t.Name), "or exclude it"))
		case err != nil && wire.Code(err) == 0 && !t.Refused:
			return nil, err
		default:
			t.Refused = x.sheet.Note(job.Problem, exam.Tables, t.String(), err)
		}
		tables = append(tables, t)
	}
	if x.config.Mode != config.ModeSnapshot && len(tables) > 0 {
		x.sheet.Pass(exam.Cascades, "no foreign key changes rows beneath the log")
	}
	return tables, nil
}

func (x *examiner) table(ctx context.Context, t *exam.Table) error {
	if err := x.read(ctx, t.Name); err != nil {
		return err
	}
	definition, err := catalog.Read(ctx, x.Source, x.server, t.Name)
	if err != nil {
		return err
	} else if t.Refused = definition.Refused != ""; t.Refused {
		return errors.New(definition.Refused)
	}
	t.Schema = row.Schema(definition)
	if t.Rows, err = x.Estimate(ctx, t.Name, nil); err != nil {
		return err
	}
	sizes, err := x.Query(ctx, fmt.Sprintf("SELECT DATA_LENGTH FROM information_schema.TABLES WHERE TABLE_SCHEMA = _utf8mb4 X'%x' AND TABLE_NAME = _utf8mb4 X'%x'", t.Database, t.Table))
	if len(sizes) > 0 {
		t.Bytes, _ = strconv.ParseInt(sizes[0][0], 10, 64)
	}
	if err != nil || !definition.Foreign && len(t.Schema.Key) > 0 {
		return err
	}
	shown, err := x.Query(ctx, "SHOW CREATE TABLE "+quoteName(t.Name))
	if err != nil {
		return err
	}
	if t.AddKey = x.addKey(t, shown[0][1]); definition.Foreign && x.config.Mode != config.ModeSnapshot && cascades(x.server, shown[0][1]) {
		x.sheet.Note(job.Warning, exam.Cascades, t.String(), change.NewFault(unloggedCascade,
			"make those changes in the application, or run freshet verify --repair from time to time, as a deployment does with verify: {repair: true}"))
	}
	return nil
}

// addKey is empty where the server would refuse the column, or show it to the application.
func (x *examiner) addKey(t *exam.Table, create string) string {
	const column = "freshet_row_id"
	hides := x.server.Version >= 80023
	if !hides || strings.Contains(create, "AUTO_INCREMENT") || strings.Contains(create, "PARTITION BY") || strings.Contains(strings.ToLower(create), column) {
		return ""
	}
	return "ALTER TABLE " + quoteName(t.Name) + " ADD " + column + " BIGINT UNSIGNED NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY"
}
