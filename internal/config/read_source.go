package config

import (
	"regexp"
	"time"
)

const (
	maxParallel = 256
	// maxRows keeps arithmetic on row counts far from overflow.
	maxRows = 1_000_000_000_000
)

func newSource(id string) *Source {
	return &Source{
		ID:         id,
		Mode:       ModeSnapshotCDC,
		OnDDL:      Halt,
		Resnapshot: true,
		Window:     4 * time.Minute,
		Partition:  Day,
		Snapshot:   Snapshot{ChunkRows: 2_000_000, Parallel: 4, Start: Auto},
		Verify:     Verify{Every: 7 * 24 * time.Hour},
	}
}

// fillDefaults sets those that depend on the database.
func (s *Source) fillDefaults() {
	if s.URL.Scheme == MongoDB && s.Documents == "" {
		s.Documents = DocString
	}
	if s.URL.Scheme == Snowplow {
		s.fillArchiveDefaults()
	}
}

func everyTable(u URL) []string {
	switch u.Scheme {
	case PostgreSQL:
		return []string{"*.*"}
	case Snowplow:
		return []string{snowplowDatabase + ".events", snowplowDatabase + ".bad_events"}
	}
	return []string{escapeGlob(u.Database) + ".*"}
}

// only refuses a key that means nothing to the source's kind of database.
func only(s *Source, scheme string, f field) field {
	read := f.read
	f.read = func(n node) error {
		if s.URL.Scheme != scheme && s.URL.Scheme != "" {
			return n.fault("this is only for a "+scheme+":// source", "remove it")
		}
		return read(n)
	}
	return f
}

func readSlot(n node) (string, error) {
	name, err := readString(n)
	if err == nil && !regexp.MustCompile(`^[a-z0-9_]{1,63}$`).MatchString(name) {
		return "", n.invalid("a slot's name", "use up to 63 lower-case letters, digits and _")
	}
	return name, err
}

func (s *Source) checkLogin() *Error {
	switch {
	case s.URL.Scheme != MongoDB:
	case s.URL.Password.vault == IAM:
		return &Error{Cause: "iam is for MySQL and PostgreSQL on RDS", Remedy: "give MongoDB a password"}
	case s.URL.User == "" && s.URL.Password.Reveal() != "":
		return &Error{Cause: "there is a password, but the URL names no user", Remedy: urlForm(MongoDB)}
	}
	return nil
}

func readSource(id string, n node) (*Source, error) {
	if n.kind == scalarNode {
		return nil, n.fault("expected a source's keys here", `under sources write an id and a colon, and indented under that "url: mysql://..."`)
	}
	s := newSource(id)
	err := n.readFields(s.fields()...)
	if err != nil {
		return nil, err
	}
	if !n.has("url") {
		return nil, n.fault("the source has no url", `add "url: mysql://user:password@host:3306/database"`)
	}
	if fault := s.checkLogin(); fault != nil {
		return nil, n.locate(fault)
	}
	s.fillDefaults()
	if err := s.readSelection(n); err != nil {
		return nil, err
	}
	if options, ok := n.child("table_options"); ok {
		if err := s.readTableOptions(options); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func readHashKey(n node) (Secret, error) {
	key, err := readSecret(n)
	if key.vault == IAM {
		return Secret{}, n.fault("iam is a way to log in, not a key", "give a long random key, or a secretsmanager: or ssm: reference to one")
	}
	return key, err
}

func (s *Source) readPassword(n node) (err error) {
	if s.URL.Password != (Secret{}) {
		return n.fault("the URL holds a password too", "keep one of the two")
	}
	s.URL.Password, err = readSecret(n)
	return err
}

func (s *Source) readStart(n node) (err error) {
	if s.URL.Scheme == Snowplow {
		s.Start, err = parsed(parseArchiveStart)(n)
		return err
	}
	if s.Start, err = parsed(func(text string) (Start, error) { return parseStart(s.URL.Scheme, text) })(n); err != nil {
		return err
	}
	// Latest is where the other modes start anyway.
	if s.Start.Kind != StartLatest && s.Mode != ModeCDC {
		return n.fault("this applies only in cdc mode, and the mode is "+string(s.Mode), `remove it, or set "mode: cdc" to copy changes alone`)
	}
	return nil
}

func (s *Source) parseReplicaURL(text string) (*URL, error) {
	u, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	if u.Scheme != s.URL.Scheme && s.URL.Scheme != "" {
		return nil, &Error{Cause: "the replica is of another kind of database than the source", Remedy: urlForm(s.URL.Scheme)}
	}
	u = u.inherit(s.URL)
	return &u, nil
}

func (s *Source) readSelection(source node) (err error) {
	if tables, ok := source.child("tables"); ok {
		if s.Tables, err = s.readPatterns(tables); err != nil {
			return err
		}
		if len(s.Tables) == 0 {
			return tables.fault("the list is empty", "add a pattern, or remove the key to copy the URL's whole database")
		}
	} else {
		if s.URL.Database == "" {
			url, _ := source.child("url")
			return url.fault("the URL names no database and the source has no tables", `end the URL with /database, or add "tables: [database.*]"`)
		}
		s.Tables = everyTable(s.URL)
	}
	if exclude, ok := source.child("exclude"); ok {
		s.Exclude, err = s.readPatterns(exclude)
	}
	return err
}

func (s *Source) readPatterns(n node) ([]string, error) {
	return readPatterns(n, func(glob string) (string, error) { return qualify(glob, s.home()) })
}

func readPatterns(n node, complete func(glob string) (string, error)) ([]string, error) {
	if n.kind == nullNode {
		return nil, nil
	}
	var patterns []string
	for _, item := range n.items() {
		list, err := item.expanded(false)
		if err != nil {
			return nil, err
		}
		for _, glob := range splitGlobs(list) {
			if glob = trimGlob(glob); glob == "" {
				continue
			}
			pattern, err := complete(glob)
			if err != nil {
				item.key += " " + item.text
				return nil, item.locate(err)
			}
			patterns = append(patterns, pattern)
		}
	}
	return patterns, nil
}
