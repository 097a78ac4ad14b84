package mongodb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

// Servers before 6.0 report neither creating nor sharding a collection, and no
// server knows of the config. These statements are inferred from their results.

// definition returns the collection that a row is of, or nil if it is yet to be discovered.
func (l *Log) definition(ctx context.Context, e *event) (*collection, error) {
	known := l.catalog[e.name]
	if known == nil && !l.complete() {
		return nil, nil
	}
	if known != nil && known.Refused == "" && !known.UUID.differs(e.uuid) && (e.time < known.Since || keyedAs(e.key, known.ShardKey, false)) {
		return known, nil
	}
	c, err := l.guess(ctx, e.name, e.uuid)
	if err != nil {
		return nil, err
	}
	// An old server gives an insert the key of the day on which it is read.
	if e.op != opInsert && e.time >= c.Since && !keyedAs(e.key, c.ShardKey, false) {
		c.ShardKey = slices.DeleteFunc(fieldNames(e.key), func(name string) bool { return name == document.ID })
	} else if known != nil && c.same(known) {
		return known, nil
	}
	// Where the server can move a collection unseen, only a snapshot shows that it is new.
	unseen := l.server.modern || l.server.topology == cluster && l.source.config.Mode != config.ModeCDC
	if known == nil && e.op == opInsert && !unseen {
		l.catalog[e.name] = c
		return c, l.infer("create "+e.name.String(), change.Effect{Name: e.name, Outcome: change.Created})
	}
	return c, l.redefine(e.name, c)
}

// keyedAs reports whether a documentKey has no field beyond a shard key and, if
// that is asked, all of them. A document may lack fields of its shard key.
func keyedAs(key document.Value, shardKey []string, all bool) bool {
	count := 0
	for f := key.Walk(); f.Next(); {
		if slices.ContainsFunc(shardKey, func(path string) bool { return path == string(f.Name) }) {
			count++
		} else if string(f.Name) != document.ID {
			return false
		}
	}
	return !all || count == len(shardKey)
}

// redefine puts another definition, or nil, in the place of the catalog's.
func (l *Log) redefine(name change.Name, now *collection) error {
	known := l.catalog[name]
	if now == nil {
		delete(l.catalog, name)
		return l.infer("drop "+name.String(), change.Effect{Name: name, Outcome: change.Dropped})
	}
	l.catalog[name] = now
	text, effect := "another collection has the name "+name.String(), change.Effect{Name: name, Outcome: change.Replaced}
	if known != nil && !slices.Equal(known.ShardKey, now.ShardKey) {
		if effect.Renamed = true; !known.UUID.differs(now.UUID) {
			text, effect = fmt.Sprintf("shardCollection %s by %s", name, strings.Join(now.ShardKey, ", ")), rekeyed(name)
		}
	}
	return l.infer(text, effect)
}

func (l *Log) infer(text string, effect change.Effect) error {
	return l.announce(change.Statement{Text: text + " (inferred)", Subjects: []change.Name{effect.Name}, Effects: []change.Effect{effect}})
}

// between delivers statements that have no event, as a transaction at the cursor.
func (l *Log) between(names []change.Name, state func(change.Name) error) error {
	if len(names) == 0 {
		return nil
	}
	l.stamp = change.Stamp{Time: time.Now().UnixMicro(), Position: l.cursor.Time.append(nil)}
	if err := l.sink.Begin(false); err != nil {
		return err
	}
	for _, name := range names {
		if err := state(name); err != nil {
			return err
		}
	}
	_, err := l.sink.Boundary()
	return err
}

// reconcile compares the catalog, at the head, with a list from just before that.
func (l *Log) reconcile(listed catalog) error {
	changed := slices.DeleteFunc(l.catalog.names(), func(name change.Name) bool { return l.touched[name] || l.catalog[name].same(listed[name]) })
	return l.between(changed, func(name change.Name) error { return l.redefine(name, listed[name]) })
}

// followConfig gives each collection the form that the config has for it.
func (l *Log) followConfig() error {
	form := func(name change.Name) config.Documents { return l.source.blank(name, uuid{}).Form }
	changed := slices.DeleteFunc(l.catalog.names(), func(name change.Name) bool { return l.catalog[name].Form == form(name) })
	return l.between(changed, func(name change.Name) error {
		c := *l.catalog[name]
		text := fmt.Sprintf("documents of %s changed from %s to %s in the config", name, c.Form, form(name))
		c.Form, l.catalog[name] = form(name), &c
		return l.announce(change.Statement{Text: text, Subjects: []change.Name{name}, Effects: []change.Effect{rekeyed(name)}})
	})
}
