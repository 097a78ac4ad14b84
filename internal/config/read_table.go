package config

import (
	"fmt"
	"slices"
	"strings"
)

func (s *Source) readTableOptions(n node) error {
	entries, err := n.entries()
	if err != nil {
		return err
	}
	s.TableOptions = make(map[string]TableOptions, len(entries))
	lines := map[string]int{}
	for _, entry := range entries {
		name, err := s.selectedTable(entry)
		if err != nil {
			return err
		}
		if first, ok := lines[name]; ok {
			return entry.fault(fmt.Sprintf("this table already has options on line %d", first), "merge the two")
		}
		lines[name] = entry.line
		if s.TableOptions[name], err = s.readTable(entry); err != nil {
			return err
		}
	}
	return nil
}

// selectedTable returns the "db.table" that an entry is for. It is strict,
// since options that reach no table could leave a column unmasked.
func (s *Source) selectedTable(entry node) (string, error) {
	pattern, err := qualify(entry.key, s.home())
	if err != nil {
		return "", entry.locate(err)
	}
	databaseGlob, tableGlob, _ := cutPattern(pattern)
	database, plainDatabase := literal(databaseGlob)
	table, plainTable := literal(tableGlob)
	if !plainDatabase || !plainTable || strings.Contains(entry.key, "${") {
		return "", entry.fault("table_options takes one table's name, with no wildcard or variable", `give each table its own entry, and put \ before a literal *, ? or [`)
	}
	if !s.Selects(database, table) && s.URL.Scheme == Snowplow {
		return "", entry.fault("a Snowplow source has no such table", "write events or bad_events")
	} else if !s.Selects(database, table) {
		return "", entry.fault("this table has options but is not selected", "check its spelling and letter case against tables and exclude, or remove the entry")
	}
	return database + "." + table, nil
}

func (s *Source) readTable(n node) (TableOptions, error) {
	o := s.defaults()
	err := n.readFields(s.tableFields(&o)...)
	if err == nil && s.URL.Scheme == MongoDB {
		err = s.checkCollection(n, o)
	}
	return o, err
}

func (s *Source) checkCollection(n node, o TableOptions) error {
	if key, ok := n.child("key"); ok {
		return key.fault("a collection's key is its _id", "remove this")
	}
	if by, ok := n.child("partition_by"); ok && (o.Documents != TopLevelType || strings.Contains(o.PartitionBy, ".")) {
		return by.fault("a collection is partitioned by a column of dates", "name a top-level field, and set documents: "+string(TopLevelType))
	}
	return nil
}

func readKey(n node) ([]string, error) {
	var key []string
	seen := map[string]bool{}
	for _, item := range n.items() {
		list, err := readString(item)
		if err != nil {
			return nil, err
		}
		for column := range strings.SplitSeq(list, ",") {
			if column = strings.TrimSpace(column); column == "" {
				continue
			}
			if seen[strings.ToLower(column)] {
				return nil, item.fault("a column is listed twice", "keep one")
			}
			seen[strings.ToLower(column)] = true
			key = append(key, column)
		}
	}
	if len(key) == 0 {
		return nil, n.fault("the list is empty", "name the columns that identify a row, or remove it")
	}
	return key, nil
}

func (s *Source) readMasks(n node, o TableOptions) (map[string]Mask, error) {
	entries, err := n.entries()
	if err != nil {
		return nil, err
	}
	masks := make(map[string]Mask, len(entries))
	lines := map[string]int{}
	for _, entry := range entries {
		mask, err := oneOf(Hash, Drop, Text)(entry)
		if err != nil {
			return nil, err
		}
		isColumn := func(name string) bool { return strings.EqualFold(name, entry.key) }
		first, repeated := lines[strings.ToLower(entry.key)]
		switch {
		case entry.key == "":
			return nil, entry.fault("a column's name is empty", "name the column")
		case repeated:
			return nil, entry.fault(fmt.Sprintf("this column already has a mask on line %d", first), "keep one")
		case isColumn(o.PartitionBy):
			return nil, entry.fault("the partition_by column cannot be masked", "remove the mask, or partition by another column")
		case mask == Drop && slices.ContainsFunc(o.Key, isColumn):
			return nil, entry.fault("a key column cannot be dropped", "use hash to hide its values")
		case mask == Hash && s.HashKey == (Secret{}):
			return nil, entry.fault("hash needs a hash_key", `give the source a long random one, as in "hash_key: ${HASH_KEY}"`)
		}
		masks[entry.key], lines[strings.ToLower(entry.key)] = mask, entry.line
	}
	return masks, nil
}
