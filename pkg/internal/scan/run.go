package scan

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"

	"github.com/cespare/xxhash/v2"
)

// Run is a sorted series of records, of which a merge has had the first Read bytes.
type Run struct {
	Parts []Part `json:"parts,omitempty"`
	Size  int64  `json:"size"`
	Read  int64  `json:"read,omitempty"`

	// unsaved is all of it, while it is only in memory.
	unsaved []byte
}

// Part is an object with whole records of a run.
type Part struct {
	Key  string `json:"key"`
	Size int64  `json:"size"`
}

func (r *Run) left() int64 { return r.Size - r.Read }

// place returns the part that has the next record, and where in it.
func (r *Run) place() (Part, int64) {
	offset := r.Read
	for _, part := range r.Parts {
		if offset < part.Size {
			return part, offset
		}
		offset -= part.Size
	}
	return Part{}, 0
}

// upload stores one more part of a run. Write returns how many bytes it gave.
func (s *Sorter) upload(ctx context.Context, run *Run, write func(io.Writer) (int64, error)) error {
	part := Part{Key: s.prefix + rand.Text() + ".run"}
	upload, err := s.store.Upload(ctx, part.Key)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if part.Size, err = write(upload); err != nil {
		return err
	} else if err := upload.Finish(); err != nil {
		return err
	}
	run.Parts = append(run.Parts, part)
	return nil
}

// Record is ordered by Order, then Key, then Value. Its bytes hold until the next.
type Record struct {
	Order      uint64
	Key, Value []byte
	// First means that the record before it, in this merge, had another Order or Key.
	First bool

	stored []byte
}

func (r *Record) compare(other *Record) int {
	if r.Order != other.Order {
		return cmp.Compare(r.Order, other.Order)
	}
	return cmp.Or(bytes.Compare(r.Key, other.Key), bytes.Compare(r.Value, other.Value))
}

// A record is stored as a checksum of the rest, its order, the lengths of its key and its value, and those two.
const headerBytes = 20

func appendRecord(dst []byte, order uint64, key, value []byte) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint64(append(dst, 0, 0, 0, 0), order)
	dst = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, uint32(len(key))), uint32(len(value)))
	dst = append(append(dst, key...), value...)
	binary.LittleEndian.PutUint32(dst[start:], checksum(dst[start:]))
	return dst
}

func checksum(stored []byte) uint32 { return uint32(xxhash.Sum64(stored[4:])) }

func (r *Record) intact() bool { return binary.LittleEndian.Uint32(r.stored) == checksum(r.stored) }

func sizeOf(header []byte) int {
	return headerBytes + int(binary.LittleEndian.Uint32(header[12:])) + int(binary.LittleEndian.Uint32(header[16:]))
}

func parse(data []byte) Record {
	value, end := headerBytes+int(binary.LittleEndian.Uint32(data[12:])), sizeOf(data)
	return Record{Order: binary.LittleEndian.Uint64(data[4:]), Key: data[headerBytes:value], Value: data[value:end], stored: data[:end]}
}
