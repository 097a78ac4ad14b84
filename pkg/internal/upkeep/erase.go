package upkeep

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Erasure asks for one key's rows to go.
type Erasure struct {
	Table change.Name
	// Key has the text of the key's first columns, unmasked.
	Key []string
	// Seq is reserved for the d row that stays. Only rows below it go.
	Seq int64
}

// Erased is what an Erasure came to.
type Erased struct {
	Rows, Files int64
	// Present means that the key's latest row was no d.
	Present bool
	// Left describes what could not be searched or removed.
	Left []string

	latest int64
}

// leave notes a thing once, however often the erasure starts again.
func (e *Erased) leave(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.Left, text) {
		e.Left = append(e.Left, text)
	}
}

// Erase rewrites every file of a table that has a key, held ones too. Repeating it finishes one that was cut short.
func (k *Keeper) Erase(ctx context.Context, e Erasure) (Erased, error) {
	var done Erased
	err := k.leased(ctx, func(ctx context.Context) error {
		o, t := k.o, k.o.Table(e.Table)
		for _, v := range t.Versions {
			search, err := k.newSearch(t, v, e)
			if err != nil {
				done.leave("version %s of the table was not searched, since %v", nameOf(v), err)
			} else if err := k.eraseFrom(ctx, o.Target(t, v, v.Stored()), search, &done); err != nil {
				return err
			}
		}
		// A resume moves held files, perhaps from a version that was still to be searched to one that had been.
		if now, err := k.Lake.Read(ctx); err != nil {
			return err
		} else if now.Epoch != k.o.Epoch {
			return lake.ErrSuperseded
		}
		// Unfinished jobs have sorted copies of rows.
		return k.Lake.Clear(ctx, scan.Folder)
	})
	done.Rows, done.Files = k.report.RowsDropped, k.report.FilesRemoved
	return done, err
}

func nameOf(v *table.Version) string {
	if v.Directory == "" {
		return fmt.Sprint(v.ID, " (held)")
	}
	return v.Directory
}

// search finds a key's rows in one version.
type search struct {
	Erasure
	table   *table.Table
	version *table.Version
	// columns are the lake's names, and texts what they hold in the rows.
	columns, texts []string
	text           []byte
	// retyped names a column whose values had another type, and so perhaps another text.
	retyped string
}

// newSearch goes by the source's names for the newest key, since a version may have another key, or other masks.
func (k *Keeper) newSearch(t *table.Table, v *table.Version, e Erasure) (*search, error) {
	s, newest, layout := &search{Erasure: e, table: t, version: v}, t.Last().Layout, v.Layout
	for n, text := range e.Key {
		now := newest.Columns[newest.Key[n]]
		name := now.Name
		c, found := layout.Named(name)
		if !found || c.Mask == config.Drop {
			return nil, fmt.Errorf("it has no column %q", name)
		}
		if !sameText(c.Type, now.Type) {
			s.retyped = name
		}
		if layout.Hashes(c) {
			if layout.HashKey != table.HashKeyOf(k.Source) {
				return nil, fmt.Errorf("its column %q was hashed under another hash_key", name)
			}
			value := []byte(text)
			if decoded, err := hex.DecodeString(text); err == nil && c.Type.Kind == change.Binary {
				value = decoded
			}
			text = string(lake.NewPresenter(k.Source.HashKey).AppendHash(nil, value))
		}
		s.columns, s.texts = append(s.columns, c.As), append(s.texts, text)
	}
	return s, nil
}

func sameText(a, b change.Type) bool {
	whole := func(t change.Type) bool {
		return t.Kind == change.Int32 || t.Kind == change.Int64 || t.Kind == change.Decimal && t.Scale == 0
	}
	return a.Kind == b.Kind && a.Scale == b.Scale || whole(a) && whole(b)
}

// formerKey names the columns of the version's key that the newest lacks, whose values its d row keeps.
func (s *search) formerKey() (names []string) {
	newest, layout := s.table.Last().Layout, s.version.Layout
	for _, i := range layout.Key {
		c, found := newest.Named(layout.Columns[i].Name)
		if !found || !slices.Contains(newest.KeyNames(), c.As) {
			names = append(names, layout.Columns[i].As)
		}
	}
	return names
}

// each visits the rows of a batch that are to go.
func (s *search) each(layout *table.Layout, rows *change.Rows, visit func(row int)) {
	columns := make([]*change.Column, len(s.columns))
	for n, name := range s.columns {
		columns[n] = &rows.Columns[layout.Index(name)]
	}
	for row, seq := range rows.Seqs {
		match := seq < s.Seq
		for n := 0; match && n < len(columns); n++ {
			s.text, match = columns[n].AppendText(s.text[:0], row)
			match = match && string(s.text) == s.texts[n]
		}
		if match {
			visit(row)
		}
	}
}

// files returns a version's, held or not, and the partition of each.
func (k *Keeper) files(ctx context.Context, t *table.Table, v *table.Version) (files []lake.Entry, partitions map[string]string, _ error) {
	partitions = map[string]string{}
	if v.Held {
		held, err := k.Lake.Held(ctx, t, v)
		for _, f := range held {
			files, partitions[f.Staged] = append(files, f.AsEntry()), f.Partition
		}
		return files, partitions, err
	}
	list, err := k.Lake.List(ctx, k.inventory, v.Directory)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range list.Files {
		partitions[f.Path] = f.Partition()
	}
	return list.Files, partitions, nil
}

func (k *Keeper) eraseFrom(ctx context.Context, target lake.Target, s *search, done *Erased) error {
	files, partitions, err := k.files(ctx, s.table, s.version)
	if err != nil {
		return err
	}
	var found []lake.Entry
	keys, narrow := map[string]bool{}, target.Layout.Only(s.columns...)
	for file := range k.Lake.Readers(ctx, files) {
		has := false
		err := file.Each(narrow, func(rows *change.Rows) error {
			s.each(narrow, rows, func(row int) {
				if has, keys[string(narrow.AppendKey(nil, rows, row))] = true, true; rows.Seqs[row] > done.latest {
					done.latest, done.Present = rows.Seqs[row], rows.Ops[row] != change.Delete
				}
			})
			return nil
		})
		if lake.Lost(err) {
			if err = k.noteLost(ctx, file.Path); err == nil {
				done.leave("%s is missing or damaged, and was not searched; restore it and erase again, or delete it", file.Path)
			}
		} else if has {
			found = append(found, file.Entry)
		}
		if err != nil {
			return err
		}
	}
	if len(found) == 0 {
		if s.retyped != "" && len(files) > 0 {
			done.leave("version %s of the table may have the row under another text, since its column %q has another type", nameOf(s.version), s.retyped)
		}
		return nil
	}
	if types := idTypes(narrow, keys); s.version.Layout.Documents != nil && len(types) > 1 {
		return &config.Error{
			Cause:  "documents of several types have this _id: " + strings.Join(types, ", "),
			Remedy: "give the type as a second --key",
		}
	}
	if former := s.formerKey(); len(former) > 0 {
		done.leave("version %s of the table had another key, so a d row there keeps the row's %s", nameOf(s.version), strings.Join(former, ", "))
	}
	// The d row comes with the first commit, so that no older row is ever the latest.
	if err := k.stageDeletes(ctx, target, s.Seq, slices.Sorted(maps.Keys(keys))); err != nil {
		return err
	}
	for _, f := range found {
		target.Partition, k.next.Erase = partitions[f.Path], &s.Table
		err := k.replace(ctx, target, []lake.Entry{f}, time.Time{}, func(to, from *change.Rows) {
			kept := 0
			s.each(target.Layout, from, func(row int) {
				to.AddRange(from, kept, row)
				kept = row + 1
			})
			to.AddRange(from, kept, from.Len())
		})
		if _, lost := errors.AsType[*lostError](err); lost {
			return errors.Join(err, k.noteLost(ctx, f.Path))
		} else if err != nil {
			return err
		} else if err := k.step(ctx); err != nil {
			return err
		}
	}
	return k.commit(ctx)
}

// idTypes returns the values of _id_type among some keys.
func idTypes(layout *table.Layout, keys map[string]bool) (types []string) {
	i := slices.Index(layout.KeyNames(), "_id_type")
	for cells := range keys {
		if key := change.KeyOf(layout.Only().Fields(), []byte(cells)); i >= 0 && key[i] != nil {
			types = append(types, *key[i])
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func (k *Keeper) stageDeletes(ctx context.Context, target lake.Target, seq int64, keys []string) error {
	if len(target.Layout.Key) == 0 {
		return nil
	}
	writer := k.newWriter(ctx)
	intake := writer.Intake(target)
	for _, key := range keys {
		target.Layout.AddDelete(intake.Rows(), []byte(key), change.Stamp{Seq: seq, Time: time.Now().UnixMicro()})
	}
	files, err := writer.Finish()
	if err != nil {
		writer.Abort(ctx)
	}
	k.next.Files = append(k.next.Files, files...)
	return err
}
