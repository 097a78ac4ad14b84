package export

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// takeOverAt has a job whose config and files are all under a root go on after a DDL stop.
// Both functions move whole directories, by a client that is not Freshet's.
func (p *flinkJob) takeOverAt(root string, upload func(), download func() string) {
	p.t.Helper()
	p.set(keys{"sink.path": root + "/ods/", "offset.store.path": root + "/offsets", "status.store.path": root + "/status"})
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "ALTER TABLE orders ADD paid INT")
	p.leaveStatement("erp_"+p.Database+"_ddl", "part-old-0", "ALTER TABLE orders ADD paid INT", p.head())
	p.Exec("INSERT INTO orders (id) VALUES (1)")
	left := p.head()
	p.leaveOffset(left)
	p.Exec("INSERT INTO orders (id) VALUES (2)")
	upload()
	p.Run(0, "sync", "-c", root+"/job.json")
	p.Run(0, "sync", "-c", root+"/job.json")
	p.Dir = download()
	p.wantChanges(p.Directory("orders"), "CREATE 1", "CREATE 2")
	drive.Equal(p.t, "the offset has moved", p.offset() != left, true)
	status, _ := filepath.Glob(filepath.Join(p.Dir, "status", "dt=*", "*.json"))
	drive.Equal(p.t, "status files", len(status), 1)
}

func TestFlinkOnS3(t *testing.T) {
	p, aws := jobOnMySQL(t), moto.Get(t)
	bucket := aws.NewBucket(t)
	p.Env = append(p.Env, aws.Env()...)
	p.takeOverAt("s3a://"+bucket, func() {
		paths, _ := filepath.Glob(filepath.Join(p.Dir, "ods", "*", "*", "*"))
		for _, path := range append(paths, p.job, filepath.Join(p.Dir, "offsets", "erp_offset.txt")) {
			file, err := os.Open(path)
			drive.Must(t, err)
			key := strings.TrimPrefix(strings.TrimPrefix(path, p.Dir+"/"), filepath.Dir(p.job)+"/")
			_, err = aws.S3().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: file})
			drive.Must(t, err)
			drive.Must(t, file.Close())
		}
	}, func() string {
		local := aws.Download(t, bucket, "")
		drive.Must(t, os.Remove(filepath.Join(local, "job.json")))
		return local
	})
}

func TestFlinkOnHDFS(t *testing.T) {
	p, server := jobOnMySQL(t), hdfs.Get(t)
	dir := server.NewDirectory(t)
	p.Env = append(p.Env, "HADOOP_CONF_DIR="+t.TempDir(), "HADOOP_USER_NAME="+rig.HDFSUser)
	p.takeOverAt("hdfs://"+server.Addr+dir, func() {
		server.Shell(t, "-put", p.job, filepath.Join(p.Dir, "ods"), filepath.Join(p.Dir, "offsets"), dir)
		server.Shell(t, "-chown", "-R", rig.HDFSUser, dir)
	}, func() string {
		local := t.TempDir()
		server.Shell(t, "-get", dir+"/ods", dir+"/offsets", dir+"/status", local)
		return local
	})
}
