package glue

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

// Glue's error codes.
const (
	notFound = "EntityNotFoundException"
	exists   = "AlreadyExistsException"
	modified = "ConcurrentModificationException"
	denied   = "AccessDeniedException"
)

func is(err error, code string) bool { return awsconf.Code(err) == code }

// formatKey is the parameter with the format of all that Freshet keeps in a table, and behind it.
const formatKey = "freshet.format"

// Database is one in the catalog, for any target that keeps its tables there.
type Database struct {
	client   *sdk.Client
	database string
}

// NewDatabase sends no request.
func NewDatabase(cfg aws.Config, name string) *Database {
	if cfg.Retryer == nil {
		// A first load of many tables is throttled, and must slow down instead of failing.
		cfg.Retryer = func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxAttempts, o.RateLimiter = 5, ratelimit.None })
		}
	}
	return &Database{client: sdk.NewFromConfig(cfg), database: name}
}

func (d *Database) String() string {
	return fmt.Sprintf("database %s in %s", d.database, d.client.Options().Region)
}

// Connect creates the database if it is missing.
func (d *Database) Connect(ctx context.Context) error {
	_, err := d.client.GetDatabase(ctx, &sdk.GetDatabaseInput{Name: &d.database})
	if !is(err, notFound) {
		return d.explain("GetDatabase", "", err)
	}
	_, err = d.client.CreateDatabase(ctx, &sdk.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &d.database}})
	if is(err, exists) {
		return nil
	}
	return d.explain("CreateDatabase", "", err)
}

// Find returns whatever table or view has a name, or nil.
func (d *Database) Find(ctx context.Context, name string) (*types.Table, error) {
	reply, err := d.client.GetTable(ctx, &sdk.GetTableInput{DatabaseName: &d.database, Name: &name})
	if is(err, notFound) {
		return nil, nil
	} else if err != nil {
		return nil, d.explain("GetTable", name, err)
	}
	format, _ := strconv.Atoi(reply.Table.Parameters[formatKey]) // Another's table has none.
	if err := (lake.Header{Format: format}).Refusal("the Glue table " + d.database + "." + name); err != nil {
		return nil, err
	}
	return reply.Table, nil
}

// Put creates a table or view, or replaces the one that was found. It returns lake.ErrSuperseded if that has changed since.
func (d *Database) Put(ctx context.Context, input *types.TableInput, found *types.Table) (err error) {
	if input.Parameters == nil {
		input.Parameters = map[string]string{}
	}
	input.Parameters[formatKey] = strconv.Itoa(lake.Format)
	call := "UpdateTable"
	if found == nil {
		call = "CreateTable"
		_, err = d.client.CreateTable(ctx, &sdk.CreateTableInput{DatabaseName: &d.database, TableInput: input})
	} else {
		_, err = d.client.UpdateTable(ctx, &sdk.UpdateTableInput{DatabaseName: &d.database, TableInput: input, VersionId: found.VersionId, SkipArchive: new(true)})
	}
	if is(err, exists) || is(err, modified) {
		// That was another loader, or this one's own call retried. Looking again settles both.
		err = lake.ErrSuperseded
	}
	return d.explain(call, aws.ToString(input.Name), err)
}

// Drop deletes a table or view, if it is there.
func (d *Database) Drop(ctx context.Context, name string) error {
	if _, err := d.client.DeleteTable(ctx, &sdk.DeleteTableInput{DatabaseName: &d.database, Name: &name}); !is(err, notFound) {
		return d.explain("DeleteTable", name, err)
	}
	return nil
}

// Taken is the error for a name that something else has.
func (d *Database) Taken(name string) error {
	return fmt.Errorf("the Glue table %s.%s exists, and Freshet did not create it for this table; drop it, give the target another database,"+
		" or exclude the table", d.database, name)
}

// explain names the call in err, if there is an error, and adds the remedy.
func (d *Database) explain(call, name string, err error) error {
	if err == nil {
		return nil
	}
	remedy, subject := "", d.database
	if is(err, denied) {
		remedy = fmt.Sprintf("allow glue:%s on the catalog, the database %s and its tables, also in Lake Formation if that governs them", call, d.database)
	}
	if name != "" {
		subject += "." + name
	}
	return fmt.Errorf("%s on %s: %w", call, subject, awsconf.Explain(err, remedy))
}
