package mongodb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// examiner makes the requests that a run would.
type examiner struct {
	*server
	sheet *exam.Sheet
	// user is as the server knows it, and empty without logins.
	user account
}

type account struct{ User, DB string }

// Examine implements exam.Source.
func (s *Source) Examine(ctx context.Context, _ change.Checkpoint, sheet *exam.Sheet) (tables []exam.Table, _ error) {
	connected, err := s.connect(ctx, s.config.URL)
	if err != nil {
		return nil, err
	}
	x, within := &examiner{server: connected, sheet: sheet}, scopeOf(s.config)
	var status struct {
		AuthInfo struct{ AuthenticatedUsers []account }
	}
	if err := x.primary("admin").RunCommand(ctx, bson.M{"connectionStatus": 1}).Decode(&status); err != nil {
		return nil, x.explain(err, "ask who is logged in", "")
	}
	for _, user := range status.AuthInfo.AuthenticatedUsers {
		x.user = user
	}
	sheet.Pass(exam.Login, x.url.String())
	if s.config.Mode != config.ModeSnapshot && !sheet.Fail(exam.Log, x.checkStream()) {
		x.stream(ctx, within)
	}
	listed, err := s.list(ctx, x.server, within)
	if err != nil {
		return nil, x.granted(err)
	}
	for _, name := range listed.names() {
		c := listed[name]
		t := exam.Table{Name: name, Schema: c.Schema(), Refused: c.Refused != ""}
		if t.Refused {
			sheet.Note(job.Problem, exam.Tables, name.String(), errors.New(c.Refused))
		} else if t.Rows, err = x.count(ctx, name); !x.fail(exam.Tables, err) {
			var stats struct{ Size float64 }
			// The size is only shown, and a custom role may not allow asking for it.
			_ = x.primary(name.Database).RunCommand(ctx, bson.M{"collStats": name.Table}).Decode(&stats)
			t.Bytes = int64(stats.Size)
		}
		tables = append(tables, t)
	}
	sheet.Pass(exam.Privileges, "the user has all that it needs")
	return tables, nil
}

// granted turns a refusal that a role would lift into the command that grants it.
func (x *examiner) granted(err error) error {
	refusal, is := errors.AsType[*serverError](err)
	if !is || refusal.role == "" {
		return err
	}
	return change.NewFault("the user may not "+refusal.doing, "", fmt.Sprintf("db.getSiblingDB(%q).grantRolesToUser(%q, [%s])", x.user.DB, x.user.User, refusal.role))
}

func (x *examiner) fail(check exam.Check, err error) bool {
	if codeOf(err) == codeUnauthorized {
		check = exam.Privileges
	}
	return x.sheet.Fail(check, x.granted(err))
}

func (x *examiner) stream(ctx context.Context, within scope) {
	_, err := x.clusterID(ctx)
	x.fail(exam.Log, err)
	head, err := x.poll(ctx, within, 0)
	opens := !x.fail(exam.Log, err)
	if opens {
		x.sheet.Pass(exam.Log, "the change stream opens")
	}
	switch x.topology {
	case documentDB:
		x.sheet.Skip(exam.Retention, "DocumentDB keeps changes for three hours by default and does not tell; set change_stream_log_retention_duration to 604800")
		return
	case replicaSet:
		if head, _, err = x.heads(ctx, within); x.fail(exam.Log, err) {
			return
		}
	default:
		if !opens {
			return
		}
	}
	kept, err := x.retention(ctx, within, head)
	if x.fail(exam.Retention, err) {
		return
	}
	var status struct {
		OplogTruncation struct{ OplogMinRetentionHours float64 }
	}
	advice := "on each member that holds data, with the disk space for a week of changes"
	if err := x.primary("admin").RunCommand(ctx, bson.M{"serverStatus": 1}).Decode(&status); err != nil || x.topology == cluster {
		advice += "; doctor sees that setting only on a replica set, and with the role clusterMonitor"
	}
	least := time.Duration(status.OplogTruncation.OplogMinRetentionHours * float64(time.Hour))
	x.sheet.Keeps(max(kept, least), advice, "db.adminCommand({replSetResizeOplog: 1, minRetentionHours: 168})")
}
