package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// spread is what work on many tables needs of a database.
type spread interface {
	// inOneGo creates some tables, and then makes the edits that write asks for.
	inOneGo(create []shape, write writing) error
	// queries counts those that the server has had. PostgreSQL counts transactions.
	queries() (int, error)
}

type writing func(editsOf func(shape) edits) error

func (s *script) inOneGo(create []shape, write writing) error {
	for _, s.shape = range create {
		s.create()
	}
	return write(func(table shape) edits {
		s.shape = table
		return s.edits()
	})
}

func (db *mysqlDatabase) inOneGo(create []shape, write writing) error {
	text := db.script(shape{})
	if len(create) > 0 {
		text.WriteString("SET sql_log_bin = 0;")
	} else {
		// A script's first statements would be logged, and give the DDL table a file.
		text.Reset()
		text.WriteString("USE bench;")
	}
	return errors.Join(text.inOneGo(create, write), db.run(strings.NewReader(text.String())))
}

func (db *postgresDatabase) inOneGo(create []shape, write writing) error {
	text := db.script(shape{})
	err := text.inOneGo(create, write)
	if len(create) > 0 {
		text.WriteString("VACUUM ANALYZE")
	}
	return errors.Join(err, db.run(strings.NewReader(text.String())))
}

func (db *mongoDatabase) inOneGo(_ []shape, write writing) error { return write(db.edits) }

func number(text string, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

func (db *mysqlDatabase) queries() (int, error) {
	return number(db.query("SELECT variable_value FROM performance_schema.global_status WHERE variable_name = 'Queries'"))
}

func (db *postgresDatabase) queries() (int, error) {
	// A session reports its counts as it ends, which is just after its client has.
	return number(db.query("SELECT xact_commit + xact_rollback FROM pg_sleep(0.2), pg_stat_database WHERE datname = 'bench'"))
}

func (db *mongoDatabase) queries() (int, error) {
	var status struct {
		Network struct{ NumRequests int }
	}
	err := db.server.Client.Database("admin").RunCommand(context.Background(), bson.M{"serverStatus": 1}).Decode(&status)
	return status.Network.NumRequests, err
}
