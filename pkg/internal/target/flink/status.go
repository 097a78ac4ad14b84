package flink

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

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
