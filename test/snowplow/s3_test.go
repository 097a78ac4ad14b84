package snowplow

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// front stands before moto, and notes the requests for the archive.
type front struct {
	mu       sync.Mutex
	requests []string
	// cuts is how many more replies with a file break off.
	cuts int
}

func (s *site) behindFront(cuts int) *front {
	f := &front{cuts: cuts}
	target, err := url.Parse(s.aws.Endpoint)
	drive.Must(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval, proxy.ErrorLog = -1, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(reply *http.Response) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		switch u := reply.Request.URL; {
		case strings.Contains(u.Path, "/enriched/"):
			_, file, _ := strings.Cut(u.Path, "run=")
			if f.requests = append(f.requests, reply.Request.Method+" run="+file); f.cuts > 0 {
				f.cuts--
				reply.Body = io.NopCloser(io.MultiReader(io.LimitReader(reply.Body, 10), iotest.ErrReader(io.ErrUnexpectedEOF)))
			}
		case strings.HasPrefix(u.Query().Get("prefix"), "enriched"):
			f.requests = append(f.requests, "LIST "+strings.TrimPrefix(u.Query().Get("prefix"), "enriched/archive/"))
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	s.t.Cleanup(server.Close)
	s.Env = append(s.Env, "AWS_ENDPOINT_URL="+server.URL)
	return f
}

// since returns the requests since the last call.
func (f *front) since() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests := strings.Join(f.requests, ", ")
	f.requests = nil
	return requests
}

func TestArchiveOnS3(t *testing.T) {
	t.Parallel()
	s := onS3(t, moto.Get(t))
	f := s.behindFront(1)
	s.run(tuesday, s.numbered(1, 2)...)
	s.put(tuesday+"a b+c&d%20é", s.numbered(3, 3)...)
	s.put(strings.TrimSuffix(tuesday, "/") + "_$folder$")
	s.put(monday+"part-00000", s.numbered(4, 5)...)
	s.upload("enriched/archive-old/"+monday+"_SUCCESS", nil)
	s.Run(0, "sync").Prints("3 changes")
	drive.Equal(t, "requests", f.since(), "LIST run=, LIST "+monday+", LIST "+tuesday+
		strings.Repeat(", GET "+tuesday+"a b+c&d%20é", 2)+", GET "+tuesday+"part-00000.gz")

	s.put(monday + "_SUCCESS")
	s.Run(0, "sync").Prints("2 changes")
	f.since()
	s.Run(0, "sync").Prints("nothing new")
	drive.Equal(t, "requests while both are watched", f.since(), "LIST "+tuesday+", LIST "+monday+", LIST run=")
	s.wantOnce(5)

	s.url = "snowplow+s3://no-such-bucket"
	s.configure()
	s.Run(1, "sync").Says("no-such-bucket", "check the source's url")
}

func TestStartGetsPastRunsInGlacier(t *testing.T) {
	t.Parallel()
	s := onS3(t, moto.Get(t))
	s.put(monday + "_SUCCESS")
	_, err := s.aws.S3().PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: &s.bucket, Key: new("enriched/archive/" + monday + "part-0"), Body: strings.NewReader(s.Line("0")), StorageClass: types.StorageClassGlacier,
	})
	drive.Must(t, err)
	s.run(tuesday, s.numbered(1, 2)...)
	s.Run(1, "sync").Says(monday+"part-0", "Glacier", "start")
	s.configure("start: 2024-04-02T05:00:00Z")
	s.Run(0, "sync")
	s.wantOnce(2)
}

// At full size there are more of each than one listing has.
func TestManyFoldersAndFiles(t *testing.T) {
	t.Parallel()
	many := 20
	if suite.Full() {
		many = 1050
	}
	s := onS3(t, moto.Get(t))
	f := s.behindFront(0)
	for i := 1; i <= many; i++ {
		at := time.Unix(1.7e9+int64(i), 0).UTC()
		s.put(at.Format("run=2006-01-02-15-04-05/part"), s.numbered(i, i)...)
		s.put(monday+at.Format("part-150405"), s.numbered(many+i, many+i)...)
	}
	time.Sleep(2 * time.Second)
	s.configure("settle: 1s", "window: 30s")
	for !s.Run(0, "capture", "--json").Report().CaughtUp {
		continue
	}
	s.Run(0, "sync")
	f.since()
	s.Run(0, "sync").Prints("nothing new")
	drive.Equal(t, "listings of folders in an idle run", strings.Count(f.since()+",", "LIST run=,"), 1)
	s.wantOnce(2 * many)
}

func TestKilledAndOverlappingRunsLoseAndRepeatNothing(t *testing.T) {
	const each, rounds = 8000, 8
	s := inDirectory(t)
	s.configure("window: 5ms")
	for round := range rounds {
		folder := time.Unix(1.7e9-int64(round), 0).UTC().Format("run=2006-01-02-15-04-05/")
		s.run(folder, s.numbered(round*each+1, (round+1)*each)...)
		running := []*drive.Process{s.Start("sync", "--follow", "--interval", "1ms"), s.Start("sync", "--follow", "--interval", "1ms")}
		drive.Await(t, "a commit from "+folder, func() bool {
			offset, _ := os.ReadFile(s.Lake.Dir + "/_freshet/erp/offset.json") // There is none at first.
			return strings.Contains(string(offset), folder)
		})
		for _, p := range running {
			p.Signal(os.Kill)
			drive.Equal(t, "the run's end", p.Ended(), "signal: killed")
		}
	}
	s.configure()
	s.Run(0, "sync")
	s.wantOnce(each * rounds)
}
