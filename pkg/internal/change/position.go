package change

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// Position is a place between two transactions.
type Position struct {
	// Text is for people.
	Text string `json:"text"`
	// Time is when the last transaction before it committed, if that is known.
	Time time.Time `json:"time,omitzero"`
	// Cursor is what the source needs to resume. Only the source reads it.
	Cursor json.RawMessage `json:"cursor,omitempty"`
}

// Checkpoint is a position, with the tables' definitions as of that position.
type Checkpoint struct {
	Position Position
	// Catalog is read only by the source.
	Catalog json.RawMessage
}

// CutPosition reads the text of MySQL's file,pos or MongoDB's seconds,ordinal. A file's name may have commas.
func CutPosition(text []byte) (first []byte, number int64, ok bool) {
	comma := bytes.LastIndexByte(text, ',')
	if comma < 0 {
		return text, 0, false
	}
	last, err := strconv.ParseUint(string(text[comma+1:]), 10, 63)
	return text[:comma], int64(last), err == nil
}

// ParseLSN reads the text of PostgreSQL's X/Y.
func ParseLSN(text []byte) (lsn uint64, ok bool) {
	x, y, _ := bytes.Cut(text, []byte("/"))
	high, errX := strconv.ParseUint(string(x), 16, 32)
	low, errY := strconv.ParseUint(string(y), 16, 32)
	return high<<32 | low, errX == nil && errY == nil
}
