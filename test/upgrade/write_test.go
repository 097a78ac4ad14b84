package upgrade

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const config = `lake: lake
sources:
  erp:
    url: ${ERP_URL}
    hash_key: ${HASH_KEY}
    table_options:
      orders: {partition_by: placed, columns: {email: hash}, checks: {size: {min: 1}}}
      items: {on_ddl: version}
  crm:
    url: ${CRM_URL}
    snapshot: {chunk_rows: 10, parallel: 1}
  app:
    url: ${APP_URL}
    documents: top-level-type
targets:
  lines: {type: ndjson, path: exports}
`

const mostBytes = 300 << 10

func writeSample(t *testing.T, sample string) {
	if _, err := os.Stat(sample); err == nil && !*replace {
		t.Fatalf("%s exists, and a released sample must stay as it is; choose another name, or add -replace if it was never released", sample)
	} else if filepath.Dir(sample) != "testdata" {
		t.Fatalf("%q is not the name of one folder", *write)
	}
	p := newProject(t, "erp", "mysql://u@127.0.0.1:1/shop")
	p.Write("freshet.yaml", config)
	writeMongoDB(p)
	writePostgres(p)
	writeMySQL(p)
	// Locks and temporary files, which are this machine's.
	for _, root := range []string{"lake", "exports"} {
		drive.Must(t, os.RemoveAll(filepath.Join(p.Dir, root, "_freshet", ".local")))
	}
	checkFitToKeep(t, p.Dir)
	if t.Failed() {
		t.FailNow()
	}
	drive.Must(t, os.RemoveAll(sample))
	drive.Must(t, os.CopyFS(sample, os.DirFS(p.Dir)))
}

func checkFitToKeep(t *testing.T, dir string) {
	t.Helper()
	root, err := rig.ModuleRoot()
	drive.Must(t, err)
	total := 0
	drive.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, text := range []string{os.TempDir() + "/", root, rig.MySQLPassword, hashKey} {
			if bytes.Contains(content, []byte(text)) {
				t.Errorf("%s holds %q", path, text)
			}
		}
		total += len(content)
		return err
	}))
	if total > mostBytes {
		t.Errorf("the sample has %d bytes, and may have %d", total, mostBytes)
	}
}
