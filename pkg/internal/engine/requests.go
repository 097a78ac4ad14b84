package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Submit leaves a request, and carries it out if the lease is free. That needs no database.
func (e *Engine) Submit(ctx context.Context, request lake.Request) error {
	if err := e.Lake.Ask(ctx, request); err != nil {
		return err
	}
	err := e.leased(ctx, false, func(p *pass) error {
		if err := p.applyRequests(); err != nil {
			return err
		}
		return p.commit()
	})
	if errors.Is(err, errBusy) {
		return nil
	}
	return cmp.Or(err, e.untidy)
}

// Choose returns the table that a person named, as "database.table" or without
// the database; or all tables for no name.
func (e *Engine) Choose(o *lake.Offset, name string) ([]*table.Table, error) {
	if name == "" {
		return o.Tables, nil
	}
	chosen, err := e.chooseOne(o, name)
	return []*table.Table{chosen}, err
}

func (e *Engine) chooseOne(o *lake.Offset, name string) (*table.Table, error) {
	var bare []*table.Table
	var names []string
	for _, t := range o.Tables {
		if t.String() == name {
			return t, nil
		} else if t.Table == name {
			bare, names = append(bare, t), append(names, t.String())
		}
	}
	switch len(bare) {
	case 0:
		return nil, &config.Error{Cause: fmt.Sprintf("no table %q is captured", name), Remedy: "freshet status lists the tables"}
	case 1:
		return bare[0], nil
	}
	return nil, &config.Error{Cause: fmt.Sprintf("%q is ambiguous", name), Remedy: "write one of " + strings.Join(names, ", ")}
}

func (p *pass) applyRequests() error {
	requests, err := p.work.Requests(p.ctx, p.o)
	if err != nil {
		return err
	}
	for _, request := range requests {
		if request.Resume != nil {
			p.o.GiveUpLog()
		}
		for _, name := range request.Tables {
			if t := p.o.Table(name); t != nil {
				if err := p.apply(request, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// release takes up the files of versions that are no longer held.
func (p *pass) release(t *table.Table, versions []*table.Version) error {
	for _, version := range versions {
		// A rewrite that is being prepared names the versions and their files as they were.
		p.o.Epoch++
		held, err := p.Lake.Held(p.ctx, t, version)
		if err != nil {
			return err
		}
		if !version.Withdrawn {
			p.files = append(p.files, held...)
		} else if p.withdrawn = append(p.withdrawn, held...); len(held) > 0 {
			p.warn(t.String(), "held rows show a column that is now masked, so they are deleted, and a snapshot takes their place")
		}
	}
	return nil
}

func (p *pass) apply(request lake.Request, t *table.Table) error {
	switch {
	case request.Resume != nil:
		return p.release(t, t.Resume(*request.Resume, p.rules(t)))
	case !t.Capturing():
	case request.Failure != nil:
		i := slices.IndexFunc(t.Snapshots, func(s *table.Snapshot) bool { return s.Seq == request.Failure.Seq })
		if i >= 0 && t.Snapshots[i].Refill != "" {
			t.Cancel(t.Snapshots[i], request.Failure.Cause)
		} else if i >= 0 {
			t.Fail(request.Failure.Cause)
		}
	case request.Refill != "":
		t.Refill(request.Refill)
	case request.Snapshot && !t.Filling():
		t.Fill()
	}
	return nil
}
