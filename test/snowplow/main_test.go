// Package snowplow tests the built binaries on archives of enriched events, in a directory and on moto's S3.
package snowplow

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	moto      = rig.SharedAWS()
	snowflake = rig.SharedSnowflake(moto)
)

func TestMain(m *testing.M) {
	defer moto.Close()
	defer snowflake.Close()
	m.Run()
}

const (
	events, badEvents = "erp_atomic__events", "erp_atomic__bad_events"
	monday, tuesday   = "run=2024-04-01-05-00-00/", "run=2024-04-02-05-00-00/"
)

// site is a project whose source erp is an archive.
type site struct {
	*drive.Project
	*rig.Snowplow
	t *testing.T
	// lake and url are as the config has them.
	lake, url string
	// aws and bucket are set if the archive and the lake are on S3.
	aws    *rig.AWS
	bucket string
}

func inDirectory(t *testing.T) *site {
	t.Parallel()
	s := &site{Project: drive.Bare(t), Snowplow: rig.NewSnowplow(t), t: t, lake: "lake", url: "snowplow+file://archive"}
	s.configure()
	return s
}

func onS3(t *testing.T, aws *rig.AWS) *site {
	s := &site{Project: drive.Bare(t), Snowplow: rig.NewSnowplow(t), t: t, aws: aws, bucket: aws.NewBucket(t)}
	s.lake, s.url, s.Env = "s3://"+s.bucket+"/ods", "snowplow+s3://"+s.bucket+"/enriched/archive", append(s.Env, aws.Env()...)
	s.configure()
	return s
}

// config takes lines of YAML under the source.
func (s *site) config(options ...string) string {
	return fmt.Sprintf("lake: %s\nsources:\n  erp:\n    url: %s\n    %s\n", s.lake, s.url, strings.Join(options, "\n    "))
}

func (s *site) configure(options ...string) { s.Write("freshet.yaml", s.config(options...)) }

func (s *site) upload(key string, body []byte) {
	s.t.Helper()
	_, err := s.aws.S3().PutObject(s.t.Context(), &s3.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(body)})
	drive.Must(s.t, err)
}

// put writes a file of the archive.
func (s *site) put(name string, lines ...string) {
	s.t.Helper()
	body := rig.SnowplowFile(s.t, name, lines...)
	if s.aws != nil {
		s.upload("enriched/archive/"+name, body)
		return
	}
	drive.Must(s.t, os.MkdirAll(filepath.Dir(filepath.Join(s.Dir, "archive", name)), 0o755))
	s.Write("archive/"+name, string(body))
}

// run writes a finished folder.
func (s *site) run(folder string, lines ...string) {
	s.t.Helper()
	s.put(folder+"part-00000.gz", lines...)
	s.put(folder + "_SUCCESS")
}

// numbered returns the events with the ids first to last.
func (s *site) numbered(first, last int) (lines []string) {
	for id := first; id <= last; id++ {
		lines = append(lines, s.Line(fmt.Sprint(id), "collector_tstamp", "2024-04-01 04:30:00.000"))
	}
	return lines
}

// want compares a query's rows, with spaces between values and commas between rows. It knows the logs as events and bad.
func (s *site) want(query, want string) {
	s.t.Helper()
	if s.aws != nil {
		s.Lake.Dir = s.aws.Download(s.t, s.bucket, "ods")
	}
	query = strings.NewReplacer("FROM events", "FROM "+s.Lake.Log(events), "FROM bad", "FROM "+s.Lake.Log(badEvents)).Replace(query)
	rows := rig.DuckDB(s.t, query).Lines()
	drive.Equal(s.t, query, strings.Join(rows, ", "), want)
}

// wantOnce fails the test unless the lake has each of the ids 1 to last once.
func (s *site) wantOnce(last int) {
	s.t.Helper()
	s.want("SELECT count(*), count(DISTINCT event_id), min(event_id::INT), max(event_id::INT) FROM events", fmt.Sprintf("%d %[1]d 1 %[1]d", last))
	s.Lake.Sound(s.t)
}
