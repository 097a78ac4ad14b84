package iceberg

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/table"
)

// foreign has all that another engine may add to a table of version 2. Its times lie in the future.
const foreign = `{"format-version":2,"table-uuid":"3f0e6c1a-52b7-4d19-8a44-0c9d7be2a651","location":"s3://b/t",
"last-sequence-number":3,"last-updated-ms":9000000000003,"last-column-id":2,"current-schema-id":4,
"schemas":[{"type":"struct","schema-id":4,"identifier-field-ids":[1],"fields":[
	{"id":1,"name":"id","required":true,"type":"long","doc":"the key"},{"id":2,"name":"v","required":false,"type":"decimal(9, 2)"}]}],
"partition-specs":[{"spec-id":0,"fields":[]},{"spec-id":1,"fields":[{"source-id":1,"field-id":1000,"name":"b","transform":"bucket[4]"}]}],
"default-spec-id":0,"last-partition-id":1000,"default-sort-order-id":1,
"sort-orders":[{"order-id":1,"fields":[{"source-id":2,"transform":"identity","direction":"desc","null-order":"nulls-last"}]}],
"properties":{"owner":"x","write.metadata.previous-versions-max":"2"},"current-snapshot-id":9007199254740993,
"snapshots":[
	{"snapshot-id":1,"sequence-number":1,"timestamp-ms":9000000000001,"manifest-list":"l1","summary":{"operation":"append"},"schema-id":4},
	{"snapshot-id":2,"parent-snapshot-id":1,"sequence-number":2,"timestamp-ms":9000000000002,"manifest-list":"l2","summary":{"operation":"delete"}},
	{"snapshot-id":9007199254740993,"parent-snapshot-id":2,"sequence-number":3,"timestamp-ms":9000000000003,"manifest-list":"l3","summary":{"operation":"replace","by":"x"}}],
"refs":{"main":{"snapshot-id":9007199254740993,"type":"branch","min-snapshots-to-keep":5,"max-snapshot-age-ms":6},
	"one":{"snapshot-id":1,"type":"tag","max-ref-age-ms":7},"two":{"snapshot-id":2,"type":"tag"}},
"snapshot-log":[{"snapshot-id":1,"timestamp-ms":9000000000001},{"snapshot-id":2,"timestamp-ms":9000000000002},{"snapshot-id":9007199254740993,"timestamp-ms":9000000000003}],
"metadata-log":[{"metadata-file":"m1","timestamp-ms":9000000000001},{"metadata-file":"m2","timestamp-ms":9000000000002}],
"statistics":[{"snapshot-id":2,"statistics-path":"s2","file-size-in-bytes":9,"file-footer-size-in-bytes":8,"key-metadata":"a2V5",
	"blob-metadata":[{"type":"apache-datasketches-theta-v1","snapshot-id":2,"sequence-number":2,"fields":[1],"properties":{"ndv":"3"}}]}],
"partition-statistics":[{"snapshot-id":1,"statistics-path":"p1","file-size-in-bytes":9}]}`

func sure[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func libraryReads(t *testing.T, m *metadata) ice.Metadata {
	t.Helper()
	return sure(ice.ParseMetadataBytes(sure(json.Marshal(m))(t)))(t)
}

func TestACommitKeepsWhatOtherEnginesHaveAdded(t *testing.T) {
	base := sure(parseMetadata([]byte(foreign)))(t)
	next := sure(base.successor("m3"))(t)
	next.evolve(iceberg.NewSchema(0, append(base.schema().Fields(), iceberg.NestedField{ID: 3, Name: "w", Type: iceberg.StringType{}})...))
	next.advance(&snapshot{ID: 4, SequenceNumber: 4, ManifestList: "l4", Summary: map[string]string{operationKey: "append"}})
	next.expire([]int64{2, 4})

	want := sure(json.Marshal(sure(ice.ParseMetadataString(foreign))(t)))(t)
	if got := sure(json.Marshal(libraryReads(t, base)))(t); string(got) != string(want) {
		t.Errorf("the base is written as\n%s\nwant\n%s", got, want)
	}
	got := libraryReads(t, next)
	if got.CurrentSchema().ID != 5 || got.LastColumnID() != 3 || got.LastSequenceNumber() != 4 || got.CurrentSnapshot().TimestampMs != base.LastUpdatedMs {
		t.Errorf("got the schema %v and the snapshot %v", got.CurrentSchema(), got.CurrentSnapshot())
	}
	if main := got.Ref(); main.SnapshotID != 4 || *main.MinSnapshotsToKeep != 5 || len(next.Refs) != 2 || len(got.Snapshots()) != 3 {
		t.Errorf("got the refs %+v and %d snapshots", next.Refs, len(got.Snapshots()))
	}
	if log := slices.Collect(got.SnapshotLogs()); len(log) != 2 || log[0].SnapshotID != base.CurrentSnapshotID {
		t.Errorf("the log %v does not begin after the gap", log)
	}
	if files := slices.Collect(got.PreviousFiles()); len(files) != 2 || files[1].MetadataFile != "m3" || len(next.Statistics) != 0 || len(next.PartitionStatistics) != 1 {
		t.Errorf("got the earlier files %v, and the statistics %v and %v", files, next.Statistics, next.PartitionStatistics)
	}
}

func TestMetadataThatCannotBeBuiltOnIsRefused(t *testing.T) {
	for from, to := range map[string]string{
		`"format-version":2`: `"format-version":3`, `"default-spec-id":0`: `"default-spec-id":1`,
		`"current-schema-id":4`: `"current-schema-id":5`, `"current-snapshot-id":9`: `"current-snapshot-id":8`,
		`"schemas":[`: `"schemas":[null,`, `"snapshots":[`: `"snapshots":[null,`, `{`: `[`,
	} {
		m, err := parseMetadata([]byte(strings.Replace(foreign, from, to, 1)))
		if err == nil {
			_, err = m.successor("m3")
		}
		if err == nil {
			t.Errorf("%s was taken", to)
		}
	}
}

// FuzzMetadata takes any file. One that is accepted can be built on, and its successor is read back as it was written.
func FuzzMetadata(f *testing.F) {
	f.Add([]byte(foreign))
	f.Fuzz(func(t *testing.T, body []byte) {
		base, err := parseMetadata(body)
		if err != nil {
			return
		}
		next, err := base.successor("m")
		if err != nil {
			return
		}
		next.evolve(iceberg.NewSchema(0, base.schema().Fields()...))
		next.advance(&snapshot{ID: 4})
		next.expire([]int64{1, 4, base.CurrentSnapshotID})
		written := sure(json.Marshal(next))(t)
		if again := sure(parseMetadata(written))(t); again.CurrentSnapshotID != 4 || !again.schema().Equals(next.schema()) {
			t.Fatalf("%s was read back as %+v", written, again)
		}
	})
}
