package reports_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store/storetest"
)

// TestEachStorageCallFails makes every storage call go wrong, each on a fresh
// copy of a lake, and then lets the work run undisturbed. Every copy must have each row once.
func TestEachStorageCallFails(t *testing.T) {
	first := open(t, t.TempDir(), someChecks)
	first.commit(change.Insert, 1, 1200, 1000)
	first.ran("a", time.Hour, time.Hour)
	first.ran("b", time.Minute, 0)

	root, trials := t.TempDir(), 0
	for _, kind := range []storetest.Fault{storetest.Refused, storetest.Unanswered, storetest.Died, storetest.Overtaken} {
		for at := int64(1); ; at++ {
			dir := fmt.Sprintf("%s/%s-%d", root, kind, at)
			must(t, os.CopyFS(dir, os.DirFS(first.Dir)))
			disturbed, calm := open(t, dir, someChecks), open(t, dir, someChecks)
			finish := func() {
				if _, err := calm.finish(); err != nil {
					t.Errorf("%s at call %d, the other run: %v", kind, at, err)
				}
			}
			broken := &storetest.Faulty{Store: disturbed.store, Fault: kind, At: at, SpareReads: true, Overtake: finish}
			disturbed.store = broken
			if _, err := disturbed.finish(); err != nil && !errors.Is(err, storetest.ErrInjected) {
				t.Errorf("%s at call %d: %v", kind, at, err)
			}
			finish()
			if trials++; !broken.Reached() {
				break
			}
		}
	}
	t.Log(trials, "trials")
	for directory, c := range map[string]struct{ row, want string }{
		"job_history":          {"table_name", "a b"},
		"data_quality_summary": {"message", "uniqueness of v: not unique in 400 of 1200 rows"},
		"data_quality_metrics": {"name || '=' || round(value, 3)", "Compliance=1.0 Maximum=999.0 Mean=433.0 Minimum=0.0 Size=1200.0 Uniqueness=0.667"},
	} {
		first.want(fmt.Sprintf("SELECT got, count(*) FROM (SELECT string_agg(%s, ' ' ORDER BY %[1]s) AS got FROM read_parquet('%s/*/%s/**/*.parquet', filename = true)"+
			" GROUP BY split_part(filename, '/%[3]s/', 1)) GROUP BY got", c.row, root, directory), fmt.Sprint(c.want, " ", trials))
	}
}
