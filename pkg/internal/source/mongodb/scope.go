package mongodb

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// scope is what the one change stream covers: at least all that is selected.
type scope struct {
	// Name has no Table for a whole database, and nothing for the deployment.
	change.Name
	// match has the server leave out documents that are not wanted. It may be nil.
	match bson.D
}

// stem is a glob's text up to its first wildcard, and the glob from there on.
type stem struct{ text, rest string }

func stemsOf(pattern string) (database, collection stem) {
	// The name of a database has no dot, escaped or not.
	front, back, _ := strings.Cut(pattern, ".")
	return stemOf(front), stemOf(back)
}

func stemOf(glob string) stem {
	var text []byte
	for i := 0; i < len(glob); i++ {
		if strings.IndexByte("*?[", glob[i]) >= 0 {
			return stem{text: string(text), rest: glob[i:]}
		} else if glob[i] == '\\' && i+1 < len(glob) {
			i++
		}
		text = append(text, glob[i])
	}
	return stem{text: string(text)}
}

// exact reports whether its condition takes no more than the glob does.
func (s stem) exact() bool { return s.rest == "" || s.rest == "*" }

func (s stem) condition(field string) bson.E {
	if s.rest == "" {
		return bson.E{Key: field, Value: s.text}
	}
	return bson.E{Key: field, Value: bson.Regex{Pattern: "^" + regexp.QuoteMeta(s.text)}}
}

func scopeOf(source *config.Source) scope {
	var s scope
	var wanted, unwanted bson.A
	whole := false
	for i, pattern := range source.Tables {
		database, collection := stemsOf(pattern)
		if i == 0 {
			s.Name = change.Name{Database: database.text, Table: collection.text}
		}
		if database.rest != "" || database.text != s.Database {
			s.Name = change.Name{}
		} else if collection.rest != "" || collection.text != s.Table {
			s.Table = ""
		}
		whole = whole || collection == stem{rest: "*"}
		wanted = append(wanted, bson.D{database.condition("ns.db"), collection.condition("ns.coll")})
	}
	for _, pattern := range source.Exclude {
		if database, collection := stemsOf(pattern); database.exact() && collection.exact() {
			unwanted = append(unwanted, bson.D{database.condition("ns.db"), collection.condition("ns.coll")})
		}
	}
	var selected bson.D
	if s.Database == "" || s.Table == "" && !whole {
		selected = append(selected, bson.E{Key: "$or", Value: wanted})
	}
	if len(unwanted) > 0 {
		selected = append(selected, bson.E{Key: "$nor", Value: unwanted})
	}
	if selected != nil {
		statements := bson.M{"operationType": bson.M{"$nin": bson.A{opInsert, opUpdate, opReplace, opDelete}}}
		s.match = bson.D{{Key: "$or", Value: bson.A{selected, statements}}}
	}
	return s
}

// fingerprint differs between streams that may not take each other's tokens.
func (s scope) fingerprint(modern bool) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %v %t", s.Database, s.Table, s.match, modern))
	return fmt.Sprintf("%x", sum[:8])
}

func (s scope) role() string {
	if s.Database == "" {
		return readAnyRole
	}
	return readRole(s.Database)
}
