package flink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// place is one in MySQL's binlog. The zero place is none.
type place struct {
	file   string
	offset int64
}

func parsePlace(text string) (p place) {
	file, digits, _ := strings.Cut(text, ",")
	p.offset, _ = strconv.ParseInt(digits, 10, 64)
	p.file = file
	return p
}

func (p place) String() string { return p.file + "," + strconv.FormatInt(p.offset, 10) }

// before is false for places in logs of different names, which have no order.
func (p place) before(other place) bool {
	if p.file == other.file {
		return p.offset < other.offset
	}
	split := func(file string) (string, int64) {
		dot := strings.LastIndexByte(file, '.') + 1
		number, _ := strconv.ParseInt(file[dot:], 10, 64)
		return file[:dot], number
	}
	base, number := split(p.file)
	otherBase, otherNumber := split(other.file)
	return base == otherBase && number < otherNumber
}

// decimalLSN is empty for what is not X/Y.
func decimalLSN(text string) string {
	var high, low uint64
	if _, err := fmt.Sscanf(text, "%X/%X", &high, &low); err != nil {
		return ""
	}
	return strconv.FormatUint(high<<32|low, 10)
}

// owes reports whether a table has rows from before the lake's position that are not published.
func (r *run) owes(t *table.Table) bool {
	return r.config.Selects(t.Database, t.Table) && (t.Stopped() || t.State == table.Waiting || r.SnapshotRows && len(t.Snapshots) > 0)
}

// offsetText is empty if the lake's position is ahead of the published rows, or if there is none.
func (r *run) offsetText() string {
	position := r.offset.Position
	// The earlier job reads an XA transaction's rows where it is prepared, and the lake gets them when it commits.
	var cursor struct{ Prepared map[string]json.RawMessage }
	if json.Unmarshal(position.Cursor, &cursor) != nil || len(cursor.Prepared) > 0 || slices.ContainsFunc(r.offset.Tables, r.owes) {
		return ""
	}
	// A first run may have had no time to list the tables, whose snapshots are then still to come.
	if len(r.offset.Tables) == 0 {
		return ""
	}
	switch r.source.URL.Scheme {
	case config.MongoDB:
		return strconv.FormatInt(position.Time.UnixMilli(), 10)
	case config.PostgreSQL:
		return decimalLSN(position.Text)
	}
	return position.Text
}

func (r *run) writeOffset(ctx context.Context) error {
	text := r.offsetText()
	if r.OffsetFile == "" || text == "" {
		return nil
	}
	folder, name := splitLocation(r.OffsetFile)
	if err := r.replace(ctx, folder, name, []byte(text)); err != nil {
		return fmt.Errorf("write the offset file: %w", err)
	}
	return nil
}

func splitLocation(file string) (folder, name string) {
	if !strings.Contains(file, "://") {
		return filepath.Dir(file), filepath.Base(file)
	}
	slash := strings.LastIndexByte(file, '/')
	return file[:slash], file[slash+1:]
}

// replace writes a small file, unless it has that content. A late run may put back an earlier offset, which is safe.
func (r *run) replace(ctx context.Context, folder, key string, body []byte) error {
	s, err := r.open(ctx, folder)
	if err != nil {
		return err
	}
	old, version, err := s.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		version = store.Absent
	} else if err != nil || string(old) == string(body) {
		return err
	}
	if _, err = s.Put(ctx, key, body, version); errors.Is(err, store.ErrConflict) {
		return lake.ErrSuperseded
	}
	return err
}

// status is the status file.
type status struct {
	JobID          string `json:"job_id"`
	JobName        string `json:"job_name"`
	RecordCount    int64  `json:"record_count"`
	LastEvent      int64  `json:"last_event_timestamp"`
	LastCheckpoint int64  `json:"last_checkpoint_timestamp"`
}

// writeStatus treats the cursor's whole life as one run of the earlier job's: a file for each of Freshet's would be thousands a day.
func (r *run) writeStatus(ctx context.Context) error {
	if r.StatusPath == "" || len(r.cursor.Tables) == 0 {
		return nil
	}
	id, began, last := uuidOf(r.cursor.ID), time.Now(), r.offset.Position.Time
	s := status{JobID: strings.ReplaceAll(id, "-", ""), JobName: r.JobName, LastCheckpoint: began.UnixMilli()}
	for _, t := range r.offset.All() {
		if len(t.Versions) > 0 && t.Versions[0].Since.Before(began) {
			began = t.Versions[0].Since
		}
		if r.config.Selects(t.Database, t.Table) {
			s.RecordCount += t.Totals.SnapshotRows + t.Totals.Inserts + t.Totals.Updates + t.Totals.Deletes
		}
	}
	if last.IsZero() {
		last = r.offset.Committed
	}
	s.LastEvent = last.UnixMilli()
	body, err := json.Marshal(s)
	if err == nil {
		err = r.replace(ctx, r.StatusPath, "dt="+began.UTC().Format(time.DateOnly)+"/"+id+".json", body)
	}
	if err != nil {
		return fmt.Errorf("write the status file: %w", err)
	}
	return nil
}
