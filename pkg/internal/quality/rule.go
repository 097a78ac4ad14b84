package quality

import (
	"crypto/sha256"
	"encoding/json"
	"math/big"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// rule is a check, fitted to one table's columns.
type rule struct {
	config.Check
	// misfit is why the check cannot be made.
	misfit error
	// stored are the lake's names for the columns, and typ is the first one's type.
	stored []string
	typ    change.Type
	// complies judges a value that is not null, for range, allowed_values and pattern.
	complies func(c *change.Column, row int) bool

	// columns and rescued are places in the batches.
	columns []int
	rescued int
	scratch big.Int
}

func newRule(check config.Check, layout *table.Layout) *rule {
	r := &rule{Check: check}
	if r.misfit = r.fit(layout); r.misfit != nil {
		r.stored = nil
	}
	return r
}

func (r *rule) bind(layout *table.Layout) {
	for _, name := range r.stored {
		r.columns = append(r.columns, layout.Index(name))
	}
	r.rescued = layout.Index(table.RescuedColumn)
}

// A note is what a rule keeps of a row, and is empty if the row does not count.
// For uniqueness it stands for the value. Else it is one of these, and then any number to measure.
const (
	fails byte = iota
	passes
)

func (r *rule) appendNote(dst []byte, rows *change.Rows, row int) []byte {
	if len(r.columns) == 0 {
		return dst
	} else if r.Kind == config.CheckUniqueness {
		return r.appendValue(dst, rows, row)
	}
	c := &rows.Columns[r.columns[0]]
	mark := fails
	if r.passes(rows, c, row) {
		mark = passes
	}
	if dst = append(dst, mark); !c.Nulls[row] && (r.Kind == config.CheckRange || r.Kind == config.CheckFreshness) {
		dst = appendNumber(dst, c, row)
	}
	return dst
}

func (r *rule) passes(rows *change.Rows, c *change.Column, row int) bool {
	switch {
	case r.complies == nil:
		return !c.Nulls[row]
	case c.Nulls[row]:
		return !r.isRescued(rows, row)
	}
	return r.complies(c, row)
}

// isRescued reports whether a null stands for a value that the column cannot hold.
func (r *rule) isRescued(rows *change.Rows, row int) bool {
	c := &rows.Columns[r.rescued]
	var values map[string]json.RawMessage
	return !c.Nulls[row] && json.Unmarshal(c.Value(row), &values) == nil && values[r.stored[0]] != nil
}

func (r *rule) appendValue(dst []byte, rows *change.Rows, row int) []byte {
	if !slices.ContainsFunc(r.columns, func(i int) bool { return !rows.Columns[i].Nulls[row] }) {
		return dst
	}
	start := len(dst)
	for _, i := range r.columns {
		dst = rows.Columns[i].AppendCell(dst, row)
	}
	if len(dst)-start >= sha256.Size {
		sum := sha256.Sum256(dst[start:])
		return append(dst[:start], sum[:]...)
	}
	return dst
}

func (r *rule) count(t *tally, note []byte) {
	if t.Judged++; r.Kind == config.CheckUniqueness {
		return
	}
	if t.Passed += int64(note[0]); len(note) > 1 {
		t.Numbers.add(r.typ, note[1:], &r.scratch)
	}
}
