package lake_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

func numbered(row int, columns []change.Column) { columns[0].AddWord(uint64(row)) }

func (f *fixture) offsetFile(t *testing.T) (string, []byte) {
	t.Helper()
	path := filepath.Join(f.Dir, "_freshet", f.Source, "offset.json")
	body, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, body
}

func TestAnOffsetFileThatWasPutBackCommitsNothing(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	target := f.define(t, orders(), config.Source{}, field("id", change.Int32))
	f.write(t, target, roomy(), 1, numbered)
	path, earlier := f.offsetFile(t)
	f.write(t, target, roomy(), 1, numbered)
	if err := os.WriteFile(path, earlier, 0o600); err != nil {
		t.Fatal(err)
	}
	f = open(t, f.Dir, "erp")
	_, err := f.lake.Commit(t.Context(), f.o, []lake.File{{Name: target.Name, Version: target.Version}})
	if _, now := f.offsetFile(t); err == nil || !strings.Contains(err.Error(), "older than the lake") || string(now) != string(earlier) {
		t.Errorf("got %v, want a refusal that leaves the file alone", err)
	}
}

func TestAnOffsetFileThatWasPutBackIsNoticedAfterPruning(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	target := f.define(t, orders(), config.Source{}, field("id", change.Int32))
	f.write(t, target, roomy(), 1, numbered)
	path, earlier := f.offsetFile(t)
	f.write(t, target, roomy(), 1, numbered)
	f.write(t, target, roomy(), 1, numbered)
	inventory, err := f.lake.TakeStock(t.Context(), f.o)
	if err != nil {
		t.Fatal(err)
	}
	if pruned, err := f.lake.Prune(t.Context(), inventory, 3, time.Now().Add(time.Minute)); pruned != 2 || err != nil {
		t.Fatalf("pruned %d: %v", pruned, err)
	}
	if err := os.WriteFile(path, earlier, 0o600); err != nil {
		t.Fatal(err)
	}
	f = open(t, f.Dir, "erp")
	if _, err := f.lake.Commit(t.Context(), f.o, []lake.File{{Name: target.Name, Version: target.Version}}); err == nil || !strings.Contains(err.Error(), "older than the lake") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestALargeManifestDoesNotStayInTheOffsetFile(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	source := config.Source{TableOptions: map[string]config.TableOptions{"Shop.orders": {PartitionBy: "day"}}}
	target := f.define(t, orders(), source, field("day", change.Date))
	f.write(t, target, roomy(), 120, numbered)
	if _, body := f.offsetFile(t); len(body) > 2000 {
		t.Errorf("the offset file has %d bytes", len(body))
	}
	f.write(t, target, roomy(), 1, numbered)
	if rows := f.Listed(t); rows != 121 {
		t.Errorf("the manifests have %d rows, want 121", rows)
	}
}
