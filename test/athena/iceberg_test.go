package athena

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// icebergProject is read through the iceberg target's tables.
type icebergProject struct{ *project }

func newIcebergProject(t *testing.T) *icebergProject {
	t.Helper()
	return &icebergProject{newProject(t)}
}

// configure writes freshet.yaml. Each option is a line of YAML under the source.
func (p *icebergProject) configure(options ...string) {
	p.t.Helper()
	p.Write("freshet.yaml", p.untargeted(options...)+"targets: {ice: {type: iceberg, database: "+p.Database+"}}\n")
}

func (p *icebergProject) untargeted(options ...string) string {
	return p.Config(p.lake(), p.Server.Addr(), options...)
}

// name returns a table's name for Trino.
func (p *icebergProject) name(table string) string {
	return fmt.Sprintf(`iceberg."%s"."%s"`, p.Database, p.Directory(table))
}

// step runs statements and a sync, after which Trino must have the source's rows.
func (p *icebergProject) step(table string, statements ...string) {
	p.t.Helper()
	p.Exec(statements...)
	p.Run(0, "sync")
	p.wantInTrino(table)
}

func (p *icebergProject) wantInTrino(table string) {
	p.t.Helper()
	p.wantSource(table, p.query("SELECT * FROM "+p.name(table)))
}

func (p *icebergProject) wantInPyIceberg(table string) {
	p.t.Helper()
	p.wantSource(table, rig.PyIceberg(p.t, moto.Get(p.t), p.Database, p.Directory(table)))
}

// wantSource compares rows with SELECT * of their table, for columns that the engines print alike.
func (p *icebergProject) wantSource(table string, got rig.Rows) {
	p.t.Helper()
	const own = 3
	for i, row := range got {
		got[i] = row[:len(row)-own]
	}
	p.wantRows(table, got, p.Server.Query(p.t, "SELECT * FROM "+p.Table(table)))
}

// lose deletes the files that some work adds to a table of the lake.
func (p *icebergProject) lose(table string, work func()) {
	p.t.Helper()
	client := moto.Get(p.t).S3()
	list := func() (keys []string) {
		listed, err := client.ListObjectsV2(p.t.Context(), &s3.ListObjectsV2Input{Bucket: &p.bucket, Prefix: new("ods/" + p.Directory(table) + "/")})
		drive.Must(p.t, err)
		for _, object := range listed.Contents {
			keys = append(keys, *object.Key)
		}
		return keys
	}
	before := list()
	work()
	added := slices.DeleteFunc(list(), func(key string) bool { return slices.Contains(before, key) })
	if len(added) == 0 {
		p.t.Fatal("there is no file to lose")
	}
	for _, key := range added {
		_, err := client.DeleteObject(p.t.Context(), &s3.DeleteObjectInput{Bucket: &p.bucket, Key: &key})
		drive.Must(p.t, err)
	}
}

// files downloads those that the target keeps for a table.
func (p *icebergProject) files(table string) (paths []string) {
	p.t.Helper()
	dir := moto.Get(p.t).Download(p.t, p.bucket, "ods/_iceberg/ice/"+p.Directory(table)+"/")
	drive.Must(p.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// decoded returns the text of those files, and the rows of the Parquet ones, which it counts.
func (p *icebergProject) decoded(table string) (text string, parquet int) {
	p.t.Helper()
	for _, path := range p.files(table) {
		body, err := os.ReadFile(path)
		drive.Must(p.t, err)
		if text += string(body); strings.HasSuffix(path, ".parquet") {
			text, parquet = text+rig.DuckDB(p.t, "FROM read_parquet('"+path+"')").String(), parquet+1
		}
	}
	return text, parquet
}
