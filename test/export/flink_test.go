package export

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// keys are a job's, whose values are of any of JSON's types.
type keys map[string]any

// flinkJob is a job of flink-cdc-multi, whose id is erp and whose files go to ods, offsets and status.
type flinkJob struct {
	*drive.Project
	t *testing.T
	// job is outside the project's directory, since it has the password.
	job  string
	keys keys
}

func newFlinkJob(t *testing.T, p *drive.Project, source keys) *flinkJob {
	t.Helper()
	made := &flinkJob{Project: p, t: t, job: filepath.Join(t.TempDir(), "job.json"), keys: keys{
		"source.id": "erp", "source.username": rig.MySQLUser, "source.password": rig.MySQLPassword,
		"sink.path": "ods", "offset.store.path": "offsets", "status.store.path": "status",
	}}
	made.set(source)
	return made
}

func (p *flinkJob) set(more keys) {
	p.t.Helper()
	maps.Copy(p.keys, more)
	text, err := json.MarshalIndent(p.keys, "", "  ")
	drive.Must(p.t, err)
	drive.Must(p.t, os.WriteFile(p.job, text, 0o600))
}

func (p *flinkJob) run(code int, args ...string) drive.Result {
	p.t.Helper()
	return p.Run(code, append(args, "--config", p.job)...)
}

func (p *flinkJob) offset() string { return p.Read("offsets/erp_offset.txt") }

func (p *flinkJob) leaveOffset(text string) {
	p.t.Helper()
	drive.Must(p.t, os.MkdirAll(filepath.Join(p.Dir, "offsets"), 0o755))
	p.Write("offsets/erp_offset.txt", text)
}

// leave has DuckDB write a file as the earlier job would have named it.
func (p *flinkJob) leave(directory, name, query string) {
	p.t.Helper()
	folder := filepath.Join(p.Dir, "ods", directory, "dt=2025-03-01")
	drive.Must(p.t, os.MkdirAll(folder, 0o755))
	rig.DuckDB(p.t, "SELECT 1", "COPY ("+query+") TO '"+filepath.Join(folder, name)+"' (FORMAT parquet, COMPRESSION uncompressed)")
}

func (p *flinkJob) pattern(directory string) string {
	return "'" + filepath.Join(p.Dir, "ods", directory, "dt=*", "part-*") + "'"
}

func (p *flinkJob) files(directory string) string {
	return "read_parquet(" + p.pattern(directory) + ", union_by_name = true)"
}

func (p *flinkJob) want(query string, want ...string) {
	p.t.Helper()
	drive.Answers(p.t, query, want...)
}

// wantColumns compares each file's names and Parquet types, in which ! marks a required column.
func (p *flinkJob) wantColumns(directory, want string) {
	p.t.Helper()
	p.want("SELECT DISTINCT string_agg(name || ' ' || if(converted_type = 'UTF8', 'string', type) || if(repetition_type = 'REQUIRED', '!', ''), ', ' ORDER BY column_id)"+
		" FROM parquet_schema("+p.pattern(directory)+") WHERE type IS NOT NULL GROUP BY file_name", want)
}
