package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

func (s *site) recreates() bool { return s.options.SchemaSaveMode == config.RecreateSchema }

// Create implements warehouse.Site. A table that cannot be swapped has its old copy taken out instead.
func (s *site) Create(ctx context.Context, o warehouse.Origin) error {
	live := s.named(s.name)
	if live != nil && s.record.version == 0 && s.table.Copy != "" {
		return fmt.Errorf("%s has the table but no record of it in %s, so it is not known which rows it has; bring back the host that loaded it,"+
			" or delete this target's cursor to have the save modes act again", s.host.address, s.home().records())
	} else if live == nil && !s.creates() {
		return fmt.Errorf("ClickHouse has no table %s, and schema_save_mode is %s; create it, or remove that key", s.home(), s.options.SchemaSaveMode)
	}
	if s.record.version == 0 && live == nil {
		if err := s.createDatabase(ctx); err != nil {
			return err
		}
	}
	if err := s.sweep(ctx); err != nil {
		return err
	}
	// custom_sql may name the table, which must then be there.
	custom := s.options.DataSaveMode == config.CustomProcessing && (live == nil || s.tenant(live) == nil)
	if live = s.named(s.name); s.replaceable() && s.swappable() && !custom {
		return s.createAside(ctx, o)
	}
	if live != nil && s.replaceable() && live.UUID != s.record.Made {
		if err := s.save(ctx, nil); err != nil {
			return err
		} else if err := s.discard(ctx, s.name); err != nil {
			return err
		}
	}
	if s.named(s.name) == nil {
		t, err := s.define(ctx, s.name)
		if err != nil {
			return err
		}
		s.record.Made = t.UUID
		if err := s.save(ctx, nil); err != nil {
			return err
		}
	}
	return s.adopt(ctx, o)
}

// createDatabase asks first, since a user may be refused even one that exists.
func (s *site) createDatabase(ctx context.Context) error {
	found, err := query[struct{}](ctx, s.host, "SELECT name FROM system.databases WHERE name = "+quote(s.options.Database))
	if err != nil || len(found) > 0 {
		return err
	}
	return s.exec(ctx, s.host, "CREATE DATABASE IF NOT EXISTS "+ident(s.options.Database))
}

// run executes a statement from the options, in which names need no database.
func (s *site) run(ctx context.Context, sql string) error {
	settings := roomFor(sql, s.writing())
	settings.Set("database", s.options.Database)
	settings.Set("mutations_sync", "2")
	return s.host.write(ctx, []byte(sql), settings)
}

// define creates a table from the template.
func (s *site) define(ctx context.Context, name string) (*listed, error) {
	sql, err := s.definition(name)
	if err != nil {
		return nil, err
	}
	if err = s.run(ctx, sql); err != nil {
		if _, custom := s.template(); custom && codeOf(err) != 0 {
			err = fmt.Errorf("save_mode_create_template failed: %w", err)
		}
		return nil, err
	} else if err := s.lookAgain(ctx); err != nil {
		return nil, err
	}
	t := s.named(name)
	if t == nil {
		return nil, fmt.Errorf("%w, or save_mode_create_template creates another than ${database}.${table}", warehouse.ErrMoved)
	}
	if s.layout.upserts || t.Engine == "Distributed" || t.deduplicates() {
		return t, nil
	}
	window := fmt.Sprintf("non_replicated_deduplication_window = %d", dedupWindow)
	t.Definition += ", " + window
	return t, s.exec(ctx, s.host, fmt.Sprintf("ALTER TABLE %s MODIFY SETTING %s", s.at(name), window))
}

func (s *site) createAside(ctx context.Context, o warehouse.Origin) error {
	t, err := s.define(ctx, s.prefix+o.ID)
	if err != nil {
		return err
	}
	k := &kept{Origin: o, UUID: t.UUID, Host: s.host.address, Made: true}
	sh, err := s.shapeOf(ctx, t, k)
	if err != nil {
		return err
	}
	sh.settle(k, true)
	s.record.Copies = append(s.record.Copies, k)
	return s.save(ctx, sh)
}

// adopt begins a copy in the table that has the name.
func (s *site) adopt(ctx context.Context, o warehouse.Origin) error {
	t := s.named(s.name)
	old := s.tenant(t)
	first := old == nil || old.Table != o.Table
	if first && s.options.DataSaveMode == config.CustomProcessing && s.record.Processed != t.UUID {
		return s.process(ctx, o)
	}
	k := &kept{Origin: o, UUID: t.UUID, Host: s.host.address, InPlace: true, Made: t.UUID == s.record.Made && t.Engine != "Distributed"}
	// Nothing is deleted from a table that cannot be loaded.
	sh, err := s.shapeOf(ctx, t, k)
	if err != nil {
		return err
	}
	if !first {
		err = s.evict(ctx, sh, old)
	} else if s.options.DataSaveMode == config.DropData {
		err = s.empty(ctx, sh)
	}
	if err != nil {
		return err
	}
	filled, err := sh.has(ctx, "1")
	if err != nil {
		return err
	} else if filled && first && s.options.DataSaveMode == config.ErrorWhenDataExists {
		return fmt.Errorf("%s has rows, and data_save_mode is %s; empty it, or choose another mode", s.home(), config.ErrorWhenDataExists)
	}
	if sh.settle(k, !filled); filled && sh.stamps {
		stamped, err := sh.has(ctx, table.SeqColumn+" > 0")
		if err != nil {
			return err
		}
		k.Stamped = !stamped
	}
	s.record.Copies = append(slices.DeleteFunc(s.record.Copies, func(k *kept) bool { return k == old }), k)
	return s.save(ctx, sh)
}

// process runs custom_sql, and goes on with the table as that leaves it.
func (s *site) process(ctx context.Context, o warehouse.Origin) error {
	if err := s.save(ctx, nil); err != nil {
		return err
	}
	if err := s.run(ctx, s.fill(s.options.CustomSQL, s.name)); err != nil {
		if codeOf(err) != 0 {
			// It is not to be taken for a race and run again.
			return errors.New("custom_sql failed: " + err.Error())
		}
		return err
	} else if err := s.lookAgain(ctx); err != nil {
		return err
	}
	t := s.named(s.name)
	if t == nil {
		return fmt.Errorf("there is no table %s after custom_sql; have it leave the table there", s.home())
	}
	s.record.Processed = t.UUID
	if err := s.save(ctx, nil); err != nil {
		return err
	}
	return s.adopt(ctx, o)
}

func (s *site) empty(ctx context.Context, sh *shape) error {
	if filled, err := sh.has(ctx, "1"); err != nil || !filled {
		return err
	}
	return s.remove(ctx, sh, "1", false)
}

// evict takes an old copy's rows out of a table, and leaves all others.
func (s *site) evict(ctx context.Context, sh *shape, old *kept) error {
	known := old.Method == ledgered || old.Stamped && sh.stamps
	if !known && !old.Made && s.options.DataSaveMode != config.DropData {
		if filled, err := sh.has(ctx, "1"); err != nil || !filled || old.Place.Path == "" && old.Begun == nil {
			return err
		}
		return fmt.Errorf("it must be loaded again from its start, and Freshet cannot tell its own rows in %s from others;"+
			" empty the table, or set data_save_mode: DROP_DATA to have all its rows deleted", s.home())
	}
	old.Spoiled = true
	if err := s.save(ctx, sh); err != nil {
		return err
	}
	var err error
	switch {
	case !known:
		err = s.empty(ctx, sh)
	case old.Stamped && sh.stamps:
		err = s.remove(ctx, sh, table.SeqColumn+" > 0", false)
	case !old.fresh() || s.named(s.ledgerOf(old).table) != nil:
		err = s.removeListed(ctx, sh, old, "1", false)
	}
	if err != nil || !s.options.LightweightDelete {
		return err
	}
	// Rows that were only masked may be ones that are being erased.
	return s.mutate(ctx, sh, func(at post, _ string) string { return fmt.Sprintf("ALTER TABLE %s APPLY DELETED MASK", at) })
}
