package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
)

// statement applies a logged statement to the catalog, and tells the sink what it did.
func (l *Log) statement(ctx context.Context, logged *binlog.Statement) error {
	// Waiting rows belong to the definitions as they are now.
	if err := l.lookUp(ctx); err != nil {
		return err
	}
	statement, err := l.transcode(logged)
	if err != nil {
		return err
	}
	result := l.catalog.Apply(l.server, statement, l.scope())
	told := change.Statement{Stamp: l.stamp, End: l.cursor.String(), Anything: result.Anything}
	told.Stamp.Seq = 0
	const remedy = ", and every session should use binlog_format=ROW"
	if !result.Record && told.Anything != "" {
		told.Anything += remedy
	}
	for _, effect := range result.Effects {
		if !result.Record && effect.Outcome == change.Obscured {
			effect.Cause += remedy
		}
		told.Subjects = append(told.Subjects, effect.Name)
		if l.source.Selects(effect.Name) {
			told.Effects = append(told.Effects, effect)
			l.warnOfCascade(effect.Name, result.Text)
			if effect.Outcome == change.Created || effect.Outcome == change.Replaced {
				if err := l.define(ctx, effect.Name); err != nil {
					return err
				}
			}
		}
	}
	if len(told.Subjects) == 0 {
		told.Subjects = []change.Name{{Database: result.Database}}
	}
	told.Subjects = slices.DeleteFunc(told.Subjects, func(name change.Name) bool {
		return !result.Record || name.Database == "" || !l.source.config.MaySelect(name.Database)
	})
	if len(told.Subjects) > 0 {
		if statement.SQL = result.Text; hides(l.source.config) {
			statement.SQL = catalog.Redact(statement)
		}
		told.Text = strings.ToValidUTF8(statement.SQL, "\uFFFD")
	}
	return l.sink.Statement(told)
}

func (l *Log) scope() catalog.Scope {
	complete := l.complete()
	return catalog.Scope{
		Tracks: l.source.config.MaySelect, KnowsDatabases: complete,
		Knows: func(name change.Name) bool { return complete && l.source.Selects(name) },
	}
}

// transcode converts a statement from its client's character set. One that
// holds raw bytes in a literal stays as it is.
func (l *Log) transcode(logged *binlog.Statement) (catalog.Statement, error) {
	statement := catalog.Statement{SQL: string(logged.SQL), Database: logged.Database, Session: l.server.ParseSession(logged.Status)}
	statement.Session.ErrorCode, statement.Session.Thread = logged.ErrorCode, logged.Thread
	if from, err := l.charsets.Decoder(statement.Session.ClientCharset); err == nil {
		converted, err := from.Append(nil, logged.SQL)
		if err == nil {
			statement.SQL = string(converted)
		} else if !errors.Is(err, charset.ErrInvalid) {
			return statement, err
		}
	}
	return statement, nil
}

// hides reports whether a statement's literals could be masked values.
func hides(source *config.Source) bool {
	for _, options := range source.TableOptions {
		for _, mask := range options.Columns {
			if mask != config.Text {
				return true
			}
		}
	}
	return false
}
