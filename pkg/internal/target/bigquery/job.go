package bigquery

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

const (
	tokenLabel = "freshet"
	// void is the token of a job that only takes up an id.
	void = "void"
	// history is well within the six months for which BigQuery remembers a job.
	history = 150 * 24 * time.Hour
	// inherited is how long a run that has a deadline waits for an earlier one's job, while other tables wait for it.
	inherited = 2 * time.Second
)

func newToken() string { return strings.ToLower(rand.Text()) }

// next returns the id of the job that may be sent once intend has succeeded.
func (s *site) next() (string, error) {
	r := &s.record.State
	if r.Pending != nil {
		return "", warehouse.ErrMoved
	}
	r.Series = cmp.Or(r.Series, newToken())
	return r.jobID(), nil
}

// intend records that a job is about to be sent, with the state until it has succeeded and the one after that.
func (s *site) intend(ctx context.Context, token string, meanwhile, then state) error {
	r := &s.record.State
	r.state, r.Pending = meanwhile, &pending{Token: token, Since: s.Now(), Then: then}
	return s.saveRecord(ctx)
}

// run sends statements as one job, which stops at the first that fails.
func (s *site) run(ctx context.Context, meanwhile, then state, statements []string) error {
	id, err := s.next()
	if err != nil {
		return err
	}
	token := newToken()
	if err := s.intend(ctx, token, meanwhile, then); err != nil {
		return err
	}
	job, err := s.query(ctx, id, token, strings.Join(statements, ";\n"))
	return s.see(ctx, job, err)
}

func (s *site) query(ctx context.Context, id, token, text string) (*bigquery.Job, error) {
	q := s.client.Query(text)
	q.JobID, q.Labels = id, map[string]string{tokenLabel: token}
	return q.Run(ctx)
}

// see follows a job that this loader has sent to its end.
func (s *site) see(ctx context.Context, job *bigquery.Job, sending error) error {
	if hasStatus(sending, http.StatusConflict) {
		return warehouse.ErrMoved
	} else if sending != nil {
		return explain(sending)
	}
	if err := wait(ctx, job, time.Time{}); err != nil {
		return err
	}
	failed := failureOf(job)
	return cmp.Or(s.conclude(ctx, failed == nil), failed)
}

// wait polls a job until it is done, or returns target.ErrNotYet after a time that is not zero.
func wait(ctx context.Context, job *bigquery.Job, until time.Time) error {
	const longest = 2 * time.Second
	for pause := time.Duration(0); job.LastStatus() == nil || !job.LastStatus().Done(); pause = min(longest, pause*3/2+100*time.Millisecond) {
		if !until.IsZero() && time.Now().After(until) {
			return target.ErrNotYet
		}
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
		if _, err := job.Status(ctx); err != nil {
			return explain(err)
		}
	}
	return nil
}

// conclude records the pending job's outcome. One that failed has used up its id as well.
func (s *site) conclude(ctx context.Context, succeeded bool) error {
	r := &s.record.State
	if succeeded {
		r.state = r.Pending.Then
	}
	r.Jobs, r.Pending = r.Jobs+1, nil
	return s.saveRecord(ctx)
}

// settle finds out what became of a job whose sender did not see it end.
func (s *site) settle(ctx context.Context) error {
	r := &s.record.State
	if r.Pending == nil {
		return nil
	}
	job, err := s.client.JobFromID(ctx, r.jobID())
	if hasStatus(err, http.StatusNotFound) {
		if s.Now().Sub(r.Pending.Since) > history {
			return s.disown(ctx, "its last job is too old for BigQuery to know the outcome")
		} else if _, err = s.query(ctx, r.jobID(), void, "SELECT 1"); err == nil {
			return s.conclude(ctx, false)
		} else if hasStatus(err, http.StatusConflict) {
			job, err = s.client.JobFromID(ctx, r.jobID())
		}
	}
	if err != nil {
		return fmt.Errorf("look for job %s: %w", r.jobID(), explain(err))
	}
	var until time.Time
	if _, bounded := ctx.Deadline(); bounded {
		until = time.Now().Add(inherited)
	}
	if err := wait(ctx, job, until); err != nil {
		return err
	}
	switch token, err := tokenOf(job); {
	case err != nil:
		return err
	case token != void && token != r.Pending.Token:
		return s.disown(ctx, "its record in the lake has been set back")
	case token != void && failureOf(job) != nil:
		// Were this passed over, a job that always outlasts its run and then fails would never be reported.
		return cmp.Or(s.conclude(ctx, false), failureOf(job))
	default:
		return s.conclude(ctx, token != void)
	}
}

func tokenOf(job *bigquery.Job) (string, error) {
	about, err := job.Config()
	switch about := about.(type) {
	case *bigquery.LoadConfig:
		return about.Labels[tokenLabel], nil
	case *bigquery.QueryConfig:
		return about.Labels[tokenLabel], nil
	}
	return "", errors.Join(fmt.Errorf("job %s is neither a load nor a query", job.ID()), err)
}

// disown gives up all copies, when there is no telling what they have.
func (s *site) disown(ctx context.Context, why string) error {
	s.startOver(why)
	r := &s.record.State
	kept := r.without(func(h held) bool { return h.Live })
	for i := range kept.Copies {
		kept.Copies[i].Useless = true
	}
	*r = record{state: kept}
	return s.saveRecord(ctx)
}

func (s *site) startOver(why string) {
	s.Logger.Warn("the table is loaded again, since "+why, "table", s.table.Source.String())
}
