package snowplow_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/suite"
)

func TestEachFinishedFolderIsTakenOnce(t *testing.T) {
	s := newSite(t, "")
	s.takes(0)
	s.warned("no run= folder")
	s.put(tuesday+"part-0", s.numbered(1, 2)...)
	s.takes(0)
	s.warned("set settle")

	s.run(wednesday, s.numbered(3, 4)...)
	s.put(wednesday+"deeper/part-1.gz", s.numbered(5, 5)...)
	for _, other := range []string{wednesday + ".part-0.crc", wednesday + "_temporary/0/part-0", wednesday + "_logs", "other/part-0", "other/_SUCCESS", "run=x_$folder$"} {
		s.put(other, s.numbered(99, 99)...)
	}
	s.put(tuesday + "deeper/_SUCCESS")
	s.takes(3)
	s.ahead = 48 * time.Hour
	s.takes(0)
	s.warned(tuesday)

	// One finishes late, and one sorts before all the others.
	s.put(tuesday + "_SUCCESS")
	s.run(monday, s.numbered(6, 7)...)
	s.takes(4)
	if report := s.capture(); report.Batches != 0 || !maps.Equal(s.requests, map[string]int{"folders": 1}) || s.warnings.Len() > 0 {
		t.Errorf("an idle run made %d commits and the requests %v, and said %q", report.Batches, s.requests, s.warnings.String())
	}
	s.wantOnce(7)
	s.want("SELECT _op, _ts, _position, dt FROM events WHERE event_id = '5'", "c 2024-04-03 05:00:00+00 "+wednesday+"deeper/part-1.gz 2024-04-03")
}

func TestFilesThatComeAfterTheMarkerAreTaken(t *testing.T) {
	s := newSite(t, "")
	s.put(monday + "_SUCCESS")
	s.takes(0)
	s.put(monday+"part-1", s.numbered(1, 2)...)
	s.takes(2)
	// A copy that is tried again brings the same file, and no run happens until long after.
	s.put(monday+"part-1", s.numbered(1, 2)...)
	s.put(monday+"part-0", s.numbered(3, 3)...)
	s.ahead = 48 * time.Hour
	s.takes(1)
	s.takes(0)
	s.wantOnce(3)
}

func TestSettleFinishesAFolderWithNoMarker(t *testing.T) {
	s := newSite(t, "settle: 15m")
	s.put(monday+"2024-04-01-4954-4955.gz", s.numbered(1, 2)...)
	s.run(tuesday, s.numbered(3, 3)...)
	s.must(os.Mkdir(filepath.Join(s.archive, wednesday), 0o755))
	s.takes(1)
	s.ahead = 16 * time.Minute
	s.takes(2)
	s.ahead = 48 * time.Hour
	s.takes(0)
	s.put(wednesday+"part-0", s.numbered(4, 4)...)
	s.takes(1)
	s.wantOnce(4)
}

func TestStartLeavesOutEarlierRunsUntilItIsMoved(t *testing.T) {
	s := newSite(t, "start: 2024-04-02T07:00:00+02:00")
	s.run(monday, s.numbered(1, 4)...)
	s.run(tuesday, s.numbered(5, 6)...)
	s.takes(2)
	s.settings = "start: earliest"
	s.takes(4)
	s.wantOnce(6)
}

func TestYearsOfFoldersCostAnIdleRunLittle(t *testing.T) {
	s, folders := newSite(t, ""), 3100
	if suite.Full() {
		folders = 5 * 365 * 48
	}
	random := rand.New(rand.NewPCG(1, 1))
	name := func(i int) string {
		return time.Unix(1.6e9+int64(i)*1800+random.Int64N(60), 0).UTC().Format("run=2006-01-02-15-04-05/")
	}
	for i := 1; i <= folders; i++ {
		s.run(name(i), s.numbered(i, i)...)
	}
	// More are abandoned than every run looks into.
	var abandoned []string
	for i := range 30 {
		abandoned = append(abandoned, name(folders+1+i))
		s.put(abandoned[i]+"part-0", s.numbered(folders+2+i, folders+2+i)...)
	}
	s.catchUp()
	s.catchUp()
	idle := func(want map[string]int) {
		t.Helper()
		report := s.capture()
		body, err := os.ReadFile(filepath.Join(s.lake.Dir, "_freshet/web/offset.json"))
		s.must(err)
		var offset struct{ Position json.RawMessage }
		s.must(json.Unmarshal(body, &offset))
		if report.Batches != 0 || !maps.Equal(s.requests, want) || len(offset.Position) > 8<<10 {
			t.Errorf("an idle run made %d commits and the requests %v, with a position of %d bytes", report.Batches, s.requests, len(offset.Position))
		}
		t.Logf("%d folders: requests %v, position %d bytes", folders, s.requests, len(offset.Position))
	}
	idle(map[string]int{"folders": 1, "list": 24 + 20})

	// The sweep finds these, though every run is cut short.
	s.run(name(-1), s.numbered(folders+1, folders+1)...)
	s.put(abandoned[0] + "_SUCCESS")
	s.ahead, s.settings = 61*time.Minute, "window: 1ms"
	s.catchUp()
	s.wantOnce(folders + 2)
	s.settings = ""
	idle(map[string]int{"folders": 1, "list": 20})

	// Another rule is applied to them all at once.
	s.settings = "settle: 1m"
	s.takes(29)
	s.wantOnce(folders + 31)
	schemas, _ := filepath.Glob(filepath.Join(s.lake.Dir, "_freshet/web/schemas/*"))
	for _, path := range schemas {
		stored, err := os.Stat(path)
		s.must(err)
		if t.Logf("schemas: %d bytes", stored.Size()); stored.Size() > int64(40<<10+8*folders) {
			t.Errorf("%s has %d bytes", path, stored.Size())
		}
	}
}
