package target

import (
	"context"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// Holds says what the targets still need of a source: for each directory that
// one follows, the last manifest that all of those have applied.
type Holds map[string]int64

// everyDirectory is the key of targets that take every version's rows, of tables that they do not know yet too.
const everyDirectory = "*"

// HoldsOf reads the targets' cursors.
func HoldsOf(ctx context.Context, l *lake.Lake, targets []*config.Target) (Holds, error) {
	holds := Holds{}
	for _, t := range targets {
		cursor, err := l.Cursor(ctx, t.ID)
		if err != nil {
			return nil, err
		}
		if t.InStep() {
			if applied, held := holds[everyDirectory]; t.Follows(l.Source()) && (!held || cursor.Seen < applied) {
				holds[everyDirectory] = cursor.Seen
			}
			continue
		}
		for _, p := range cursor.Tables {
			if applied, held := holds[p.Directory]; p.Directory != "" && (!held || p.Applied < applied) {
				holds[p.Directory] = p.Applied
			}
		}
	}
	return holds, nil
}

// Frees reports whether no target needs a file of a directory any more.
func (h Holds) Frees(directory string, file lake.Entry) bool {
	if applied, held := h[everyDirectory]; held && file.Manifest > applied {
		return false
	}
	applied, held := h[directory]
	return !held || file.Manifest <= applied
}

// Least returns the last manifest, up to head, that no target needs any more.
func (h Holds) Least(head int64) int64 {
	for _, applied := range h {
		head = min(head, applied)
	}
	return head
}
