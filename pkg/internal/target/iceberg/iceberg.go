// Package iceberg is the target that keeps each table's current state in an
// Iceberg table, in the AWS Glue Data Catalog.
//
// Three rules keep it right, whatever fails, repeats or overlaps:
//
//  1. A table's metadata says what it has of the lake, and is replaced only from
//     the version that a pass began with. So each pass counts once or not at all.
//  2. The lake, and not the table, remembers deletes and resets. Rows that come
//     late are weighed against the lake's.
//  3. A file's name says which metadata it was written on top of. Once that has
//     been replaced, a file that the table does not refer to never will be.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/glue"
)

// Target is one Glue database, and a folder of the lake's store.
type Target struct {
	*glue.Database
	config *config.Target
	store  store.Store
	// lake is the store's URL, with a slash at its end.
	lake   string
	budget *target.Budget
}

// New returns the target that keeps its files in the lake's own store. It sends no request.
func New(cfg aws.Config, t *config.Target, s store.Store, lake string, budget *target.Budget) *Target {
	return &Target{Database: glue.NewDatabase(cfg, t.Database), config: t, store: s, lake: strings.TrimRight(lake, "/") + "/", budget: budget}
}

// Destination implements target.Target.
func (g *Target) Destination() string { return fmt.Sprintf("iceberg %s, over %s", g.Database, g.lake) }

// Open needs no table aside: a version's files are written first, and swapped in by one commit.
func (g *Target) Open(_ context.Context, t target.Table) (target.Copy, error) {
	return &mirror{Target: g, table: t}, nil
}

// Leave drops the table, and deletes its files.
func (g *Target) Leave(ctx context.Context, t target.Table) error {
	m := &mirror{Target: g, table: t}
	objects, err := g.store.List(ctx, m.folder(), 0)
	if err != nil {
		return err
	}
	found, err := g.Find(ctx, t.Name)
	if err != nil {
		return err
	}
	if m.owns(found) {
		if m.newer(found) {
			return lake.ErrSuperseded
		} else if err := g.Drop(ctx, t.Name); err != nil {
			return err
		}
	}
	j, err := m.openJob(ctx)
	if err != nil {
		return err
	}
	return errors.Join(j.Reset(ctx, pass{}), m.delete(ctx, objects))
}

// mirror is the Iceberg table of one lake table.
type mirror struct {
	*Target
	table target.Table
}

// folder is the prefix of its files' keys.
func (m *mirror) folder() string { return "_iceberg/" + m.config.ID + "/" + m.table.Name + "/" }

// ID need not change when the table is dropped or set back, since the next call then writes it anew.
func (m *mirror) ID() string { return m.table.Directory }

func (m *mirror) Add(ctx context.Context, step target.Step) error {
	m.table.Added = step.From.Manifest
	return m.update(ctx, func(c *current) *pass { return m.addition(c, step.Files) })
}

func (m *mirror) Show(ctx context.Context) error {
	err := m.update(ctx, m.reshaping)
	if err != nil || !m.table.Erasing {
		return err
	}
	// The pass that followed the erasure has expired every snapshot that had the row.
	return m.sweep(ctx, 0)
}
