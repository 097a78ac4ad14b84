package iceberg

import (
	"bytes"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
)

// mostSnapshots bounds the metadata of a table that is never maintained.
const mostSnapshots = 100

// commit makes the pass's files, columns and state the table's, all at once.
func (r *run) commit(ctx context.Context) error {
	c, p := r.current, r.pass
	next, err := r.successor(c)
	if err != nil {
		return err
	}
	if c.metadata == nil || !r.shape.is(next.schema()) {
		next.evolve(r.shape.schema())
	}
	if p.Whole || len(p.Written) > 0 {
		s, err := r.snapshot(ctx, next)
		if err != nil {
			return err
		}
		next.advance(s)
	}
	if p.Next.Snapshot = next.CurrentSnapshotID; c.metadata != nil {
		expired := c.expirable(time.Now())
		expired = expired[:max(0, len(expired)-(mostSnapshots-2))]
		if p.Next.Erasures != c.Erasures {
			// Any of them may have an erased row, tagged or not.
			expired = nil
			for _, s := range c.metadata.Snapshots {
				expired = append(expired, s.ID)
			}
		}
		next.expire(expired)
	}
	return r.publish(ctx, c, next, p.Next)
}

// snapshot writes the manifests and their list, on top of the current one.
func (r *run) snapshot(ctx context.Context, base *metadata) (_ *snapshot, err error) {
	schema := base.schema()
	s := &snapshot{ID: 1 + rand.Int64N(math.MaxInt64), SequenceNumber: base.LastSequenceNumber + 1, SchemaID: &schema.ID}
	var manifests []iceberg.ManifestFile
	if parent := base.current(); parent != nil {
		if s.ParentID = &parent.ID; !r.pass.Whole {
			if manifests, err = r.manifests(ctx, parent); err != nil {
				return nil, err
			}
		}
	}
	operation := "overwrite"
	if s.ParentID == nil || !r.pass.Whole && !r.shape.keyed() {
		operation = "append"
	}
	for _, content := range []iceberg.ManifestContent{iceberg.ManifestContentData, iceberg.ManifestContentDeletes} {
		files := slices.DeleteFunc(slices.Clone(r.pass.Written), func(f written) bool { return f.Deletes != (content == iceberg.ManifestContentDeletes) })
		if len(files) == 0 {
			continue
		}
		manifest, err := r.manifest(ctx, s.ID, schema, content, files)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	key := r.newKey(r.current, "metadata/", ".list.avro")
	err = r.put(ctx, key, func(out io.Writer) error {
		return iceberg.WriteManifestList(formatVersion, out, s.ID, s.ParentID, &s.SequenceNumber, 0, manifests)
	})
	s.ManifestList, s.Summary = r.lake+key, totals(manifests)
	s.Summary[operationKey] = operation
	return s, err
}

func (r *run) manifest(ctx context.Context, snapshot int64, schema *iceberg.Schema, content iceberg.ManifestContent, files []written) (iceberg.ManifestFile, error) {
	var body bytes.Buffer
	w, err := iceberg.NewManifestWriter(formatVersion, &body, *iceberg.UnpartitionedSpec, schema, snapshot, iceberg.WithManifestWriterContent(content))
	if err != nil {
		return nil, err
	}
	kind, key := iceberg.EntryContentData, []int(nil)
	if content == iceberg.ManifestContentDeletes {
		kind = iceberg.EntryContentEqDeletes
		for _, c := range r.shape.key() {
			key = append(key, c.ID)
		}
	}
	for _, f := range files {
		file, err := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, kind, r.lake+f.Key, iceberg.ParquetFile, nil, nil, nil, f.Rows, f.Bytes)
		if err != nil {
			return nil, err
		} else if f.Deletes {
			file.EqualityFieldIDs(key)
		}
		if err := w.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot, nil, nil, file.Build())); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	name := r.newKey(r.current, "metadata/", ".avro")
	manifest, err := w.ToManifestFile(r.lake+name, int64(body.Len()))
	if err != nil {
		return nil, err
	}
	return manifest, r.put(ctx, name, func(out io.Writer) error {
		_, err := body.WriteTo(out)
		return err
	})
}

func (m *mirror) manifests(ctx context.Context, s *snapshot) ([]iceberg.ManifestFile, error) {
	body, err := m.get(ctx, s.ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(body))
	if err != nil {
		return nil, m.damaged(s.ManifestList, err.Error())
	}
	return manifests, nil
}

// totals are what planners estimate by.
func totals(manifests []iceberg.ManifestFile) iceberg.Properties {
	sums := map[string]int64{"total-records": 0, "total-data-files": 0, "total-equality-deletes": 0, "total-position-deletes": 0, "total-delete-files": 0}
	for _, manifest := range manifests {
		rows, files := "total-records", "total-data-files"
		if manifest.ManifestContent() == iceberg.ManifestContentDeletes {
			rows, files = "total-equality-deletes", "total-delete-files"
		}
		sums[rows] += manifest.AddedRows() + manifest.ExistingRows()
		sums[files] += int64(manifest.AddedDataFiles() + manifest.ExistingDataFiles())
	}
	properties := iceberg.Properties{}
	for name, sum := range sums {
		properties[name] = strconv.FormatInt(sum, 10)
	}
	return properties
}
