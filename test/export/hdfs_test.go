package export

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// Hadoop's own client brings the config and takes the results.
func TestConfigLakeAndExportsOnHDFS(t *testing.T) {
	p, server := onMySQL(t), hdfs.Get(t)
	dir := server.NewDirectory(t)
	p.Write("core-site.xml", string(rig.HadoopSite(map[string]string{"fs.defaultFS": "hdfs://" + server.Addr})))
	p.Env = append(p.Env, "HADOOP_CONF_DIR="+p.Dir, "HADOOP_USER_NAME="+rig.HDFSUser)
	p.Write("job.yaml", p.Config("hdfs://"+server.Addr+dir+"/lake", p.Server.Addr())+
		fmt.Sprintf("targets:\n  raw: {type: envelope, path: 'hdfs://%s/raw'}\n  lines: {type: ndjson, path: 'hdfs://%[1]s/lines'}\n", dir))
	server.Shell(t, "-put", filepath.Join(p.Dir, "job.yaml"), dir)
	run := func(args ...string) { p.Run(0, append(args, "-c", "hdfs://"+dir+"/job.yaml")...) }

	p.Exec("CREATE TABLE notes (id INT PRIMARY KEY, v TEXT)", "INSERT INTO notes VALUES (1, 'a'), (2, 'forget-me')")
	run("sync")
	p.Exec("UPDATE notes SET v = 'b' WHERE id = 1", "DELETE FROM notes WHERE id = 2")
	run("sync")
	run("erase", "erp", "notes", "--key", "2")
	run("maintain")
	run("verify")
	run("status")

	server.Shell(t, "-get", dir+"/lake", dir+"/raw", dir+"/lines", p.Dir)
	p.WantEqual()
	p.wantChanges("notes", `u {"id":1,"v":"a"} {"id":1,"v":"b"}`, `d {"id":2,"v":null} NULL`)
	p.wantNowhere("notes", "forget-me")
	lines := "read_json('" + filepath.Join(p.Dir, "lines", p.Directory("notes"), "run=*", "*.ndjson.gz") + "', hive_partitioning = false)"
	p.want("SELECT _op, v FROM "+lines+" WHERE id = 1 ORDER BY _seq", "r a", "u b")
	left, err := filepath.Glob(filepath.Join(p.Dir, "*", "_freshet", ".local", "changes", "*"))
	drive.Must(t, err)
	drive.Equal(t, "temporary directories left", len(left), 0)
}
