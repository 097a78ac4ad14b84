// Package limit has the bounds of what Freshet copies, and the words with which it refuses more.
package limit

import (
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

const (
	// Tables is the most that a source captures. Every run holds the state and the definition of each.
	Tables = 10_000
	// Fields is the most columns that are found in one table's documents, whose fields' names may really be data.
	Fields = 1000

	// EnoughFiles ends a batch or a chunk that partition_by has spread. A run can store so many in the time that it keeps for that.
	EnoughFiles = 10_000
	// Files is the most for a transaction, which cannot end early.
	Files = 50_000

	// mostRow keeps a value within the 2 GB of a Parquet page, also as a before image, which can be six times as long.
	mostRow = 256 << 20
	// LeastRow is what every function takes.
	LeastRow = 16 << 20
	// A function needs this many megabytes without large rows, and holds a row so many times on its way.
	ordinaryMB, copies = 256, 10
)

// functionMB returns the memory of the function that this is, or zero. Only there is running out of it certain, and sure to recur.
func functionMB() int {
	megabytes, err := strconv.ParseUint(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 20)
	if err != nil {
		return 0
	}
	return int(megabytes)
}

// Row returns the most bytes of a row's values.
func Row() int {
	if megabytes := functionMB(); megabytes > 0 {
		return min(mostRow, max(LeastRow, (megabytes-ordinaryMB)/copies<<20))
	}
	return mostRow
}

// Message returns the most bytes that are taken from a server for one change.
// That may be an old and a new row, or one in hexadecimal, with the protocol's own.
func Message() int {
	if functionMB() == 0 {
		return math.MaxInt32
	}
	return 2*Row() + 1<<20
}

// MemoryFor returns the megabytes of a function whose Row is at least so many bytes.
func MemoryFor(row int) int { return ordinaryMB + copies*megabytes(row) }

func megabytes(bytes int) int { return (bytes + 1<<20 - 1) >> 20 }

// LargeRow refuses a row, most of which is in a column.
func LargeRow(size int, column string) error {
	remedy := fmt.Sprintf("set columns: {%q: drop} in the table's table_options, or shorten the value", column)
	if size <= mostRow {
		remedy = fmt.Sprintf("raise aws.memory_mb to %d for all functions, or %s", MemoryFor(size), remedy)
	}
	return &change.TableError{Cause: fmt.Sprintf("a row has %d MB, and the limit here is %d MB; %s", megabytes(size), Row()>>20, remedy)}
}

// LargeMessage refuses a change that was not read, since it is longer than Message.
func LargeMessage(size int) error {
	remedy := "copy the table with the command line"
	if size <= 2*mostRow {
		remedy = fmt.Sprintf("raise aws.memory_mb to %d for all functions", MemoryFor(min(size, mostRow)))
	}
	return &change.TableError{Cause: fmt.Sprintf("the server sends %d MB for a row, and this function has the memory for %d MB; %s, or shorten the value",
		megabytes(size), Message()>>20, remedy)}
}

// Scattered refuses rows that would take more than Files.
func Scattered() error {
	return &change.TableError{Cause: fmt.Sprintf("partition_by spreads the rows of one transaction, or of one SELECT, over more than %d files;"+
		" if that happens again, remove partition_by from the table's table_options", Files)}
}

// ManyTables says why a table beyond Tables is not captured.
func ManyTables() string {
	return fmt.Sprintf("the source already captures %d tables, which is the limit; exclude this one or another, and give it to a second source", Tables)
}

// LacksMemoryFor reports whether this is a function that is too small to read a row of the lake.
func LacksMemoryFor(row int) bool {
	return functionMB() > 0 && functionMB() < MemoryFor(row) && row > LeastRow
}

// LargeFile refuses a file with such a row.
func LargeFile(path string, row int) error {
	return &change.TableError{Cause: fmt.Sprintf("%s has a row of %d MB; raise this function's memory_mb to %d", path, megabytes(row), MemoryFor(row))}
}
