package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestBothOnS3(t *testing.T) {
	p, aws := onMySQL(t), moto.Get(t)
	bucket := aws.NewBucket(t)
	p.Env = append(p.Env, aws.Env()...)
	p.CreateOrders(3)
	configure := func(lines string) {
		p.Write("freshet.yaml", p.Config("s3://"+bucket+"/ods", p.Server.Addr())+"targets:\n  raw: {type: envelope, path: 's3://"+bucket+"/out/raw'}\n"+
			"  lines: {type: ndjson, path: 's3://"+lines+"/out/lines'}\n")
	}
	configure("no-such-bucket")
	failed := p.Run(1, "sync")
	drive.Contains(t, failed.Stderr, "target lines", "no-such-bucket")
	configure(bucket)
	p.Exec("UPDATE orders SET total = 9, note = 'x' WHERE id = 1")
	p.Run(0, "sync")
	out := aws.Download(t, bucket, "out/")
	for _, folder := range []string{"raw", "lines"} {
		drive.Must(t, os.Rename(filepath.Join(out, folder), filepath.Join(p.Dir, folder)))
	}
	p.want("SELECT op, count(*), max(before->>'total') FROM "+p.files("raw", "orders")+" GROUP BY op ORDER BY op", "r 3 NULL", "u 1 0.25")
	lines := "read_json('" + filepath.Join(p.Dir, "lines", p.Directory("orders"), "run=*", "*.ndjson.gz") + "', hive_partitioning = false)"
	p.want("SELECT count(*) OVER (), id, total, note, placed, _op, _position LIKE '%,%' FROM "+lines+" ORDER BY _seq DESC LIMIT 1", "4 1 9.00 x 2024-04-02T05:00:00 u true")
}

func TestCloudStorage(t *testing.T) {
	p := onMySQL(t)
	bucket := gcs.Get(t).NewBucket(t)
	p.Exec("CREATE TABLE notes (id INT PRIMARY KEY, v TEXT)", "INSERT INTO notes VALUES (1, 'a'), (2, 'forget-me')")
	p.configure(p.URL(), "targets: {raw: {type: envelope, path: 'gs://"+bucket+"/raw', credentials: '${KEY}'}}\n")
	p.Env = append(p.Env, "STORAGE_EMULATOR_HOST="+gcs.Get(t).Endpoint, "KEY="+gcs.Get(t).WrongCredentials(t))
	drive.Contains(t, p.Run(1, "sync").Stderr, "target raw", "credentials")
	p.Env[len(p.Env)-1] = "KEY=" + gcs.Get(t).Credentials
	p.Exec("UPDATE notes SET v = 'b' WHERE id = 1", "DELETE FROM notes WHERE id = 2")
	p.Run(0, "sync")
	p.Run(0, "erase", "erp", "notes", "--key", "2")
	for name, content := range gcs.Get(t).Objects(t, bucket) {
		if !strings.HasSuffix(name, ".parquet") && !strings.HasSuffix(name, ".json") {
			t.Errorf("%s is left over", name)
		}
		drive.Must(t, os.MkdirAll(filepath.Join(p.Dir, filepath.Dir(name)), 0o755))
		p.Write(name, string(content))
	}
	p.wantChanges("notes", `u {"id":1,"v":"a"} {"id":1,"v":"b"}`, `d {"id":2,"v":null} NULL`)
	p.wantNowhere("notes", "forget-me")
}
