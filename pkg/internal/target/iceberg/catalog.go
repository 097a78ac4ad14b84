package iceberg

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

const (
	// Parameters in Glue. The cursor and the batch tell a late loader from a current one.
	locationKey = "metadata_location"
	cursorKey   = "freshet.cursor"
	batchKey    = "freshet.batch"
	// stateKey is the table property that has the state.
	stateKey = "freshet.state"
)

// state is what a table has of the lake.
type state struct {
	lake.Header
	origin
	// Through is the last manifest whose rows it has. It may have some of later ones.
	Through int64 `json:"through"`
	// Seq is the highest _seq that it has taken in, and Reset that of the latest t row.
	Seq   int64 `json:"seq"`
	Reset int64 `json:"reset"`
	// Folded is when it was last written whole.
	Folded time.Time `json:"folded"`
	// Snapshot and Schema are the IDs that Freshet left current.
	Snapshot int64 `json:"snapshot"`
	Schema   int   `json:"schema"`
}

// origin is where rows come from. With another, the table is written anew.
type origin struct {
	Cursor    string `json:"cursor"`
	Directory string `json:"directory"`
	Erasures  int64  `json:"erasures"`
	Losses    int64  `json:"losses"`
}

func (m *mirror) origin() origin {
	return origin{Cursor: m.table.Cursor, Directory: m.table.Directory, Erasures: m.table.Erasures, Losses: m.table.Losses}
}

// current is a table as the catalog had it at one moment. It is zero if there was none.
type current struct {
	state
	entry    *types.Table
	location string
	metadata *metadata
}

// owns goes by where the metadata is, which survives other engines' commits.
func (m *mirror) owns(found *types.Table) bool {
	return found != nil && strings.HasPrefix(found.Parameters[locationKey], m.lake+m.folder())
}

// newer reports whether the table is as of a later commit of the lake than this loader has read.
func (m *mirror) newer(found *types.Table) bool {
	batch, _ := strconv.ParseInt(found.Parameters[batchKey], 10, 64)
	return found.Parameters[cursorKey] == m.table.Cursor && batch > m.table.Batch
}

func (m *mirror) load(ctx context.Context) (*current, error) {
	found, err := m.Find(ctx, m.table.Name)
	switch {
	case found == nil:
		return &current{}, err
	case !m.owns(found):
		return nil, m.Taken(m.table.Name)
	case m.newer(found):
		return nil, lake.ErrSuperseded
	}
	c := &current{entry: found, location: found.Parameters[locationKey]}
	body, err := m.get(ctx, c.location)
	if err != nil {
		return nil, err
	}
	if c.metadata, err = parseMetadata(body); err != nil {
		return nil, m.damaged(c.location, err.Error())
	}
	property := []byte(c.metadata.Properties[stateKey])
	if err := lake.RefuseNewer("the property "+stateKey+" in "+c.location, property); err != nil {
		return nil, err
	} else if json.Unmarshal(property, &c.state) != nil {
		c.state = state{}
	}
	return c, nil
}

// untouched reports whether the table's rows and columns are as Freshet left them. Another engine's compaction changes neither.
func (c *current) untouched() bool {
	if c.metadata == nil || c.metadata.schema().ID != c.Schema {
		return false
	}
	for s := c.metadata.current(); s != nil; s = c.metadata.snapshot(*s.ParentID) {
		switch {
		case s.ID == c.Snapshot:
			return true
		case s.Summary[operationKey] != "replace", s.ParentID == nil:
			return false
		case *s.ParentID == c.Snapshot:
			// That one may have been expired.
			return true
		}
	}
	return false
}

// ticket is in the name of every file that is written on top of this metadata.
func (c *current) ticket() string {
	sum := sha256.Sum256([]byte(c.location))
	return fmt.Sprintf("%x-%x-%x-", sum[:4], sum[4:6], sum[6:8])
}

// newKey makes the ticket and a random end look like a UUID, which other engines insist on in the name of metadata.
func (m *mirror) newKey(c *current, prefix, extension string) string {
	var end [8]byte
	_, _ = rand.Read(end[:]) // It never fails.
	return fmt.Sprintf("%s%s%s%x-%x%s", m.folder(), prefix, c.ticket(), end[:2], end[2:], extension)
}

func (m *mirror) damaged(location, cause string) error {
	return fmt.Errorf("%s is unusable (%s); drop the Glue table %s.%s, and the next load writes it anew", location, cause, m.config.Database, m.table.Name)
}

// get never returns store.ErrNotFound, which would be taken to be about a file of the lake's.
func (m *mirror) get(ctx context.Context, location string) ([]byte, error) {
	key, inside := strings.CutPrefix(location, m.lake)
	if !inside {
		return nil, m.damaged(location, "it is outside the lake")
	}
	body, _, err := m.store.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, m.damaged(location, "it is missing")
	}
	return body, err
}

func (m *mirror) put(ctx context.Context, key string, write func(io.Writer) error) error {
	upload, err := m.store.Upload(ctx, key)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if err := write(upload); err != nil {
		return err
	}
	return upload.Finish()
}

func (m *mirror) delete(ctx context.Context, objects []store.Object) error {
	if len(objects) == 0 {
		return nil
	}
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = object.Key
	}
	return m.store.Delete(ctx, keys...)
}

// successor returns the metadata to change: a copy of c's, or that of a new table.
func (m *mirror) successor(c *current) (*metadata, error) {
	if c.metadata == nil {
		return newMetadata(strings.TrimSuffix(m.lake+m.folder(), "/")), nil
	}
	next, err := c.metadata.successor(c.location)
	if err != nil {
		return nil, m.damaged(c.location, err.Error())
	}
	return next, nil
}

// publish puts new metadata in the place of c's, or returns lake.ErrSuperseded.
func (m *mirror) publish(ctx context.Context, c *current, next *metadata, s state) error {
	s.Format, s.Schema = lake.Format, next.CurrentSchemaID
	property, err := json.Marshal(s)
	if err != nil {
		return err
	}
	next.Properties[stateKey] = string(property)
	// Other engines take the number before the first dash for a version.
	key := m.newKey(c, fmt.Sprintf("metadata/%05d-", next.LastSequenceNumber), ".metadata.json")
	if err := m.put(ctx, key, func(out io.Writer) error { return json.NewEncoder(out).Encode(next) }); err != nil {
		return err
	}
	input := &types.TableInput{
		Name: &m.table.Name, TableType: new("EXTERNAL_TABLE"), Parameters: map[string]string{},
		StorageDescriptor: &types.StorageDescriptor{Location: &next.Location, Columns: glueColumns(next.schema()), NumberOfBuckets: -1},
	}
	if c.entry != nil {
		maps.Copy(input.Parameters, c.entry.Parameters)
		input.Description, input.Parameters["previous_"+locationKey] = c.entry.Description, c.location
	}
	maps.Copy(input.Parameters, map[string]string{
		"table_type": "ICEBERG", locationKey: m.lake + key, cursorKey: m.table.Cursor, batchKey: strconv.FormatInt(m.table.Batch, 10),
	})
	return m.Put(ctx, input, c.entry)
}
