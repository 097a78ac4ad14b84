package sample

import (
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
)

// MySQLVersions is the rig's or, under -short, one MySQL and MariaDB.
func MySQLVersions() []string {
	return suite.Short([]string{rig.MySQLVersions()[0], rig.MariaDB}, rig.MySQLVersions())
}

// PostgresVersions is the rig's or, under -short, the newest.
func PostgresVersions() []string {
	return suite.Short(rig.PostgresVersions()[:1], rig.PostgresVersions())
}

// MongoDBVersions is the rig's or, under -short, the newest.
func MongoDBVersions() []string { return suite.Short(rig.MongoDBVersions()[:1], rig.MongoDBVersions()) }
