package flink

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// take writes those of a manifest's files that come after the cursor, each table's in the order of _seq.
func (r *run) take(ctx context.Context, m *lake.Manifest) error {
	files := slices.DeleteFunc(slices.Clone(m.Files), func(f lake.File) bool { return f.Held || f.Rewritten })
	slices.SortFunc(files, func(a, b lake.File) int {
		return cmp.Or(cmp.Compare(a.Directory(), b.Directory()), cmp.Compare(a.MinSeq, b.MinSeq), cmp.Compare(a.Path, b.Path))
	})
	files = files[slices.IndexFunc(files, func(f lake.File) bool { return f.Path == r.cursor.Within })+1:]
	files = slices.DeleteFunc(files, func(f lake.File) bool { return !r.takes(f.Name, f.DDL) })
	entries := make([]lake.Entry, len(files))
	for i, f := range files {
		entries[i] = f.Entry(m)
	}
	i, count := 0, &counter{}
	for reader := range r.lake.Readers(ctx, entries) {
		file := files[i]
		err := r.convert(ctx, file, reader, count)
		if _, lost := errors.AsType[*lostError](err); lost {
			err = r.substitute(ctx, m, file, count, err)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", file.Name, err)
		}
		if i, r.files = i+1, r.files+1; i < len(files) && files[i].Directory() != file.Directory() {
			count = &counter{}
		}
		// A later run would count a transaction that goes on in the next file from zero.
		if i < len(files) && len(count.position) == 0 {
			if err := r.reach(ctx, r.cursor.Seen, file.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// takes leaves out MongoDB's DDL table, since the earlier job had none.
func (r *run) takes(name change.Name, ddl bool) bool {
	return r.config.Selects(name.Database, name.Table) && (!ddl || r.source.URL.Scheme != config.MongoDB)
}

// lostError is about a file of the lake's, and not one of the target's.
type lostError struct{ error }

// substitute takes what an erasure has put in the place of a file. One that a purge or a repair gave up has nothing.
func (r *run) substitute(ctx context.Context, m *lake.Manifest, file lake.File, count *counter, lost error) error {
	replaced, head, err := r.lake.Replaced(ctx, file.Directory(), []lake.Entry{file.Entry(m)})
	if err != nil {
		return err
	} else if !replaced {
		_, version, err := r.versionOf(file)
		if err != nil {
			return err
		}
		return lake.Remedy(lost, version.Layout)
	}
	list, err := r.lake.ListAt(ctx, file.Directory(), head)
	if err != nil {
		return err
	}
	heirs := slices.DeleteFunc(list.Files, func(e lake.Entry) bool {
		return !e.Rewritten || e.Manifest < m.Number || e.Partition() != file.Partition || e.MaxSeq < file.MinSeq || e.MinSeq > file.MaxSeq
	})
	if len(heirs) == 0 {
		r.logger.Warn("a file left the lake before its rows were written to the target", "table", file.String(), "file", file.Path, "rows", file.Rows)
		return nil
	} else if len(heirs) > 1 || heirs[0].Rows > file.Rows || heirs[0].MinSeq < file.MinSeq || heirs[0].MaxSeq > file.MaxSeq {
		return fmt.Errorf("maintenance has mixed %s with other files before the target took it; give the config a new lake, which takes over from the offset file", file.Path)
	}
	for reader := range r.lake.Readers(ctx, heirs) {
		err = r.convert(ctx, file, reader, count)
	}
	return err
}

func (r *run) directoryOf(t *table.Table) string {
	if r.offset.Table(t.Name) != t {
		return r.ddlDirectory(t.Database)
	}
	return r.directory(t.Name)
}

func (r *run) versionOf(file lake.File) (*table.Table, *table.Version, error) {
	for _, t := range r.offset.All() {
		for _, v := range t.Versions {
			if v.Directory == file.Directory() {
				return t, v, nil
			}
		}
	}
	return nil, nil, fmt.Errorf("the lake's offset file has no table for %s; restore its latest version", file.Path)
}

// convert writes the rows of a reader, under the names that a file of the lake's is given.
func (r *run) convert(ctx context.Context, file lake.File, reader *lake.Reader, count *counter) error {
	t, version, err := r.versionOf(file)
	if err != nil {
		return err
	}
	// The file's own columns, since the table's may have changed by now, and may again before a repeat.
	var has []string
	opened, unopened := parquet.OpenFile(reader, reader.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.SkipMagicBytes(true))
	if unopened == nil {
		for _, field := range opened.Schema().Fields() {
			has = append(has, field.Name())
		}
	}
	form := newForm(r.source.URL.Scheme, version.Layout, has, file.DDL, count)
	form.snapshots = r.SnapshotRows
	out := outputs{run: r, form: form, days: map[int64]*output{}}
	defer out.abort()
	var failure error
	err = reader.Each(form.stored, func(rows *change.Rows) error {
		failure = cmp.Or(unopened, out.write(ctx, rows))
		return failure
	})
	if failure == nil && lake.Lost(err) {
		return &lostError{err}
	} else if err != nil {
		return err
	}
	for day, o := range out.days {
		date := time.Unix(day*change.SecondsPerDay, 0).UTC().Format(time.DateOnly)
		if err := o.publish(ctx, r.sink, fmt.Sprintf("%s/dt=%s/part-%s-0", r.directoryOf(t), date, uuidOf(r.lake.Source(), file.Path))); err != nil {
			return err
		}
	}
	if form.resets > 0 {
		r.logger.Warn("the table was emptied or read again, which the target's format cannot say; its earlier rows are void", "table", t.String(), "directory", r.directoryOf(t))
	}
	if form.nulled > 0 {
		r.logger.Warn("values that their column cannot hold, such as zero dates, are null in the target; the lake has them in _rescued", "table", t.String(), "rows", form.nulled)
	}
	return nil
}

// outputs are the files that one of the lake's becomes, by day since 1970.
type outputs struct {
	*run
	form *form
	days map[int64]*output
}

// output is a file that is being staged.
type output struct {
	staged string
	upload store.Upload
	writer *lake.NumberedWriter
}

func (o outputs) write(ctx context.Context, rows *change.Rows) error {
	const perDay = change.SecondsPerDay * 1_000_000
	for from, to := 0, 0; from < rows.Len(); from = to {
		day := rows.Times[from] / perDay
		for to < rows.Len() && rows.Times[to]/perDay == day {
			to++
		}
		columns, err := o.form.fill(rows, from, to)
		if err != nil {
			return err
		} else if len(columns[0].Nulls) == 0 {
			continue
		}
		if o.days[day] == nil {
			out := &output{staged: o.stagedFolder() + rand.Text() + ".staged"}
			if out.upload, err = o.sink.Upload(ctx, out.staged); err != nil {
				return err
			}
			o.days[day] = out
			if out.writer, err = lake.NewPlainWriter(out.upload, o.form.optional, o.form.required); err != nil {
				return err
			}
		}
		if err := o.days[day].writer.Write(columns); err != nil {
			return err
		}
	}
	return nil
}

func (o outputs) abort() {
	for _, out := range o.days {
		out.upload.Abort()
	}
}

func (o *output) publish(ctx context.Context, sink store.Store, key string) error {
	if err := o.writer.Close(); err != nil {
		return err
	} else if err := o.upload.Finish(); err != nil {
		return err
	} else if err := sink.Copy(ctx, o.staged, key); errors.Is(err, store.ErrNotFound) {
		return lake.ErrSuperseded
	} else if err != nil {
		return err
	}
	return sink.Delete(ctx, o.staged)
}
