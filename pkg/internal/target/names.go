package target

import (
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// followed returns the version that readers are to see, now or once it is complete.
func followed(t *table.Table) *table.Version {
	if v := t.Current(); v != nil && v.Directory != "" && !t.Purged {
		return v
	}
	return nil
}

// unversioned returns the directory of the first version with that name, which no other table can have claimed.
func unversioned(t *table.Table, version *table.Version) string {
	first := slices.IndexFunc(t.Versions, func(v *table.Version) bool { return v.Directory != "" && v.Layout.Name == version.Layout.Name })
	return t.Versions[first].Directory
}

// parts finds the table's name in the lake by its first directory, since it may have another by now.
func (f *Follower) parts(o *lake.Offset, progress *lake.Progress) config.NameParts {
	parts := config.NameParts{Source: f.Lake.Source(), Database: table.Sanitize(progress.Database), Table: table.Sanitize(progress.Table)}
	if parts.Source == lake.Reports {
		parts.Source = "freshet"
	}
	for _, t := range o.All() {
		for _, v := range t.Versions {
			if v.Directory == progress.As {
				parts.Table = v.Layout.Name
			}
		}
	}
	// A name that was taken in the lake had _ appended.
	if rest, found := strings.CutPrefix(progress.As, parts.Source+"_"+parts.Database+"__"+parts.Table); found && strings.Trim(rest, "_") == "" {
		parts.Table += rest
	}
	return parts
}

func directories(t *table.Table, except string) (names []string) {
	if t == nil {
		return nil
	}
	for _, v := range t.Versions {
		if v.Directory != "" && v.Directory != except {
			names = append(names, v.Directory)
		}
	}
	return names
}

// Readable returns the version of a table that readers are to see, if there is one, and all
// the names that its versions have had in targets. Only Name, Source, Directory and Layout are set.
func Readable(t *table.Table) (current *Table, names []string) {
	for _, v := range t.Versions {
		if v.Directory != "" && !slices.Contains(names, unversioned(t, v)) {
			names = append(names, unversioned(t, v))
		}
	}
	if v := followed(t); v != nil {
		current = &Table{Name: unversioned(t, v), Source: t.Name, Directory: v.Directory, Layout: v.Layout}
	}
	return current, names
}
