package flink

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// sanitize also replaces what could lead out of a directory, with which the earlier job did not start.
func sanitize(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`-./\`, r) || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name)
}

// mapped returns a name in directories. A key may be spelled with - for _, as the earlier job needed; the exact one wins.
func mapped(names map[string]string, key, otherwise string) string {
	if name, found := names[key]; found {
		return sanitize(name)
	}
	for _, other := range slices.Sorted(maps.Keys(names)) {
		if strings.ReplaceAll(other, "-", "_") == strings.ReplaceAll(key, "-", "_") {
			return sanitize(names[other])
		}
	}
	return sanitize(otherwise)
}

// names gives one job's directories theirs.
type names struct {
	*config.FlinkOptions
	source *config.Source
}

// stem begins the names of a database's directories. PostgreSQL's have the database, and not the schema.
func (n names) stem(database string) string {
	if n.source.URL.Scheme == config.PostgreSQL {
		database = n.source.URL.Database
	}
	return n.Prefix + "_" + mapped(n.DatabaseNames, database, database)
}

func (n names) directory(table change.Name) string {
	return n.stem(table.Database) + "__" + mapped(n.TableNames, table.String(), table.Table)
}

func (n names) ddlDirectory(database string) string {
	if n.source.URL.Scheme == config.PostgreSQL {
		database = sanitize(n.source.URL.Database)
		return n.Prefix + "_" + database + "___" + database + "_ddl"
	}
	return n.stem(database) + "_ddl"
}

// uuidOf returns a UUID of version 8 that depends on its parts alone.
func uuidOf(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
