// Package snowflake is the warehouse.Dialect of Snowflake, which reads the lake's files itself, through a stage.
//
// Beside a table NAME that readers see, there are:
//
//	NAME$CURSOR        a row for each copy: how far it is, and which table is its home
//	NAME$<id>          a copy that is being loaded aside
//	NAME$<id>_DELETED  the last delete of each key of a copy
//
// These rules keep them right, whatever fails, repeats or overlaps:
//
//  1. Every change is one block of Snowflake Scripting, which commits or rolls
//     back by itself. A run that ends first leaves it running, and holds no lock.
//  2. A load first updates its copy's row, on the condition that place and home
//     are what it saw. So it waits for an earlier one, and then does not repeat it.
//  3. A swap first commits that its copy is moving and that the former one has no
//     row, so that neither takes a load. Whoever finds a copy moving completes the swap.
//  4. A live copy's home is when its table was created. One whose table has been
//     replaced, or which lacks a part, fits no table of the lake and is made again.
package snowflake

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

// Dialect serves one run.
type Dialect struct {
	// Patience is how long a statement waits for a lock, in whole seconds, before its table is left to a later run.
	Patience time.Duration

	options  *config.SnowflakeOptions
	lake     string
	key      func(context.Context) (config.Secret, error)
	logger   *slog.Logger
	sessions pool
}

// New sends no request. The lake is an s3:// URL, and the transport may be nil.
func New(options *config.SnowflakeOptions, lake string, key func(context.Context) (config.Secret, error), transport http.RoundTripper, logger *slog.Logger) *Dialect {
	if transport == nil {
		transport = http.DefaultTransport
	}
	// COPY appends a file's name to the stage's URL as it is.
	lake = strings.TrimRight(lake, "/") + "/"
	return &Dialect{Patience: time.Minute, options: options, lake: lake, key: key, logger: logger, sessions: pool{transport: transport}}
}

// Destination implements warehouse.Dialect.
func (d *Dialect) Destination() string {
	return fmt.Sprintf("snowflake %s %s %q", d.options.Account, d.schema(), d.options.Table)
}

// Connect logs in, and makes the stage if it is missing.
func (d *Dialect) Connect(ctx context.Context) error {
	secret, err := d.key(ctx)
	if err != nil {
		return err
	}
	if d.sessions.login, err = newLogin(d.options, secret, d.Patience); err != nil {
		return err
	}
	_, err = d.sessions.query(ctx, fmt.Sprintf("CREATE STAGE IF NOT EXISTS %s URL = %s STORAGE_INTEGRATION = %s",
		d.stage(), literal(d.lake), quote(d.options.StorageIntegration)))
	if refusal(err) != 0 && !d.Transient(err) && !loginFailed(err) {
		return fmt.Errorf("make a stage over %s in %s: %w; the role needs CREATE STAGE on the schema and USAGE on the integration,"+
			" whose STORAGE_ALLOWED_LOCATIONS must have the lake", d.lake, d.schema(), err)
	}
	return err
}

// Close implements warehouse.Dialect.
func (d *Dialect) Close(ctx context.Context) { d.sessions.close(ctx) }

// Site implements warehouse.Dialect.
func (d *Dialect) Site(t target.Table) (warehouse.Site, error) {
	s := &site{dialect: d, table: t, name: spell(d.options.Table.Fill(t.Parts), longestName-len("$_DELETED")-idLength)}
	if t.Layout != nil {
		s.columns = columnsOf(t)
	}
	for _, c := range s.columns {
		if c.Type.Scale > largestScale {
			return nil, warehouse.Unfit(t, c.Name, fmt.Sprintf("Snowflake's NUMBER has at most %d digits after the point", largestScale))
		}
	}
	return s, nil
}

// Limits implements warehouse.Dialect. COPY takes no more files.
func (*Dialect) Limits() warehouse.Limits { return warehouse.Limits{Files: 1000, Bytes: 4 << 30} }

func (d *Dialect) schema() string { return quote(d.options.Database) + "." + quote(d.options.Schema) }

func (d *Dialect) qualify(name string) string { return d.schema() + "." + quote(name) }

// stage is named for its definition, so that one which exists is never over another lake.
func (d *Dialect) stage() string {
	return d.qualify("FRESHET_LAKE_" + strings.ToUpper(table.Digest(d.options.StorageIntegration+" "+d.lake)))
}
