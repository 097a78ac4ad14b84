package lake

import (
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// check holds the rows that are new since Filled to the limits. The batch now has a size.
func (in *Intake) check(rows *change.Rows, size int) error {
	layout := in.target.Layout
	if err := layout.CheckKeys(rows, in.count); err != nil {
		return err
	} else if in.target.Partition != "" {
		// These rows are in the lake already.
		return nil
	}
	if size-in.size > limit.LeastRow {
		if size, column := widest(layout, rows, in.count); size > limit.Row() {
			return limit.LargeRow(size, column)
		}
	}
	if layout.EventTime >= 0 && in.writer.stager.writing.Preview == nil && in.scatter(rows) > limit.Files {
		return limit.Scattered()
	}
	return nil
}

// widest returns the size of the largest row or before image from a row on, and the name of its largest column.
func widest(layout *table.Layout, rows *change.Rows, from int) (most int, column string) {
	measure := func(columns []change.Column, row int) {
		size, largest, name := 0, 0, ""
		for i, c := range layout.Columns {
			if c.Type.Wide() && c.Mask != config.Drop && c.Mask != config.Hash {
				n := len(columns[i].Value(row))
				if size += n; n > largest {
					largest, name = n, c.Name
				}
			}
		}
		if size > most {
			most, column = size, name
		}
	}
	for row := from; row < rows.Len(); row++ {
		measure(rows.Columns, row)
	}
	if rows.Before != nil {
		for i, row := range rows.Before.Of {
			if row >= from {
				measure(rows.Before.Columns, i)
			}
		}
	}
	return most, column
}

// spread is how far partition_by has scattered an intake's rows.
type spread struct {
	partitions map[int64]bool
	// files is the least that they take: one for each partition, and more once buffers have spilled.
	files int
}

// scatter takes note of the new rows' partitions, and returns the intake's files.
func (in *Intake) scatter(rows *change.Rows) int {
	if in.partitions == nil {
		in.partitions = map[int64]bool{}
	}
	for from := in.count; from < rows.Len(); {
		var partition int64
		partition, from = run(in.target, rows, from)
		in.partitions[partition] = true
	}
	files := max(len(in.partitions), in.writer.begun.of(in.target.Name))
	in.writer.scattered, in.files = in.writer.scattered+files-in.files, files
	return files
}

// Scattered reports whether partition_by has spread the rows over so many files that it is time to finish.
func (w *Writer) Scattered() bool { return w.scattered >= limit.EnoughFiles }

// tally counts each table's staged files, for both of a writer's goroutines.
type tally struct {
	mutex   sync.Mutex
	byTable map[change.Name]int
	total   int
}

func (t *tally) update(staged []*File) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.byTable == nil {
		t.byTable = map[change.Name]int{}
	}
	for ; t.total < len(staged); t.total++ {
		t.byTable[staged[t.total].Name]++
	}
}

func (t *tally) of(name change.Name) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.byTable[name]
}

// widestKey is the entry of a file's metadata with the size of its largest row, if some function lacks the memory for that.
const widestKey = FooterKey + ".widest"

// noteWidest is called with all rows that go into the stream's file.
func (st *stream) noteWidest(rows *change.Rows) {
	if rows.Size() <= limit.LeastRow {
		return
	}
	if size, _ := widest(st.target.Layout, rows, 0); size > max(st.widest, limit.LeastRow) {
		st.widest = size
		st.parquet.SetKeyValueMetadata(widestKey, strconv.Itoa(size))
	}
}

// checkWidest refuses to read a row that a larger function, or the command line, has written.
func (r *Reader) checkWidest(file *parquet.File, d *decoder) error {
	text, _ := file.Lookup(widestKey)
	size, _ := strconv.Atoi(text)
	if !limit.LacksMemoryFor(size) {
		return nil
	}
	var wanted int64
	for _, group := range file.Metadata().RowGroups {
		for _, c := range d.columns {
			wanted += group.Columns[c.index].MetaData.TotalUncompressedSize
		}
	}
	if wanted <= int64(limit.Row()) {
		return nil
	}
	return limit.LargeFile(r.Path, size)
}
