package iceberg

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

const (
	formatVersion = 2
	mainBranch    = "main"
	// previousVersionsKey is the table property that bounds the log of earlier metadata files.
	previousVersionsKey, previousVersions = "write.metadata.previous-versions-max", 10
)

// metadata is a table's metadata file, with every field of format version 2, so that what other engines add survives.
//
// iceberg-go has this in its package table, whose initialiser takes longer than
// all the rest of an idle run, in every command. The tests read these files with it.
type metadata struct {
	FormatVersion      int               `json:"format-version"`
	UUID               string            `json:"table-uuid"`
	Location           string            `json:"location"`
	LastSequenceNumber int64             `json:"last-sequence-number"`
	LastUpdatedMs      int64             `json:"last-updated-ms"`
	LastColumnID       int               `json:"last-column-id"`
	Schemas            []*iceberg.Schema `json:"schemas"`
	CurrentSchemaID    int               `json:"current-schema-id"`

	PartitionSpecs     json.RawMessage `json:"partition-specs"`
	DefaultSpecID      int             `json:"default-spec-id"`
	LastPartitionID    int             `json:"last-partition-id"`
	SortOrders         json.RawMessage `json:"sort-orders"`
	DefaultSortOrderID int             `json:"default-sort-order-id"`

	Properties          map[string]string `json:"properties"`
	CurrentSnapshotID   int64             `json:"current-snapshot-id"`
	Snapshots           []*snapshot       `json:"snapshots"`
	Refs                map[string]ref    `json:"refs"`
	SnapshotLog         []logEntry        `json:"snapshot-log,omitempty"`
	MetadataLog         []logEntry        `json:"metadata-log,omitempty"`
	Statistics          []statistics      `json:"statistics,omitempty"`
	PartitionStatistics []statistics      `json:"partition-statistics,omitempty"`
}

type snapshot struct {
	ID             int64             `json:"snapshot-id"`
	ParentID       *int64            `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number"`
	TimestampMs    int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	Summary        map[string]string `json:"summary,omitempty"`
	SchemaID       *int              `json:"schema-id,omitempty"`
}

// operationKey is the entry of a summary that says what kind of commit it was.
const operationKey = "operation"

// ref is a branch or a tag.
type ref struct {
	SnapshotID         int64           `json:"snapshot-id"`
	Type               string          `json:"type"`
	MinSnapshotsToKeep json.RawMessage `json:"min-snapshots-to-keep,omitempty"`
	MaxSnapshotAgeMs   json.RawMessage `json:"max-snapshot-age-ms,omitempty"`
	MaxRefAgeMs        json.RawMessage `json:"max-ref-age-ms,omitempty"`
}

// logEntry names a snapshot or a metadata file.
type logEntry struct {
	TimestampMs  int64  `json:"timestamp-ms"`
	SnapshotID   *int64 `json:"snapshot-id,omitempty"`
	MetadataFile string `json:"metadata-file,omitempty"`
}

// statistics is a file that another engine has computed for a snapshot.
type statistics struct {
	SnapshotID  int64           `json:"snapshot-id"`
	Path        string          `json:"statistics-path"`
	Bytes       int64           `json:"file-size-in-bytes"`
	FooterBytes json.RawMessage `json:"file-footer-size-in-bytes,omitempty"`
	KeyMetadata json.RawMessage `json:"key-metadata,omitempty"`
	Blobs       json.RawMessage `json:"blob-metadata,omitempty"`
}

// newMetadata is that of an unpartitioned, unsorted table. It has yet to be given a schema and a snapshot.
func newMetadata(location string) *metadata {
	return &metadata{
		FormatVersion: formatVersion, UUID: uuid.NewString(), Location: location, LastUpdatedMs: time.Now().UnixMilli(),
		PartitionSpecs: json.RawMessage(`[{"spec-id":0,"fields":[]}]`), LastPartitionID: iceberg.PartitionDataIDStart - 1,
		SortOrders: json.RawMessage(`[{"order-id":0,"fields":[]}]`),
		Properties: map[string]string{previousVersionsKey: strconv.Itoa(previousVersions)}, Refs: map[string]ref{},
	}
}

func parseMetadata(body []byte) (*metadata, error) {
	const none = -1
	m := &metadata{CurrentSnapshotID: none}
	switch err := json.Unmarshal(body, m); {
	case err != nil:
		return nil, err
	case slices.Contains(m.Schemas, nil), slices.Contains(m.Snapshots, nil), m.schema() == nil, m.CurrentSnapshotID != none && m.current() == nil:
		return nil, errors.New("it lacks a schema or a snapshot that it names")
	}
	return m, nil
}

// schema returns the current one, or nil.
func (m *metadata) schema() *iceberg.Schema {
	if i := slices.IndexFunc(m.Schemas, func(s *iceberg.Schema) bool { return s.ID == m.CurrentSchemaID }); i >= 0 {
		return m.Schemas[i]
	}
	return nil
}

// snapshot returns nil for one that has expired.
func (m *metadata) snapshot(id int64) *snapshot {
	if i := slices.IndexFunc(m.Snapshots, func(s *snapshot) bool { return s.ID == id }); i >= 0 {
		return m.Snapshots[i]
	}
	return nil
}

func (m *metadata) current() *snapshot { return m.snapshot(m.CurrentSnapshotID) }

// successor returns a copy to change, of the metadata at a location.
func (m *metadata) successor(location string) (*metadata, error) {
	if m.FormatVersion != formatVersion || m.DefaultSpecID != iceberg.UnpartitionedSpec.ID() {
		return nil, errors.New("its format version or partitioning has been changed")
	}
	next := *m
	next.Properties, next.Refs = map[string]string{}, map[string]ref{}
	maps.Copy(next.Properties, m.Properties)
	maps.Copy(next.Refs, m.Refs)
	next.Schemas, next.Snapshots, next.SnapshotLog = slices.Clone(m.Schemas), slices.Clone(m.Snapshots), slices.Clone(m.SnapshotLog)
	next.Statistics, next.PartitionStatistics = slices.Clone(m.Statistics), slices.Clone(m.PartitionStatistics)
	// Engines refuse logs that are out of order, which another writer's clock could bring about.
	next.LastUpdatedMs = max(m.LastUpdatedMs, time.Now().UnixMilli())
	keep, err := strconv.Atoi(m.Properties[previousVersionsKey])
	if err != nil {
		keep = previousVersions
	}
	log := append(slices.Clone(m.MetadataLog), logEntry{TimestampMs: m.LastUpdatedMs, MetadataFile: location})
	next.MetadataLog = log[max(0, len(log)-max(1, keep)):]
	return &next, nil
}

// evolve gives a schema the next ID, and makes it current.
func (m *metadata) evolve(schema *iceberg.Schema) {
	for _, earlier := range m.Schemas {
		schema.ID = max(schema.ID, earlier.ID+1)
	}
	m.Schemas, m.CurrentSchemaID, m.LastColumnID = append(m.Schemas, schema), schema.ID, max(m.LastColumnID, schema.HighestFieldID())
}

// advance dates a snapshot, and makes it current.
func (m *metadata) advance(s *snapshot) {
	m.LastUpdatedMs = max(m.LastUpdatedMs, time.Now().UnixMilli())
	s.TimestampMs = m.LastUpdatedMs
	m.Snapshots, m.CurrentSnapshotID, m.LastSequenceNumber = append(m.Snapshots, s), s.ID, s.SequenceNumber
	m.SnapshotLog = append(m.SnapshotLog, logEntry{TimestampMs: s.TimestampMs, SnapshotID: &s.ID})
	main := m.Refs[mainBranch]
	main.SnapshotID, main.Type = s.ID, "branch"
	m.Refs[mainBranch] = main
}

// expire removes snapshots, but never the current one, and all that names them.
func (m *metadata) expire(ids []int64) {
	m.Snapshots = slices.DeleteFunc(m.Snapshots, func(s *snapshot) bool { return s.ID != m.CurrentSnapshotID && slices.Contains(ids, s.ID) })
	maps.DeleteFunc(m.Refs, func(_ string, r ref) bool { return m.snapshot(r.SnapshotID) == nil })
	orphan := func(s statistics) bool { return m.snapshot(s.SnapshotID) == nil }
	m.Statistics, m.PartitionStatistics = slices.DeleteFunc(m.Statistics, orphan), slices.DeleteFunc(m.PartitionStatistics, orphan)
	// A gap in the log would send a query for that time to the snapshot before it.
	for i, entry := range slices.Backward(m.SnapshotLog) {
		if entry.SnapshotID == nil || m.snapshot(*entry.SnapshotID) == nil {
			m.SnapshotLog = m.SnapshotLog[i+1:]
			return
		}
	}
}
