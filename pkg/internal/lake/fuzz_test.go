package lake_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// inMemory is a store that can only be read.
type inMemory struct {
	store.Store
	objects map[string][]byte
}

func (m inMemory) Get(_ context.Context, key string) ([]byte, store.Version, error) {
	if body, has := m.objects[key]; has {
		return body, "1", nil
	}
	return nil, store.Absent, store.ErrNotFound
}

func (m inMemory) Read(_ context.Context, key string, offset int64, into []byte) error {
	if copy(into, m.objects[key][offset:]) < len(into) {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// specimen is a small lake, which is made once.
type specimen struct {
	once    sync.Once
	objects map[string][]byte
	file    lake.Entry
	layout  *table.Layout
}

func (s *specimen) make(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	target := f.define(t, orders(), config.Source{}, field("id", change.Int32), field("note", change.String), field("paid", change.Bool))
	f.write(t, target, roomy(), 20, func(row int, columns []change.Column) {
		columns[0].AddWord(uint64(row))
		columns[1].AddBytes([]byte(strings.Repeat("ab", row)))
		columns[2].AddNull()
	})
	s.objects, s.file, s.layout = map[string][]byte{}, f.o.Manifest.Files[0].Entry(f.o.Manifest), target.Layout.AsStored()
	for _, key := range []string{s.file.Path, f.o.Schemas, "_freshet/erp/offset.json", "_freshet/erp/manifests/0000000000000001.json"} {
		var err error
		if s.objects[key], err = os.ReadFile(filepath.Join(f.Dir, key)); err != nil {
			t.Fatal(err)
		}
	}
}

// with returns the lake with another content under a key.
func (s *specimen) with(key string, body []byte) *lake.Lake {
	objects := maps.Clone(s.objects)
	objects[key] = body
	return lake.New(inMemory{objects: objects}, "erp")
}

func (s *specimen) read(t *testing.T, body []byte) (text string, count int64, err error) {
	for file := range s.with(s.file.Path, body).Readers(t.Context(), []lake.Entry{s.file}) {
		err = file.Whole(s.layout, func(rows *change.Rows) error {
			count += int64(rows.Len())
			for row := range rows.Len() {
				text += fmt.Sprint(rows.Ops[row], rows.Stamp(row))
				for i := range rows.Columns {
					text = string(rows.Columns[i].AppendCell([]byte(text), row))
				}
			}
			return nil
		})
	}
	return text, count, err
}

// FuzzParquet damages a file. It is then reported as damaged, or gives the rows that were written.
func FuzzParquet(f *testing.F) {
	var s specimen
	f.Add(uint16(0), []byte{})
	f.Add(uint16(40), []byte{1})
	f.Add(uint16(900), []byte{0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint16, flips []byte) {
		s.once.Do(func() { s.make(t) })
		whole := s.objects[s.file.Path]
		want, _, err := s.read(t, whole)
		if err != nil {
			t.Fatal(err)
		}
		body, from := slices.Clone(whole), int(at)%len(whole)
		flips = flips[:min(len(flips), len(body)-from)]
		for i, flip := range flips {
			body[from+i] ^= flip
		}
		// Parquet has no checksum of its footer.
		inFooter := from+len(flips) > len(whole)-8-int(binary.LittleEndian.Uint32(whole[len(whole)-8:]))
		switch got, count, err := s.read(t, body); {
		case lake.Lost(err), inFooter && errors.Is(err, lake.ErrSuperseded):
		case err != nil, count != s.file.Rows, got != want && !inFooter:
			t.Fatalf("got %d rows and %v, from damage at %d of %d bytes", count, err, from, len(body))
		}
	})
}

// FuzzDocuments replaces some of the offset file, the schemas or a manifest. The lake is then refused, or fit for use.
func FuzzDocuments(f *testing.F) {
	var s specimen
	for document := range uint8(3) {
		f.Add(document, `"id"`, `"id"`)
		for _, list := range []string{"tables", "versions", "snapshots", "files", "layouts", "columns"} {
			f.Add(document, `"`+list+`":`, `"`+list+`":[null],"other":`)
		}
		f.Add(document, `"key":[0]`, `"key":[7]`)
		f.Add(document, `"event_time":-1`, `"event_time":7`)
		f.Add(document, `"path":`, `"path":"x","other":`)
		f.Add(document, `"number":1`, `"number":0`)
	}
	f.Fuzz(func(t *testing.T, document uint8, part, other string) {
		s.once.Do(func() { s.make(t) })
		key := slices.Sorted(maps.Keys(s.objects))[document%3]
		l := s.with(key, []byte(strings.Replace(string(s.objects[key]), part, other, 1)))
		o, err := l.Read(t.Context())
		if err != nil {
			if part == other || !strings.Contains(err.Error(), "_freshet/erp/") && !errors.Is(err, store.ErrNotFound) {
				t.Fatal(err)
			}
			return
		}
		for _, state := range o.All() {
			o.StateOf(state)
			for _, v := range state.Versions {
				stored := v.Stored()
				if v.Layout.EventTime >= len(v.Layout.Fields()) || len(stored.Only().Key) != len(v.Layout.Key) {
					t.Fatalf("the layout is %+v", v.Layout)
				}
				v.Layout.Schema()
				if list, err := l.ListAt(t.Context(), v.Directory, min(o.Manifests, 1)); err == nil {
					for _, file := range list.Files {
						file.Partition()
					}
				}
			}
		}
	})
}
