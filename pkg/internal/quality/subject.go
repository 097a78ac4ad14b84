package quality

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// subject is a table as its readers see it, with its checks fitted to it.
type subject struct {
	name string
	// pending means that it has no complete state yet. unfit is why it will have none without a person's help.
	pending bool
	unfit   string

	directory string
	head      int64
	// layout is a stored one, of the columns that the rules read.
	layout *table.Layout
	rules  []*rule
	// fingerprint changes with whatever gives an evaluation another meaning.
	fingerprint string
}

func newSubject(o *lake.Offset, name string, checks []config.Check) *subject {
	s := &subject{name: name, head: o.Manifests}
	if v := s.choose(o); v != nil {
		names := []string{table.RescuedColumn}
		for _, check := range checks {
			r := newRule(check, v.Layout)
			s.rules, names = append(s.rules, r), append(names, r.stored...)
		}
		s.directory, s.layout = v.Directory, v.Layout.AsStored().Only(names...)
		for _, r := range s.rules {
			r.bind(s.layout)
		}
	}
	rules, _ := json.Marshal(checks) // Neither type can fail.
	layout, _ := json.Marshal(s.layout)
	s.fingerprint = table.Digest(fmt.Sprintf("%q %q %s %s", s.unfit, s.directory, rules, layout))
	return s
}

// choose returns the version to check, or nil.
func (s *subject) choose(o *lake.Offset) *table.Version {
	i := slices.IndexFunc(o.Tables, func(t *table.Table) bool { return t.String() == s.name })
	if i < 0 {
		s.unfit = "the lake has no such table; correct its name in table_options, or run freshet sync"
		return nil
	}
	t := o.Tables[i]
	v := t.Current()
	switch whole := v != nil && v.Complete; {
	case t.State == table.Retired:
		s.unfit = "the table is retired; remove its checks"
	case !whole && (t.Stopped() || o.Lost != ""):
		s.unfit = "the table stopped before its first snapshot was complete; run freshet resume"
	case !whole:
		s.pending = true
	case len(v.Layout.Key) == 0:
		s.unfit = "the table has no key, and so no current state; set key in its table_options"
	default:
		return v
	}
	return nil
}
