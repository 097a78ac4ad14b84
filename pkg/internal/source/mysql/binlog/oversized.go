package binlog

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

// mostBytes bounds the packet of an event. A compressed transaction is held fewer times than a row.
func mostBytes(packet []byte) int {
	if replication.EventType(packet[1+4]) == replication.TRANSACTION_PAYLOAD_EVENT {
		return 2 * limit.Message()
	}
	return limit.Message()
}

// hasRows reports whether an event concerns one table's rows at most, so that the log can be followed without all of it.
func hasRows(kind replication.EventType) bool {
	_, changes := actionOf(kind)
	return changes || kind == replication.ROWS_QUERY_EVENT || kind == replication.MARIADB_ANNOTATE_ROWS_EVENT
}

// tooLarge is no BrokenError, since the log is sound.
func tooLarge(at Place, size int) error {
	return fmt.Errorf("the binlog has a statement or a compressed transaction of %d MB at %s, and the function lacks the memory for it;"+
		" nothing is lost: raise the source's aws.memory_mb, or run freshet capture once from the command line", size>>20, at)
}
