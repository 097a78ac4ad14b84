// Package deployed is the contract between the stack and its functions: what
// is in a function's package and environment, and which metrics it prints.
package deployed

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"github.com/freshet-cdc/freshet/internal/config"
)

// The variables of a function's environment. None holds a secret.
const (
	// EnvConfig is the config's path or s3:// URL. The stack sets it to ConfigFile.
	EnvConfig = "FRESHET_CONFIG"
	// EnvStack is the stack's name, which keeps two stacks' metrics apart.
	EnvStack = "FRESHET_STACK"
	// EnvSource and EnvTarget name the one source or target that a function serves.
	EnvSource = "FRESHET_SOURCE"
	EnvTarget = "FRESHET_TARGET"
	// EnvTable is the DynamoDB table, if the config names none.
	EnvTable = "FRESHET_DYNAMODB_TABLE"
	// EnvAsk is an s3://bucket/prefix. An object created under it starts the state machine for EnvSource.
	EnvAsk = "FRESHET_ASK"
)

// ConfigFile is the config in a function's package, beside bootstrap.
const ConfigFile = "freshet.yaml"

// CAFile returns where a package has the file that the config names with ca=.
func CAFile(configured string) string {
	sum := sha256.Sum256([]byte(configured))
	return fmt.Sprintf("ca-%x.pem", sum[:8])
}

// Namespace has all the metrics. Their dimensions are DimensionStack, and one of the other two.
const (
	Namespace       = "Freshet"
	DimensionStack  = "Stack"
	DimensionSource = "Source"
	DimensionTarget = "Target"
)

// Metric is a metric's name.
type Metric string

// A source's metrics. A target has Succeeded and LagSeconds.
const (
	Succeeded        Metric = "Succeeded"
	LagSeconds       Metric = "LagSeconds"
	HaltedTables     Metric = "HaltedTables"
	Changes          Metric = "Changes"
	PendingSnapshots Metric = "PendingSnapshots"
	SnapshotStalled  Metric = "SnapshotStalled"
	LogSecondsLeft   Metric = "LogSecondsLeft"
	RetainedLogBytes Metric = "RetainedLogBytes"

	MaintainSucceeded Metric = "MaintainSucceeded"
	LostFiles         Metric = "LostFiles"
	InvalidTables     Metric = "InvalidTables"
	VerifySucceeded   Metric = "VerifySucceeded"
	Differences       Metric = "Differences"
)

// HasChecks reports whether a source has InvalidTables. Each metric is billed, so one with no checks has none.
func HasChecks(source *config.Source) bool {
	for _, options := range source.TableOptions {
		if len(options.Checks.List) > 0 {
			return true
		}
	}
	return false
}

// Label returns a source's or target's id in the short ASCII form that AWS
// takes in names and dimensions. Most ids are their own label.
func Label(id string) string {
	const most = 24
	plain := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return -1
		}
		return r
	}, id)
	if plain == id && len(id) <= most {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%.*s%x", most-8, plain, sum[:4])
}
