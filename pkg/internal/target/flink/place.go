package flink

import (
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// place is one in MySQL's binlog. The zero place is none.
type place struct {
	file   string
	offset int64
}

func parsePlace(text string) place {
	file, offset, _ := change.CutPosition([]byte(text))
	return place{file: string(file), offset: offset}
}

func (p place) String() string { return p.file + "," + strconv.FormatInt(p.offset, 10) }

// before is false for places in logs of different names, which have no order.
func (p place) before(other place) bool {
	if p.file == other.file {
		return p.offset < other.offset
	}
	split := func(file string) (string, int64) {
		dot := strings.LastIndexByte(file, '.') + 1
		number, _ := strconv.ParseInt(file[dot:], 10, 64)
		return file[:dot], number
	}
	base, number := split(p.file)
	otherBase, otherNumber := split(other.file)
	return base == otherBase && number < otherNumber
}

// decimalLSN is empty for what is not X/Y.
func decimalLSN(text string) string {
	lsn, ok := change.ParseLSN([]byte(text))
	if !ok {
		return ""
	}
	return strconv.FormatUint(lsn, 10)
}
