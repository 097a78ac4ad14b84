// Package exam is what sources and targets share for doctor: the sheet that
// their findings go on. An examination changes nothing, and goes on after a fault.
package exam

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Check names a kind of finding.
type Check string

// The checks.
const (
	Secrets    Check = "secrets"
	Login      Check = "login"
	Privileges Check = "privileges"
	Log        Check = "log"
	Retention  Check = "retention"
	Slot       Check = "slot"
	Position   Check = "position"
	Replica    Check = "replica"
	Tables     Check = "tables"
	Keys       Check = "keys"
	Cascades   Check = "cascades"
	Config     Check = "config"
	Lake       Check = "lake"
	Ledger     Check = "dynamodb"
	Writes     Check = "writes"
	Function   Check = "function"
)

// Source is a change.Source that can be examined.
type Source interface {
	// Examine returns the selected tables as the server has them now, or why it got no further.
	Examine(ctx context.Context, from change.Checkpoint, sheet *Sheet) ([]Table, error)
}

// Target is a target.Target, or a warehouse.Dialect, that can be examined.
type Target interface {
	// Examine stands in the place of Connect. It returns why it could not log in.
	Examine(ctx context.Context, sheet *Sheet) error
}

// Table is a selected table.
type Table struct {
	change.Name
	Schema change.Schema
	// Rows and Bytes are the server's estimates.
	Rows, Bytes int64
	// Refused means that it cannot be copied as it is. The sheet says why, and its Schema may be empty.
	Refused bool
	// AddKey, if set, gives it a key that the application does not see.
	AddKey string
}

// Sheet collects the findings about one source or target.
type Sheet struct {
	Source, Target string
	Findings       []job.Finding
}

// Pass notes what is in order, unless the check has found a problem or a cause for warning.
func (s *Sheet) Pass(check Check, detail string) {
	if !slices.ContainsFunc(s.Findings, func(f job.Finding) bool { return f.Check == string(check) && f.Verdict != job.OK }) {
		s.Note(job.OK, check, "", errors.New(detail))
	}
}

// Fail notes a problem, unless err is nil, and reports whether it did.
func (s *Sheet) Fail(check Check, err error) bool { return s.Note(job.Problem, check, "", err) }

// Warn is Fail for what stops no run.
func (s *Sheet) Warn(check Check, err error) bool { return s.Note(job.Warning, check, "", err) }

// Skip notes why a check was not made.
func (s *Sheet) Skip(check Check, why string) { s.Note(job.Unchecked, check, "", errors.New(why)) }

// Note is Fail with any verdict, and about a table unless that is empty. What two checks run into is noted once.
func (s *Sheet) Note(verdict job.Verdict, check Check, table string, err error) bool {
	if err == nil {
		return false
	}
	f := job.Finding{Source: s.Source, Target: s.Target, Check: string(check), Verdict: verdict, Table: table, Detail: err.Error()}
	if fault, is := errors.AsType[*change.Fault](err); is {
		f.Detail, f.Statements, f.Advice = fault.Cause, fault.Statements, fault.Advice
	} else if bad, is := errors.AsType[*config.Error](err); is {
		f.Detail, f.Advice = bad.Cause, bad.Remedy
	}
	if !slices.ContainsFunc(s.Findings, func(other job.Finding) bool { return other.Detail == f.Detail && other.Table == f.Table }) {
		s.Findings = append(s.Findings, f)
	}
	return true
}

// Failed reports whether any of some checks has found a problem.
func (s *Sheet) Failed(checks ...Check) bool {
	return slices.ContainsFunc(s.Findings, func(f job.Finding) bool { return f.Verdict == job.Problem && slices.Contains(checks, Check(f.Check)) })
}

// Keeps judges how long a server keeps its log, which is zero for ever. The statements would make that a week.
func (s *Sheet) Keeps(retention time.Duration, advice string, statements ...string) {
	// A pipeline that stops on a Friday is mended on Monday.
	const enough = 72 * time.Hour
	kept := fmt.Sprintf("%.0f days", retention.Hours()/24)
	switch {
	case retention == 0:
		s.Pass(Retention, "the log does not expire")
		return
	case retention >= enough:
		s.Pass(Retention, "the log is kept for about "+kept)
		return
	case retention >= 2*time.Hour:
		kept = fmt.Sprintf("%.0f hours", retention.Hours())
	default:
		kept = fmt.Sprintf("%.0f minutes", max(2, retention.Minutes()))
	}
	s.Warn(Retention, change.NewFault("the log is kept for only about "+kept+", and after a longer stop every table must be read again", advice, statements...))
}

// Connections judges a user's limit on connections, which is negative for none. The statement lacks only the number at its end.
func (s *Sheet) Connections(limit, needed int, statement string) {
	if limit >= 0 && limit < needed {
		s.Warn(Login, change.NewFault(fmt.Sprintf("the user's limit on connections is %d, and a run fails without the %d that it may need", limit, needed),
			"or lower snapshot.parallel", fmt.Sprint(statement, " ", needed)))
	}
}
