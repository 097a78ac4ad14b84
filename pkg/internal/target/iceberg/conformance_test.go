package iceberg_test

import (
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/iceberg"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	targettest.Suite{
		New: func(t *testing.T, lake string) targettest.Subject {
			return subject{&world{t: t, dir: lake, config: config.Target{ID: "ice", Database: strings.ToLower(rand.Text())}}}
		},
		Reads: func(r *http.Request, _ []byte) bool {
			return strings.HasPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.Get")
		},
	}.Run(t)
}

type subject struct{ *world }

func (s subject) Target(w targettest.Wiring) target.Target {
	cfg := moto.Get(s.t).Config()
	cfg.HTTPClient, cfg.Retryer = &http.Client{Transport: w.Transport}, func() aws.Retryer { return aws.NopRetryer{} }
	return iceberg.New(cfg, &s.config, w.Store, s.dir, target.NewBudget())
}

// Read goes through iceberg-go's scanner, which the target does not use.
func (s subject) Read(t target.Table, columns []target.Column) (rows [][]*string) {
	s.t.Helper()
	found := s.named(t.Name)
	if found == nil {
		return nil
	}
	_, batches, err := found.Scan().ToArrowRecords(s.t.Context())
	must(s.t, err)
	for batch, err := range batches {
		must(s.t, err)
		for n := range int(batch.NumRows()) {
			row := make([]*string, len(columns))
			for i, c := range columns {
				row[i] = textOf(batch.Column(batch.Schema().FieldIndices(c.Name)[0]), n)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func textOf(values arrow.Array, n int) *string {
	if values.IsNull(n) {
		return nil
	}
	switch typed := values.(type) {
	case *array.Binary:
		return new(hex.EncodeToString(typed.Value(n)))
	case *array.Decimal128:
		return new(typed.Value(n).ToString(typed.DataType().(*arrow.Decimal128Type).Scale))
	}
	return new(strings.Clone(values.ValueStr(n)))
}

func (s subject) Drop(t target.Table) { must(s.t, s.database().Drop(s.t.Context(), t.Name)) }

func (s subject) Holds(text string) bool {
	return len(rig.DuckDB(s.t, "SELECT 1 FROM read_parquet('"+s.dir+"/_iceberg/**/*.parquet', union_by_name = true) f WHERE contains(f::VARCHAR, '"+text+"')")) > 0
}
