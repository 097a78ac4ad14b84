package quality

import (
	"fmt"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Misfits says which of a table's checks could not be evaluated, and why.
func Misfits(checks config.Checks, layout *table.Layout) (all []error) {
	for _, check := range checks.List {
		if r := newRule(check, layout); r.misfit != nil {
			all = append(all, fmt.Errorf("the %s check of %q: %w", check.Kind, check.Columns, r.misfit))
		}
	}
	return all
}
