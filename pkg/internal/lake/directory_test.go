package lake_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

func (f *fixture) claim(t *testing.T, names ...change.Name) (directories []string, _ error) {
	t.Helper()
	for _, name := range names {
		f.define(t, name, config.Source{}, field("id", change.Int32))
	}
	_, err := f.lake.Commit(t.Context(), f.o, nil)
	for _, name := range names {
		directories = append(directories, f.o.Table(name).Last().Directory)
	}
	return directories, err
}

func TestCollidingDirectoriesAreToldApartForGood(t *testing.T) {
	dir := t.TempDir()
	claims := func(source string, want []string, names ...change.Name) {
		t.Helper()
		if got, err := open(t, dir, source).claim(t, names...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v got %q (%v), want %q", names, got, err, want)
		}
	}
	claims("a", []string{"a_b_c__t_", "a_b_c__t", "a_b_c______etc"},
		change.Name{Database: "b_c", Table: "t"}, change.Name{Database: "b-c", Table: "T"}, change.Name{Database: "b_c", Table: "/../etc"})
	claims("a_b", []string{"a_b_c__t__"}, change.Name{Database: "c", Table: "t"})
	// This one sorts first, and comes too late.
	claims("a", []string{"a_b_c__t___"}, change.Name{Database: "B C", Table: "t"})
}

func TestTheLongestNamesFitAFileSystem(t *testing.T) {
	long := strings.Repeat("表", 63)
	got, err := open(t, t.TempDir(), "erp").claim(t, change.Name{Database: long, Table: long + "a"}, change.Name{Database: long, Table: long + "b"})
	if err != nil || got[0] == got[1] || len(got[0]) > 255 {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestADirectoryWithOtherDataIsRefused(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	if err := os.CopyFS(filepath.Join(f.Dir, "erp_shop__orders"), fstest.MapFS{"dt=2020-01-01/old.parquet": {}}); err != nil {
		t.Fatal(err)
	}
	if _, err := f.claim(t, orders()); err == nil || !strings.Contains(err.Error(), "erp_shop__orders") {
		t.Errorf("got %v, want a refusal that names the directory", err)
	}
	if batch := f.Status(t).Batch; batch != 0 {
		t.Errorf("batch %d was committed", batch)
	}
}

func TestADamagedOffsetFileIsRefused(t *testing.T) {
	for body, want := range map[string]string{"": "damaged", "{}": "damaged", `{"format": 1, "batch": `: "damaged", `{"format": 2}`: "upgrade"} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, fstest.MapFS{"_freshet/erp/offset.json": {Data: []byte(body)}}); err != nil {
			t.Fatal(err)
		}
		if _, err := tryOpen(t, dir, "erp"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", body, err, want)
		}
	}
}
