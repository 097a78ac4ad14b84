package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// replicaPatience is how long doctor waits for snapshot.url. A snapshot waits for minutes.
const replicaPatience = 20 * time.Second

// Examine checks the source against its state in the lake, which is nil if unknown. The engine must be
// a dry run's. It returns the selected tables, and whether it got as far as listing them.
func (e *Engine) Examine(ctx context.Context, o *lake.Offset, sheet *exam.Sheet) ([]exam.Table, bool) {
	known := o != nil
	if !known {
		o = &lake.Offset{}
	}
	if !e.examineSecrets(ctx, sheet) {
		sheet.Skip(exam.Login, "the server is not checked without its password")
		return nil, false
	}
	tables, err := e.List(ctx, o.Checkpoint(), sheet)
	if _, mendable := errors.AsType[*change.Fault](err); err != nil {
		check := exam.Login
		if mendable {
			check = exam.Privileges
		}
		sheet.Fail(check, err)
		sheet.Skip(exam.Tables, "the tables are not checked until that is mended")
		return nil, false
	}
	if e.Config.URL.Scheme != config.Snowplow {
		e.examineTables(ctx, o, tables, sheet)
	}
	var at change.Checkpoint
	switch {
	case e.Config.Mode == config.ModeSnapshot, e.Config.URL.Scheme == config.Snowplow:
	case !known || sheet.Failed(exam.Secrets, exam.Log, exam.Privileges, exam.Retention, exam.Slot):
		sheet.Skip(exam.Position, "the log is not opened until the problems above are mended")
	default:
		at = e.examinePosition(ctx, o, sheet)
	}
	examineStops(o, sheet)
	e.examineReplica(ctx, at, sheet)
	return tables, true
}

// List returns the selected tables as the server has them now.
func (e *Engine) List(ctx context.Context, from change.Checkpoint, sheet *exam.Sheet) ([]exam.Table, error) {
	source, can := e.Source.(exam.Source)
	if !can {
		return nil, fmt.Errorf("a %s source cannot be checked", e.Config.URL.Scheme)
	}
	return source.Examine(ctx, from, sheet)
}

// examineSecrets reports whether there is a password to log in with.
func (e *Engine) examineSecrets(ctx context.Context, sheet *exam.Sheet) bool {
	var read []string
	note := func(key string, secret config.Secret, err error) bool {
		if vault, _ := secret.Reference(); vault != "" {
			read = append(read, key)
		}
		return !sheet.Fail(exam.Secrets, err)
	}
	hashKey := e.Config.HashKey
	note("hash_key", hashKey, e.Unlock(ctx))
	_, err := e.keeper.Login(ctx, e.Config.URL)
	has := note("password", e.Config.URL.Password, err)
	if replica := e.Config.Snapshot.URL; replica != nil {
		_, err := e.keeper.Login(ctx, *replica)
		note("snapshot.url's password", replica.Password, err)
	}
	if len(read) > 0 {
		sheet.Pass(exam.Secrets, "fetched "+strings.Join(read, ", "))
	}
	return has
}

// examinePosition opens the log where the next run would, and returns that place.
func (e *Engine) examinePosition(ctx context.Context, o *lake.Offset, sheet *exam.Sheet) (at change.Checkpoint) {
	p := &pass{Engine: e, ctx: ctx, o: o}
	defer p.close()
	log, err := p.connect()
	if err == nil {
		p.log = log
		at, err = log.Checkpoint(ctx)
	}
	_, busy := errors.AsType[*change.BusyError](err)
	_, lost := errors.AsType[*change.LostError](err)
	if lost {
		// A run that commits meanwhile moves the slot past what was read of the lake.
		now, err := e.Lake.Read(ctx)
		busy = err == nil && now.Batch != o.Batch
	}
	switch {
	case busy:
		sheet.Skip(exam.Position, "another run is reading the log")
	case lost && o.Batch > 0:
		sheet.Fail(exam.Position, change.NewFault(err.Error(), "bring that log back; or run freshet sync and then freshet resume, which reads every table again"))
	case sheet.Fail(exam.Position, err):
	case p.heir != nil:
		sheet.Pass(exam.Position, "the first run takes over from the earlier job, at "+at.Position.Text)
	case o.Position.Text == "":
		sheet.Pass(exam.Position, "the first run can begin")
	default:
		sheet.Pass(exam.Position, "the log goes on from "+o.Position.Text)
	}
	return at
}

func examineStops(o *lake.Offset, sheet *exam.Sheet) {
	for _, t := range o.Tables {
		if t.State == table.Halted || t.State == table.Stale {
			sheet.Note(job.Problem, exam.Position, t.String(), change.NewFault("it is "+string(t.State), "freshet status has the cause, and the command that resumes it"))
		}
	}
}

func (e *Engine) examineReplica(ctx context.Context, at change.Checkpoint, sheet *exam.Sheet) {
	replica := e.Config.Snapshot.URL
	if replica == nil {
		return
	}
	limited, cancel := context.WithTimeout(ctx, replicaPatience)
	defer cancel()
	switch reader, err := e.Source.Reader(limited, at); {
	case err == nil:
		reader.Close()
		sheet.Pass(exam.Replica, "snapshots can read "+replica.String())
	case limited.Err() != nil:
		sheet.Fail(exam.Replica, change.NewFault(fmt.Sprintf("%s has not answered, or not caught up with the source, in %s", replica, replicaPatience),
			"check that it is a replica of url and is running, or remove snapshot.url"))
	default:
		sheet.Fail(exam.Replica, fmt.Errorf("snapshot.url: %w", err))
	}
}
