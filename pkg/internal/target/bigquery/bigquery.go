// Package bigquery keeps three layers of each table in BigQuery: the stream of its changes, a daily table, and a view of both.
//
// A load job takes no condition, so these rules make each batch count once:
//
//  1. Each table has a record in the lake, which is replaced only from the content that was read.
//  2. Whatever changes a table is a job, which the record names before it is sent, with what will hold if it succeeds.
//  3. Nothing else is sent until that job's outcome is in the record. If BigQuery has no such job, an
//     empty one takes its id, so that it can never land.
//  4. Nothing expires. Rows leave the stream in the job that merges, once the merge has succeeded.
package bigquery

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/option"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential/google"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

// Options describes a target, for one source.
type Options struct {
	config.BigQueryOptions
	// Target is the target's id. Source is the source's part of names, and Scheme its URL's.
	Target, Source, Scheme string
	// Secret returns the credentials.
	Secret func(context.Context) (config.Secret, error)
	// Tables counts those that share LoadsPerDay: the target's, of all sources.
	Tables func(context.Context) (int, error)
	Budget *target.Budget
	// Transport is nil for the default.
	Transport http.RoundTripper
	Logger    *slog.Logger
	Now       func() time.Time
}

// The layers, in the order in which they are dropped.
const (
	realTime = iota
	daily
	stream
	layers
)

// dialect implements warehouse.Dialect.
type dialect struct {
	Options
	client   *bigquery.Client
	datasets [layers]dataset

	counting sync.Mutex
	tables   int
}

type dataset struct {
	name string
	// expires means that it gives new tables or their partitions an expiry.
	expires bool
}

// New sends no request.
func New(o Options) *warehouse.Target {
	d := &dialect{Options: o}
	for layer, name := range [layers]string{realTime: "real_time", daily: "daily", stream: "stream"} {
		d.datasets[layer].name = o.Prefix + "_" + name + "_" + asciiName(o.Source)
	}
	return warehouse.New(d)
}

func (d *dialect) Destination() string { return "bigquery " + d.Project + " " + d.Prefix }

func (d *dialect) Limits() warehouse.Limits {
	return warehouse.Limits{Files: batchFiles, Bytes: batchBytes}
}

func (d *dialect) Close(context.Context) {
	if d.client != nil {
		_ = d.client.Close() // It holds nothing but an HTTP client.
	}
}

func (d *dialect) Connect(ctx context.Context) error {
	if d.client == nil {
		if err := d.logIn(ctx); err != nil {
			return err
		}
	}
	for layer := range d.datasets {
		if err := d.ensure(ctx, &d.datasets[layer]); err != nil {
			return fmt.Errorf("dataset %s of project %s: %w", d.datasets[layer].name, d.Project, err)
		}
	}
	return nil
}

func (d *dialect) logIn(ctx context.Context) error {
	secret, err := d.Secret(ctx)
	if err != nil {
		return err
	}
	signed, err := google.Client(ctx, secret, d.Transport)
	if err != nil {
		return err
	}
	// Given an HTTP client, the library looks for no credentials and asks no metadata server.
	options := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: once{signed.Transport}}), option.WithTelemetryDisabled()}
	if d.Endpoint != "" {
		options = append(options, option.WithEndpoint(d.Endpoint+"/bigquery/v2/"))
	}
	if d.client, err = bigquery.NewClient(ctx, d.Project, options...); err != nil {
		return err
	}
	d.client.Location = d.Location
	return nil
}

// ensure creates a dataset if there is none.
func (d *dialect) ensure(ctx context.Context, set *dataset) error {
	handle := d.client.Dataset(set.name)
	about, err := handle.Metadata(ctx)
	if hasStatus(err, http.StatusNotFound) {
		if err = handle.Create(ctx, &bigquery.DatasetMetadata{Location: d.Location}); err == nil || hasStatus(err, http.StatusConflict) {
			about, err = handle.Metadata(ctx)
		}
	}
	switch {
	case hasStatus(err, http.StatusNotFound):
		return fmt.Errorf("%w; check the target's project", explain(err))
	case err != nil:
		return explain(err)
	case !strings.EqualFold(about.Location, d.Location):
		return fmt.Errorf(`it is in %s, and the target's location is %s; write "location: %[1]s", or use another prefix`, about.Location, d.Location)
	case about.DefaultCollation != "":
		// Its tables' columns would inherit that.
		return fmt.Errorf("its default collation is %s, by which keys that differ only in case would become one row; run ALTER SCHEMA %s SET DEFAULT COLLATE '', or use another prefix",
			about.DefaultCollation, quote(d.Project+"."+set.name))
	}
	set.expires = about.DefaultTableExpiration != 0 || about.DefaultPartitionExpiration != 0
	return nil
}

func (d *dialect) Site(t target.Table) (warehouse.Site, error) {
	s := &site{dialect: d, table: t, name: t.Parts.Database + "__" + t.Parts.Table}
	if t.Layout != nil {
		s.shape = shapeOf(t, d.Scheme)
	}
	return s, nil
}
