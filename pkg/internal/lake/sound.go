package lake

import (
	"errors"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// A document that is JSON of the right form may still have been edited. These check what its readers take for granted.

type checked interface{ sound() bool }

func checkSound[T any](document *T) error {
	if d, is := any(document).(checked); is && !d.sound() {
		return errors.New("its parts do not fit together")
	}
	return nil
}

func (o *Offset) sound() bool {
	return (o.Manifest == nil || o.Manifest.sound()) && !slices.ContainsFunc(o.All(), func(t *table.Table) bool {
		return t == nil || slices.Contains(t.Versions, nil) || slices.Contains(t.Snapshots, nil)
	})
}

func (s *schemas) sound() bool {
	return !slices.ContainsFunc(s.Layouts, func(entry layoutOf) bool {
		l := entry.Layout
		return l == nil || l.EventTime >= len(l.Columns) || l.Documents != nil && uint(l.Documents.Declared) > uint(len(l.Columns)) ||
			slices.ContainsFunc(l.Key, func(i int) bool { return i < 0 || i >= len(l.Columns) })
	})
}

// inPartition reports whether a path has a directory, a partition and a name.
func inPartition(path string) bool { return strings.Count(path, "/") >= 2 }

func (m *Manifest) sound() bool {
	return !slices.ContainsFunc(m.Files, func(f File) bool { return !inPartition(f.Path) || f.Bytes < 0 || f.Rows < 0 })
}

func (list *List) sound() bool {
	return !slices.ContainsFunc(list.Files, func(f Entry) bool { return !inPartition(f.Path) || f.Bytes < 0 || f.Rows < 0 })
}
