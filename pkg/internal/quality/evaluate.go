package quality

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
)

// pauseRecords is how many records pass between two looks at the clock.
const pauseRecords = 1024

// progress is that of one table's evaluation. It sorts the rows by key, each
// with a note for every rule; counts the notes of each key's latest row; and
// then counts the values that should be unique, which that has sorted.
type progress struct {
	Table string    `json:"table,omitempty"`
	Rules string    `json:"rules_fingerprint,omitempty"`
	Began time.Time `json:"began,omitzero"`

	Rows scan.Gathering `json:"rows,omitzero"`
	// Changed is the latest _ts.
	Changed *int64  `json:"changed,omitempty"`
	Size    int64   `json:"size,omitempty"`
	Tallies []tally `json:"tallies,omitempty"`

	// Values have a rule's index and then a value. Last is the one that was counted last.
	Values   scan.Sorter `json:"values,omitzero"`
	Last     []byte      `json:"last,omitempty"`
	Repeated bool        `json:"repeated,omitempty"`
}

// tally is what one rule has counted.
type tally struct {
	// Passed counts rows, of those that were Judged.
	Passed  int64   `json:"passed,omitempty"`
	Judged  int64   `json:"judged,omitempty"`
	Numbers numbers `json:"numbers,omitzero"`
}

func (s *subject) evaluate(ctx context.Context, l *lake.Lake, j *scan.Job[progress]) (Result, error) {
	p := &j.State
	failed := func(message string) Result { return Result{Table: s.name, Began: p.Began, Message: message} }
	if s.unfit != "" {
		return failed(s.unfit), nil
	}
	j.Attach(&p.Rows.Sorter, &p.Values)
	err := p.Rows.Gather(ctx, scan.Source{
		Lake: l, Directory: s.directory, Head: s.head, Layout: s.layout, Pause: j.Pause,
		OnReset: func(stamp change.Stamp) { p.changedAt(stamp.Time) },
		Payload: func(dst []byte, at *scan.Place) []byte {
			// The d row that an erasure leaves is no news of the source.
			if at.Rows.Ops[at.Row] != change.Delete || !at.Rows.Positions.Nulls[at.Row] {
				p.changedAt(at.Rows.Times[at.Row])
			}
			return s.appendNotes(dst, at.Rows, at.Row)
		},
	})
	if large, is := errors.AsType[*change.TableError](err); is {
		// As an error it would hold up every other table, since an unfinished one goes first.
		return failed(large.Cause), nil
	} else if err != nil {
		return Result{}, err
	}
	if lost := p.Rows.Whole(s.layout); lost != nil {
		return failed(lost.Error()), nil
	}
	if err := s.countRows(ctx, j); err != nil {
		return Result{}, err
	}
	if err := countValues(ctx, j); err != nil {
		return Result{}, err
	}
	return s.judge(p), nil
}

func (p *progress) changedAt(micros int64) {
	if p.Changed == nil {
		p.Changed = new(micros)
	}
	*p.Changed = max(*p.Changed, micros)
}

// appendNotes appends each rule's note after its length.
func (s *subject) appendNotes(dst []byte, rows *change.Rows, row int) []byte {
	if rows.Ops[row] == change.Delete {
		return dst
	}
	for _, r := range s.rules {
		at := len(dst)
		dst = r.appendNote(append(dst, 0), rows, row)
		dst[at] = byte(len(dst) - at - 1)
	}
	return dst
}

func (s *subject) countRows(ctx context.Context, j *scan.Job[progress]) error {
	p := &j.State
	var records int
	var value []byte
	return p.Rows.Merge(ctx, func(record *scan.Record) error {
		// Only a key's first record is a place to go on from.
		if records++; !record.First {
			return nil
		} else if records > pauseRecords {
			records = 0
			if err := j.Pause(ctx); err != nil {
				return err
			}
		}
		row := record.Row()
		if row.Seq <= p.Rows.Reset || row.Op == change.Delete {
			return nil
		}
		p.Size++
		notes := row.Payload
		for i, r := range s.rules {
			note := notes[1:][:notes[0]]
			if notes = notes[1+len(note):]; len(note) == 0 {
				continue
			}
			if r.count(&p.Tallies[i], note); r.Kind == config.CheckUniqueness {
				value = append(binary.AppendUvarint(value[:0], uint64(i)), note...)
				if err := p.Values.Add(ctx, value, nil); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// countValues passes the rows whose value occurs once.
func countValues(ctx context.Context, j *scan.Job[progress]) error {
	p := &j.State
	var records int
	return p.Values.Merge(ctx, func(record *scan.Record) error {
		if records++; records%pauseRecords == 0 {
			if err := j.Pause(ctx); err != nil {
				return err
			}
		}
		switch i, _ := binary.Uvarint(record.Key); {
		case !bytes.Equal(record.Key, p.Last):
			p.Last, p.Repeated = append(p.Last[:0], record.Key...), false
			p.Tallies[i].Passed++
		case !p.Repeated:
			p.Repeated = true
			p.Tallies[i].Passed--
		}
		return nil
	})
}
