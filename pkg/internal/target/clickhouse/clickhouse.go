// Package clickhouse is the warehouse.Dialect of ClickHouse, over its HTTP interface.
//
// ClickHouse has no transactions. These rules take their place:
//
//  1. A table's copies and their places are one record in _freshet_copies, which is
//     replaced only from the version that was read. A loader raises it before it writes.
//  2. Every statement that changes rows checks that the version is still that loader's,
//     and all of a table's share a query id, so the server runs them one at a time.
//     A statement that is late, or of a loader that was overtaken, thus does nothing.
//  3. What a loader wrote after the record's last version is written again. Rows with
//     a key then replace themselves. Those of a log are cut into the same inserts, with
//     the same deduplication tokens.
//  4. A copy is known by its table's UUID, so a swap needs no record. The name that is
//     exchanged with the live one is used once.
package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

const (
	oldestYear, oldestMonth = 24, 8
	// A host that takes longer than this to say that it is there is passed over.
	greetingTime = 10 * time.Second
)

// Dialect serves one run.
type Dialect struct {
	options   *config.ClickHouseOptions
	transport http.RoundTripper
	secret    func(context.Context) (config.Secret, error)
	budget    *target.Budget
	converter converter

	// Connect sets these.
	password config.Secret
	calendar calendar
	// replicated means that the database is, and so Freshet's own tables must be.
	replicated bool

	mutex sync.Mutex
	// answers has the hosts that have been tried, and whether each answered the last time.
	answers map[string]bool
}

// New sends no request. A nil transport is the default one.
func New(options *config.ClickHouseOptions, transport http.RoundTripper, secret func(context.Context) (config.Secret, error), budget *target.Budget) *Dialect {
	if transport == nil {
		own := http.DefaultTransport.(*http.Transport).Clone()
		// Older servers close a connection that has been idle for three seconds.
		own.MaxIdleConnsPerHost, own.IdleConnTimeout = 8, 2*time.Second
		transport = own
	}
	return &Dialect{options: options, transport: transport, secret: secret, budget: budget, converter: newConverter(), answers: map[string]bool{}}
}

// Destination implements warehouse.Dialect. Hosts can be added after the first with no new load.
func (d *Dialect) Destination() string {
	o := d.options
	return fmt.Sprintf("clickhouse %s %q %q %t %q %t %q", o.Hosts[0], o.Database, o.Table, o.SupportUpsert, o.PrimaryKey, o.SplitMode, o.ShardingKey)
}

// Limits implements warehouse.Dialect. A batch's paths are kept in the record while it loads.
func (*Dialect) Limits() warehouse.Limits { return warehouse.Limits{Files: 64, Bytes: 1 << 30} }

// Transient implements warehouse.Dialect.
func (*Dialect) Transient(err error) bool {
	switch codeOf(err) {
	case codeSameQueryID, codeTimeout, codeTooManyQueries, codeSocketTimeout, codeNetwork, codeMemory, codeReadOnly, codeTooManyParts, codeUnknownOutcome, codeKeeper:
		return true
	}
	return errors.Is(err, errUnreachable)
}

// Close implements warehouse.Dialect.
func (d *Dialect) Close(context.Context) {
	(&http.Client{Transport: d.transport}).CloseIdleConnections()
}

// Connect implements warehouse.Dialect.
func (d *Dialect) Connect(ctx context.Context) (err error) {
	if d.password, err = d.secret(ctx); err != nil {
		return err
	}
	s, err := d.pick(ctx, d.options.Hosts)
	if err != nil {
		return err
	}
	versions, err := query[struct{ Version string }](ctx, s, "SELECT version() AS version")
	if err != nil {
		return err
	}
	for _, v := range versions {
		var year, month int
		if _, err := fmt.Sscanf(v.Version, "%d.%d", &year, &month); err != nil || year < oldestYear || year == oldestYear && month < oldestMonth {
			return fmt.Errorf("%s runs ClickHouse %s, and Freshet needs %d.%d or later; upgrade it", s.address, v.Version, oldestYear, oldestMonth)
		}
	}
	if d.calendar, err = readCalendar(ctx, s); err != nil {
		return err
	}
	databases, err := query[struct{ Engine string }](ctx, s, "SELECT engine FROM system.databases WHERE name = "+quote(d.options.Database))
	if err != nil {
		return err
	} else if len(databases) == 0 && !d.creates() {
		return fmt.Errorf("ClickHouse has no database %s, or the user may not see it; create it, or remove schema_save_mode", d.options.Database)
	}
	for _, database := range databases {
		if d.replicated = database.Engine == "Replicated"; database.Engine == "Ordinary" {
			return fmt.Errorf("the database %s is Ordinary, and so its tables have no UUID; use an Atomic one", d.options.Database)
		}
	}
	return nil
}

func (d *Dialect) creates() bool {
	return d.options.SchemaSaveMode == config.CreateSchemaWhenNotExist || d.options.SchemaSaveMode == config.RecreateSchema
}

// engine names one of the MergeTree family, for a table that Freshet defines.
func (d *Dialect) engine(name string) string {
	if d.replicated {
		return "Replicated" + name
	}
	return name
}

// pick returns the first of some equal hosts that answers. Those that have failed in this run come last.
func (d *Dialect) pick(ctx context.Context, addresses []string) (server, error) {
	var untried, failed []string
	for _, address := range addresses {
		switch answers, tried := d.heard(address); {
		case answers:
			return server{d, address}, nil
		case tried:
			failed = append(failed, address)
		default:
			untried = append(untried, address)
		}
	}
	var causes []string
	for _, address := range slices.Concat(untried, failed) {
		err := d.greet(ctx, address)
		if !errors.Is(err, errUnreachable) {
			return server{d, address}, err
		}
		causes = append(causes, strings.TrimPrefix(err.Error(), errUnreachable.Error()+" "))
	}
	return server{}, fmt.Errorf("%w %s; check that host has the HTTP port, 8123 as a rule, and https:// before it for TLS", errUnreachable, strings.Join(causes, ", nor "))
}

func (d *Dialect) greet(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	s := server{d, address}
	rows, err := query[struct{ One int }](ctx, s, "SELECT 1 AS one")
	if err != nil {
		return err
	} else if len(rows) != 1 || rows[0].One != 1 {
		return s.unreachable(errors.New("something else answered"))
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.answers[address] = true
	return nil
}

func (d *Dialect) heard(address string) (answers, tried bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	answers, tried = d.answers[address]
	return answers, tried
}

func (d *Dialect) distrust(address string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.answers[address] = false
}
