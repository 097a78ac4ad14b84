package rig

import "github.com/freshet-cdc/freshet/internal/suite"

// The newest and the oldest MongoDB that Freshet is tested against.
const (
	NewestMongoDB = "8.0"
	OldestMongoDB = "5.0"
)

const mongoToolPrefix = "mongodb-"

// MongoDBVersions lists the servers that Freshet is tested against: all of them under FRESHET_ALL.
func MongoDBVersions() []string {
	if suite.Full() {
		return []string{NewestMongoDB, OldestMongoDB, "6.0", "7.0"}
	}
	return []string{NewestMongoDB, OldestMongoDB}
}
