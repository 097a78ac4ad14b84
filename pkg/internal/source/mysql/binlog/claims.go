package binlog

import (
	"encoding/binary"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// go-mysql makes room for as many items as an event claims, and no recover catches
// running out of memory. So these look first. Like its decoders, they must be guarded.

var errClaim = errors.New("it claims more items than it has")

func claimsTooManyGTIDs(list []byte) bool {
	const countBits = 1<<28 - 1
	return int(binary.LittleEndian.Uint32(list)&countBits) > len(list)
}

func claimsTooManyLabels(tableMap []byte) bool {
	rest := tableMap[postHeaderSize:]
	for range 2 {
		// The database's name, and then the table's.
		rest = rest[int(rest[0])+2:]
	}
	columns, rest := cutString(rest)
	_, rest = cutString(rest)
	for rest = rest[(len(columns)+7)/8:]; len(rest) > 0; {
		kind, lists := rest[0], []byte(nil)
		lists, rest = cutString(rest[1:])
		for len(lists) > 0 && (kind == replication.TABLE_MAP_OPT_META_SET_STR_VALUE || kind == replication.TABLE_MAP_OPT_META_ENUM_STR_VALUE) {
			count, _, n := mysql.LengthEncodedInt(lists)
			for lists = lists[n:]; count > 0; count-- {
				if len(lists) == 0 {
					return true
				}
				_, lists = cutString(lists)
			}
		}
	}
	return false
}

func cutString(data []byte) (text, rest []byte) {
	size, _, n := mysql.LengthEncodedInt(data)
	return data[n:][:size], data[n:][size:]
}
