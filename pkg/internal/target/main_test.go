package target_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/glue"
	"github.com/freshet-cdc/freshet/pkg/job"
)

var moto = rig.SharedAWS()

func TestMain(m *testing.M) {
	defer moto.Close()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a lake in a directory, whose files are empty, and a database in moto's Glue.
type world struct {
	t        *testing.T
	store    store.Store
	lake     *lake.Lake
	location string
	config   config.Target
	client   *sdk.Client
}

func newWorld(t *testing.T) *world {
	t.Helper()
	s, err := store.Open(t.Context(), t.TempDir())
	must(t, err)
	cfg := moto.Get(t).Config()
	cfg.HTTPClient = hook(direct)
	return &world{
		t: t, store: s, lake: lake.New(s, "erp"), location: "s3://lake", client: sdk.NewFromConfig(cfg),
		config: config.Target{ID: "athena", Database: strings.ToLower(rand.Text())},
	}
}

// edit changes a table's state.
type edit func(*table.Table)

func layout(name string, columns []string, hourly bool) *table.Layout {
	schema := change.Schema{Key: columns[:1]}
	for _, column := range columns {
		schema.Fields = append(schema.Fields, change.Field{Name: column, Type: change.Type{Kind: change.Int64}})
	}
	l, _ := table.NewLayout(schema, table.Rules{TableOptions: config.TableOptions{Name: name}, Hourly: hourly})
	return l
}

// begin adds a version whose snapshot is outstanding. The second is in the directory that ends in _v20240401.
func begin(hourly bool, columns ...string) edit {
	return func(t *table.Table) {
		t.State = table.Live
		t.Versions = append(t.Versions, &table.Version{
			ID: len(t.Versions) + 1, Since: time.Date(2024, 4, 1, 0, 0, 0, 0, time.UTC), Layout: layout(t.Table, columns, hourly),
		})
	}
}

func complete(t *table.Table) { t.Last().Complete = true }

func reshape(columns ...string) edit {
	return func(t *table.Table) { t.Last().Layout = layout(t.Table, columns, false) }
}

// commit makes the edits, and adds a file to each of the partitions, which are separated by spaces.
func (w *world) commit(name, partitions string, edits ...edit) {
	w.t.Helper()
	must(w.t, w.commitTo(w.lake, name, partitions, edits...))
}

func (w *world) commitTo(l *lake.Lake, name, partitions string, edits ...edit) error {
	w.t.Helper()
	o, err := l.Open(w.t.Context())
	must(w.t, err)
	t := o.Notice(change.Name{Database: "shop", Table: name})
	for _, edit := range edits {
		edit(t)
	}
	var files []lake.File
	for partition := range strings.FieldsSeq(partitions) {
		file := lake.File{Name: t.Name, Version: t.Last().ID, Staged: "_freshet/erp/work/staged/" + rand.Text(), Partition: "dt=" + partition}
		_, err := w.store.Put(w.t.Context(), file.Staged, nil, store.Absent)
		must(w.t, err)
		files = append(files, file)
	}
	_, err = l.Commit(w.t.Context(), o, files)
	return err
}

// hook stands between a loader and each call that it makes to the store or to Glue.
type hook func(call string, do func() error) error

func direct(_ string, do func() error) error { return do() }

// hookedStore also gives the lease to everyone, since nothing may depend on it.
type hookedStore struct {
	store.Store
	hook hook
}

func (s hookedStore) Get(ctx context.Context, key string) (body []byte, version store.Version, err error) {
	err = s.hook("get "+key, func() (err error) {
		body, version, err = s.Store.Get(ctx, key)
		return err
	})
	return body, version, err
}

func (s hookedStore) Put(ctx context.Context, key string, body []byte, expect store.Version) (version store.Version, err error) {
	err = s.hook("put "+key, func() (err error) {
		version, err = s.Store.Put(ctx, key, body, expect)
		return err
	})
	return version, err
}

func (s hookedStore) Lease(context.Context, string) (store.Lease, error) { return s, nil }

func (hookedStore) Release(context.Context) error { return nil }

// Do names a call by its operation and its request's body. It keeps no connection, which would stop a bubble's clock.
func (h hook) Do(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	request.Body = io.NopCloser(strings.NewReader(string(body)))
	reply := &http.Response{StatusCode: http.StatusOK}
	err = h(strings.TrimPrefix(request.Header.Get("X-Amz-Target"), "AWSGlue.")+" "+string(body), func() error {
		got, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return err
		}
		defer got.Body.Close()
		body, err = io.ReadAll(got.Body)
		reply.StatusCode, reply.Header = got.StatusCode, got.Header
		return err
	})
	if canned, ok := err.(cannedReply); ok { //nolint:errorlint // Hooks return it bare.
		body, err = []byte(canned), nil
	}
	reply.Body = io.NopCloser(strings.NewReader(string(body)))
	return reply, err
}

// cannedReply, from a hook, is the body that Glue is taken to have answered with.
type cannedReply string

func (c cannedReply) Error() string { return string(c) }

func (w *world) follower(h hook) *target.Follower {
	cfg, logger := moto.Get(w.t).Config(), slog.New(slog.DiscardHandler)
	cfg.HTTPClient, cfg.Retryer = h, func() aws.Retryer { return aws.NopRetryer{} }
	return &target.Follower{
		Lake: lake.New(hookedStore{w.store, h}, "erp"), Config: &w.config, Logger: logger,
		Target: glue.New(cfg, w.config.Database, w.location, logger),
	}
}

// load must catch up.
func (w *world) load() job.Load {
	w.t.Helper()
	report, err := w.follower(direct).Run(w.t.Context())
	must(w.t, err)
	if !report.CaughtUp || *report.LagSeconds != 0 {
		w.t.Fatalf("not caught up: %+v", report)
	}
	return report
}

// catalog describes the database by name: a table as "columns: the folders of
// its partitions", and a view as "columns of " and the table that it reads.
func (w *world) catalog() map[string]string {
	w.t.Helper()
	reply, err := w.client.GetTables(w.t.Context(), &sdk.GetTablesInput{DatabaseName: &w.config.Database})
	if err != nil && strings.Contains(err.Error(), "EntityNotFound") {
		return nil
	}
	must(w.t, err)
	described, reads := map[string]string{}, map[string]string{}
	for _, found := range reply.TableList {
		name := *found.Name
		if found.StorageDescriptor == nil {
			described[name] = "foreign"
			continue
		}
		for _, c := range found.StorageDescriptor.Columns {
			if !strings.HasPrefix(*c.Name, "_") {
				described[name] = strings.TrimSpace(described[name] + " " + *c.Name)
			}
		}
		if found.ViewOriginalText != nil {
			reads[name] = w.readBy(*found.ViewOriginalText)
			continue
		}
		partitions, err := w.client.GetPartitions(w.t.Context(), &sdk.GetPartitionsInput{DatabaseName: &w.config.Database, TableName: &name})
		must(w.t, err)
		var folders []string
		for _, p := range partitions.Partitions {
			folder := strings.NewReplacer(w.location+"/erp_shop__", "", "dt=", "", "_v20240401", "2").Replace(*p.StorageDescriptor.Location)
			if len(p.StorageDescriptor.Columns) != len(found.StorageDescriptor.Columns) || len(p.Values) != len(found.PartitionKeys) {
				folder += "outdated"
			}
			folders = append(folders, strings.TrimSuffix(folder, "/"))
		}
		slices.Sort(folders)
		described[name] += ": " + strings.Join(folders, " ")
	}
	for view, name := range reads {
		described[view] += " of " + cmp.Or(described[name], "nothing")
	}
	return described
}

func (w *world) readBy(text string) string {
	w.t.Helper()
	body, err := base64.StdEncoding.DecodeString(strings.Fields(text)[3])
	must(w.t, err)
	var view struct{ OriginalSQL string }
	must(w.t, json.Unmarshal(body, &view))
	return regexp.MustCompile(`FROM "\w+"\."(\w+)"`).FindStringSubmatch(view.OriginalSQL)[1]
}

// want takes pairs of a table and its description, and fails unless the database has just those and their views.
func (w *world) want(pairs ...string) {
	w.t.Helper()
	want := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		name := "erp_shop__" + pair[0]
		if want[name] = pair[1]; pair[1] != "foreign" {
			columns, _, _ := strings.Cut(pair[1], ":")
			want[name+"_current"] = columns + " of " + pair[1]
		}
	}
	if got := w.catalog(); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		w.t.Fatalf("Glue has\n%q, want\n%q", got, want)
	}
}
