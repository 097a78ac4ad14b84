package table

import (
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

// Snapshot is a reading of a table that has been decided on and is not finished.
type Snapshot struct {
	// Seq numbers all its rows, and identifies it; Seq-1 is its reset row's.
	// It is zero until both are reserved.
	Seq   int64     `json:"seq"`
	Began time.Time `json:"began"`
	// Refill is the condition of a refill, which voids nothing; empty for a full snapshot.
	Refill string `json:"refill,omitempty"`
	// Reset means that the directory had rows, which the finished snapshot voids.
	Reset bool `json:"reset,omitempty"`
	// Restarts counts the times that its chunks have been disowned.
	Restarts int `json:"restarts,omitempty"`
	// Admitted counts the chunks in the lake for each range. A finished range's count is negated.
	Admitted []int `json:"admitted,omitempty"`
	Rows     int64 `json:"rows,omitempty"`
	Estimate int64 `json:"estimate,omitempty"`
}

// NextPart returns the number of a range's first chunk that is not in the lake, unless the range is finished.
func (s *Snapshot) NextPart(index int) (part int, open bool) {
	if index >= len(s.Admitted) {
		return 0, true
	}
	return s.Admitted[index], s.Admitted[index] >= 0
}

// Admit counts a range's next chunk.
func (s *Snapshot) Admit(index int, last bool) {
	if s.Admitted[index]++; last {
		s.Admitted[index] *= -1
	}
}

// Whole reports whether every range is finished.
func (s *Snapshot) Whole() bool { return len(s.Admitted) > 0 && slices.Max(s.Admitted) < 0 }

// Progress counts the chunks in the lake.
func (s *Snapshot) Progress() (chunks int) {
	for _, count := range s.Admitted {
		chunks += max(count, -count)
	}
	return chunks
}

// Filling reports whether a full snapshot is outstanding.
func (t *Table) Filling() bool {
	return slices.ContainsFunc(t.Snapshots, func(s *Snapshot) bool { return s.Refill == "" })
}

// Fill starts a full snapshot, in the place of any others.
func (t *Table) Fill() {
	t.Restart()
	if t.Snapshots = slices.DeleteFunc(t.Snapshots, func(s *Snapshot) bool { return s.Refill != "" }); len(t.Snapshots) == 0 {
		t.Snapshots = []*Snapshot{{}}
	}
	t.Due, t.Unfilled, t.Bare, t.Inherited, t.Cancelled = nil, nil, false, false, nil
}

// Refill adds a snapshot of the rows that meet a condition, unless it is under way.
func (t *Table) Refill(where string) {
	if t.Cancelled != nil && t.Cancelled.Refill == where {
		t.Cancelled = nil
	}
	if !slices.ContainsFunc(t.Snapshots, func(s *Snapshot) bool { return s.Refill == where }) {
		t.Snapshots = append(t.Snapshots, &Snapshot{Refill: where})
	}
}

// Restart disowns the chunks read so far.
func (t *Table) Restart() {
	for _, s := range t.Snapshots {
		if s.Seq != 0 {
			*s = Snapshot{Refill: s.Refill, Restarts: s.Restarts + 1}
		}
	}
}

// Finish removes a snapshot whose last chunk has been admitted.
func (t *Table) Finish(done *Snapshot) {
	t.Snapshots = slices.DeleteFunc(t.Snapshots, func(s *Snapshot) bool { return s == done })
	if done.Refill == "" {
		t.Last().Complete = true
	}
}

// Cancelled is a refill that was given up.
type Cancelled struct {
	Refill string `json:"refill"`
	Cause  string `json:"cause"`
}

// Cancel gives up a refill, and says so among what was not backfilled.
func (t *Table) Cancel(refill *Snapshot, cause string) {
	t.Finish(refill)
	t.Cancelled = &Cancelled{Refill: refill.Refill, Cause: cause}
	t.note("a refill was given up: " + cause)
}

// emptied notes that the source table has no rows, so nothing is left to read.
func (t *Table) emptied() {
	t.Snapshots, t.Due, t.Unfilled, t.Bare, t.Inherited, t.Last().Complete = nil, nil, nil, false, false, true
}

// waive gives up the snapshot that is due.
func (t *Table) waive() {
	if len(t.Due) > 0 {
		for _, reason := range t.Due {
			t.note(reason)
		}
		t.Due, t.Last().Complete = nil, t.Last().Complete || !t.Filling()
	}
}

// Owe calls for a snapshot, which the rules or a person may waive.
func (t *Table) Owe(reason string) { t.Due = listed(t.Due, reason) }

func (t *Table) note(reason string) { t.Unfilled = listed(t.Unfilled, reason) }

// listed adds a reason to a list that is kept short. The loss of all older rows is never left out.
func listed(reasons []string, reason string) []string {
	const most = 20
	if len(reasons) >= most && reason != olderRows {
		reason = "and more"
	}
	if slices.Contains(reasons, reason) {
		return reasons
	}
	return append(reasons, reason)
}

const olderRows = "all the rows from before its new version began"

// WillRead reports whether a snapshot that DDL calls for would be taken.
func (r Rules) WillRead() bool { return r.Resnapshot && r.Mode != config.ModeCDC }

// Inherit has a table do without its first snapshot, until a person asks for it.
func (t *Table) Inherit(lacks string) {
	t.Inherited = true
	t.note(lacks)
}

func (t *Table) owesFirst(rules Rules) bool {
	return t.Bare && !t.Inherited && rules.Mode != config.ModeCDC
}

// Settle decides on the snapshot that is due, and reserves two numbers after
// seq for each that lacks them. It returns the last number used.
func (t *Table) Settle(rules Rules, seq int64, now time.Time) int64 {
	if t.State != Live {
		return seq
	}
	if len(t.Due) > 0 && rules.WillRead() || t.owesFirst(rules) {
		t.Fill()
	}
	t.waive()
	for _, s := range t.Snapshots {
		if s.Seq == 0 {
			seq += 2
			s.Seq, s.Began, s.Reset = seq, now, s.Refill == "" && t.Last().Used
			if s.Refill == "" {
				t.Where = rules.where()
			}
		}
	}
	return seq
}

func (r Rules) where() string {
	if r.Where == "" {
		return ""
	}
	return fingerprint("", r.Where)
}
