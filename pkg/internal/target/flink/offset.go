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

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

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
