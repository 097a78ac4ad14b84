package mongodb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

// statement follows an event that is about a collection. Its text has names alone, since options may quote values.
func (l *Log) statement(ctx context.Context, e *event) error {
	previous := l.previous
	if l.previous = e; e.op == previous.op && e.name == previous.name && e.uuid == previous.uuid && l.server.topology == cluster &&
		(e.op == "drop" || e.op == "rename" || e.op == "dropDatabase") {
		return nil
	}
	s := change.Statement{Text: e.op + " " + strings.TrimSuffix(e.name.String(), "."), Subjects: []change.Name{e.name}}
	description := e.raw.Get("operationDescription")
	switch e.op {
	case "create":
		s.Effects = l.created(e, description)
	case "drop":
		s.Effects = l.dropped(e)
	case "rename":
		to := e.raw.Get("to")
		name := change.Name{Database: string(to.Get("db").Text()), Table: string(to.Get("coll").Text())}
		arrival, err := l.renamed(ctx, e, name)
		if err != nil {
			return err
		}
		s.Text, s.Subjects, s.Effects = s.Text+" to "+name.String(), append(s.Subjects, name), append(l.dropped(e), arrival...)
	case "shardCollection", "refineCollectionShardKey", "reshardCollection":
		key := fieldNames(description.Get("shardKey"))
		effects, err := l.sharded(ctx, e, key, uuidIn(description.Get("reshardUUID")))
		if err != nil {
			return err
		}
		s.Text, s.Effects = s.Text+" by "+strings.Join(key, ", "), effects
	case "createIndexes", "dropIndexes", "modify", "dropDatabase":
	default:
		if cause := fmt.Sprintf("the server reported an event of the unknown type %q", e.op); e.name.Table == "" {
			s.Anything = cause
		} else if l.source.Selects(e.name) {
			s.Effects = []change.Effect{{Name: e.name, Outcome: change.Obscured, Cause: cause}}
		}
	}
	return l.announce(s)
}

// announce hands over a statement that the catalog already reflects.
func (l *Log) announce(s change.Statement) error {
	s.Stamp = l.stamp
	s.Subjects = slices.DeleteFunc(s.Subjects, func(name change.Name) bool {
		return !l.source.maySelect(name.Database) || l.source.internal.MatchString(name.Table)
	})
	for _, effect := range s.Effects {
		l.touched[effect.Name] = true
	}
	clear(l.writers)
	return l.sink.Statement(s)
}

func (l *Log) created(e *event, description document.Value) []change.Effect {
	known := l.catalog[e.name]
	switch {
	case !l.source.Selects(e.name), !description.Get("viewOn").Absent(), known != nil && known.UUID == e.uuid:
		return nil
	case known != nil:
		// Nothing dropped it, so the server is moving it to another shard.
		moved := *known
		moved.UUID, l.catalog[e.name] = e.uuid, &moved
		return []change.Effect{{Name: e.name, Outcome: change.Rewritten, Unlogged: "its documents, which were moved to another shard"}}
	case !l.complete() && l.server.topology == cluster:
		// It may only be new to one shard.
		return nil
	}
	l.catalog[e.name] = l.source.blank(e.name, e.uuid)
	return []change.Effect{{Name: e.name, Outcome: change.Created}}
}

func (l *Log) dropped(e *event) []change.Effect {
	if known := l.catalog[e.name]; !l.source.Selects(e.name) || known != nil && known.UUID.differs(e.uuid) {
		return nil
	}
	delete(l.catalog, e.name)
	return []change.Effect{{Name: e.name, Outcome: change.Dropped}}
}

func (l *Log) renamed(ctx context.Context, e *event, to change.Name) ([]change.Effect, error) {
	if !l.source.Selects(to) {
		return nil, nil
	}
	c, err := l.guess(ctx, to, e.uuid)
	if err != nil {
		return nil, err
	}
	if from := l.catalog[e.name]; from != nil && from.UUID == e.uuid {
		c.ShardKey, c.Since = from.ShardKey, from.Since
	}
	if l.catalog[to] = c; l.source.internal.MatchString(e.name.Table) && strings.HasSuffix(e.name.Table, ".renameCollection") {
		l.guardMasks(to)
	}
	return []change.Effect{{Name: to, Outcome: change.Replaced}}, nil
}

// guardMasks is for a collection that came from another database, since the server does not say from which.
func (l *Log) guardMasks(to change.Name) {
	options := l.source.config.TableOptions
	hides := func(masks map[string]config.Mask, path string) bool {
		return masks[path] == config.Hash || masks[path] == config.Drop
	}
	for _, other := range slices.Sorted(maps.Keys(options)) {
		for _, path := range slices.Sorted(maps.Keys(options[other].Columns)) {
			if !strings.HasPrefix(other, to.Database+".") && hides(options[other].Columns, path) && !hides(options[to.String()].Columns, path) {
				l.sink.Fail(to, fmt.Sprintf("it was renamed from another database, and may hold the masked field %q of %s;"+
					" if it does, mask that here too or exclude the collection", path, other))
			}
		}
	}
}

// guess defines a collection whose creation was not seen. It has today's shard key if it is still there.
func (l *Log) guess(ctx context.Context, name change.Name, id uuid) (*collection, error) {
	if l.server.topology == cluster {
		if now, err := l.source.define(ctx, l.server, name); err != nil || now != nil && now.UUID == id {
			return now, err
		}
	}
	return l.source.blank(name, id), nil
}

// sharded follows a new shard key. Resharding also gives the collection another UUID.
func (l *Log) sharded(ctx context.Context, e *event, key []string, resharded uuid) ([]change.Effect, error) {
	known := l.catalog[e.name]
	if known == nil || known.UUID.differs(e.uuid) {
		return nil, nil
	}
	c := *known
	if c.ShardKey = key; resharded != (uuid{}) {
		// Moving or unsharding a collection is reported as resharding it by _id.
		now, err := l.guess(ctx, e.name, resharded)
		if err != nil {
			return nil, err
		}
		if c.UUID = resharded; len(now.ShardKey) == 0 && slices.Equal(key, []string{document.ID}) {
			c.ShardKey = nil
		}
	}
	if l.catalog[e.name], l.touched[e.name] = &c, true; slices.Equal(c.ShardKey, known.ShardKey) {
		return nil, nil
	}
	c.Since = 0
	return []change.Effect{rekeyed(e.name)}, nil
}

// rekeyed is the effect of a change in what a collection's columns mean, which takes a new version.
func rekeyed(name change.Name) change.Effect {
	return change.Effect{Name: name, Outcome: change.Altered, Renamed: true}
}
